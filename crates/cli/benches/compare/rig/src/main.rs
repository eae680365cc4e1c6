//! Makes the benchmark's run with rig as often as its argument says. The benchmark measures the CPU time.

use std::convert::Infallible;

use rig_agent::prelude::AgentBuilder;
use rig_core::providers::openai::OpenAI;
use rig_core::tool::{Tool, ToolContext};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(serde::Deserialize)]
struct Order {
    number: u32,
}

struct LookupOrder;

impl Tool for LookupOrder {
    const NAME: &'static str = "lookup_order";
    type Args = Order;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        "Look up an order by its number.".to_owned()
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]})
    }

    async fn call(&self, _: &mut ToolContext, order: Order) -> Result<String, Infallible> {
        Ok(format!("Order {} has shipped.", order.number))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let times: u32 = std::env::args().nth(1).ok_or("give the number of runs")?.parse()?;
    let model = OpenAI::from_env()?.chat("mock");
    let agent =
        AgentBuilder::new(model).preamble("You look orders up.").default_max_turns(10).tool(LookupOrder).build();
    // On a worker thread, as Workforce's runs are.
    let work = tokio::spawn(async move {
        for _ in 0..times {
            let response = agent.prompt("Where are my orders?").await.expect("the run failed");
            assert!(response.output().contains("shipped"));
        }
    });
    Ok(work.await?)
}
