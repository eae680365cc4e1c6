//! Reading what a worker asks for with `readResource`.

use serde_json::Value;
use workforce_core::reach::{Reach, Reading};
use workforce_core::text::page;
use workforce_core::tool::ToolContext;
use workforce_tools::read_bundled;

/// What `readResource` answers. A skill's image or PDF is attached to `context`.
pub async fn read_resource(reach: &Reach, arguments: &Value, context: &ToolContext) -> Result<String, String> {
    match reach.call_read_resource(arguments)? {
        Reading::Text(text) => Ok(text),
        Reading::File(skill, path, offset) => {
            let context = context.clone();
            let read = move || read_bundled(&skill, &path, &context, |text| page(text, offset, "readResource"));
            tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
        }
    }
}
