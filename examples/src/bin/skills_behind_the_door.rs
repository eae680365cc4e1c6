//! Moves the list of skills from the prompt, where it is paid for at every step, to the door.

use workforce::{Flow, Query, Skills, Workforce};

const WORKER: &str = "billing.refunds";

#[tokio::main]
async fn main() -> workforce::Result<()> {
    for in_the_prompt in [true, false] {
        // This is the only setting. What `loadSkill` says follows from it.
        let flow = Flow::standard().uses(Skills::new().catalog_context(in_the_prompt));
        let team = Workforce::builder(workforce_examples::SHOP).state("memory").flow("agent", flow).open().await?;

        let prompt = team.prompt(WORKER).await?;
        println!("catalog_context({in_the_prompt}): about {} tokens at each step", prompt.tokens);
        for loader in prompt.tools.iter().filter(|tool| tool.name == "loadSkill") {
            println!("  loadSkill: {}", loader.description);
        }
        let found = team.discover_as(WORKER, &Query::all().domain("skills")).await?;
        let names: Vec<&str> = found.entries().map(|skill| skill.id.as_str()).collect();
        let listed = names.iter().filter(|name| prompt.system.contains(**name)).count();
        println!("  the prompt lists {listed}; the door lists {}", names.join(", "));
    }
    Ok(())
}
