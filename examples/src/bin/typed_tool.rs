//! Gives a worker a tool that is an async function, and takes its answer as a Rust type.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce::{Workforce, tool};

/// Look up where an order is.
#[derive(Deserialize, JsonSchema)]
struct Order {
    /// The number on the receipt.
    number: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Whereabouts {
    place: String,
    days_left: u8,
}

/// The model reads an error as it reads any other result.
async fn lookup_order(order: Order) -> Result<Whereabouts, String> {
    match order.number {
        881 => Ok(Whereabouts { place: "Rotterdam".into(), days_left: 2 }),
        other => Err(format!("there is no order {other}")),
    }
}

/// Stands in for a language model, so that this needs no key: it calls the tool, and answers with the result.
fn stand_in() -> Scripted {
    Scripted::with(|request| match request.messages.last() {
        Some(Message::Tool(result)) => Reply::text(&result.content),
        _ => Reply::calls([ToolCall::new("", "lookup_order", json!({"number": 881}))]),
    })
}

#[tokio::main]
async fn main() -> workforce::Result<()> {
    let team = Workforce::builder(workforce_examples::ORDERS)
        .state("memory")
        .tool(tool(lookup_order).read_only())
        .model(stand_in())
        .open()
        .await?;

    let found: Whereabouts = team.ask("tracker", "Where is order 881?").await?;
    println!("Order 881 is in {}, and arrives in {} days.", found.place, found.days_left);
    Ok(())
}
