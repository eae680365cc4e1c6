//! Runs a team that files declare, and follows its steps.
//!
//! It runs on `offline`, which needs no key. Set `WORKFORCE_MODEL` to use a language model.

use workforce::{EventKind, Workforce};

#[tokio::main]
async fn main() -> workforce::Result<()> {
    let team = Workforce::builder(workforce_examples::SHOP).state("memory").open().await?;

    let mut run = team.stream("front-desk", "How long does a refund take?").await?;
    while let Some(event) = run.next_event().await {
        if let EventKind::ToolCalled { tool, .. } = &event.kind {
            println!("{}{} calls {tool}", "  ".repeat(event.depth()), event.worker);
        }
    }
    println!("\n{}", run.outcome().await?);
    Ok(())
}
