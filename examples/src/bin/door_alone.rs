//! The `discover` tool over a source of the app's, with no workforce, for use in any agent loop.

use serde_json::json;
use workforce::{BoxError, Caller, Door, Entry, Query, Source, Tool, ToolContext, async_trait};

struct Tables;

#[async_trait]
impl Source for Tables {
    fn domain(&self) -> &str {
        "tables"
    }

    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        Ok(vec![
            Entry::new("customers", "table", "Names and addresses of customers.").contract("key", "id"),
            Entry::new("orders", "table", "What was ordered, and when.").contract("key", "number").tags(["sales"]),
            Entry::new("refunds", "table", "Money paid back, and why.").contract("key", "order").tags(["sales"]),
        ])
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let door = Door::new().source(Tables);

    // From Rust, the answer is typed.
    for entry in door.discover(&Query::all().tag("sales")).await.entries() {
        println!("{}: {}", entry.id, entry.purpose);
    }

    // For a model, the door is a tool: send `spec()`, and pass each call on.
    let spec = door.spec();
    println!("\n{}: {}", spec.name, spec.description);
    println!("{}", door.call(json!({"query": "customer address", "detail": "full"}), &ToolContext::default()).await?);
    Ok(())
}
