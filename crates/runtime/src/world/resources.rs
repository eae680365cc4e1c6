//! Reading what a worker asks for with `readResource`.

use serde_json::Value;
use workforce_core::reach::{Reach, Reading};
use workforce_core::text::page;

/// What `readResource` answers.
pub async fn read_resource(reach: &Reach, arguments: &Value) -> Result<String, String> {
    match reach.call_read_resource(arguments)? {
        Reading::Text(text) => Ok(text),
        Reading::File(skill, path, offset) => {
            let text = tokio::task::spawn_blocking(move || skill.read_file(&path)).await;
            page(&text.map_err(|error| error.to_string())??, offset, "readResource")
        }
    }
}
