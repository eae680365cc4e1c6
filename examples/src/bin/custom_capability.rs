//! A capability of the app's own: a domain behind the door, a tool that acts on its entries, a section of the prompt,
//! and a typed key in WORKER.md.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce::{BoxError, Caller, Capability, Discovered, Entry, Flow, Parts, Source, Workforce, async_trait, tool};

/// The id, the purpose and the steps of each runbook.
const RUNBOOKS: [(&str, &str, &str); 2] = [
    ("disk-full", "Free space when a disk is full.", "Rotate the logs, then grow the volume."),
    ("expired-certificate", "Renew a certificate that has expired.", "Issue a new one, then reload the proxy."),
];

struct Runbooks;

#[async_trait]
impl Source for Runbooks {
    fn domain(&self) -> &str {
        "runbooks"
    }

    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        Ok(RUNBOOKS.iter().map(|(id, purpose, _)| Entry::new(*id, "runbook", *purpose)).collect())
    }
}

/// Read the steps of a runbook, by an id from discover.
#[derive(Deserialize, JsonSchema)]
struct Runbook {
    id: String,
}

async fn read_runbook(runbook: Runbook) -> Result<&'static str, String> {
    let found = RUNBOOKS.iter().find(|(id, ..)| *id == runbook.id);
    found.map(|(.., steps)| *steps).ok_or_else(|| format!("there is no runbook `{}`", runbook.id))
}

/// The keys that a WORKER.md on this flow must have.
#[derive(Deserialize, JsonSchema)]
struct OnCallKeys {
    escalate_to: String,
}

impl Capability for Runbooks {
    fn compose(self, parts: &mut Parts) {
        parts.source(self).tool(tool(read_runbook).read_only()).prompt_with(|caller| {
            let rule = |keys: OnCallKeys| format!("Follow a runbook. If none fits, call {}.", keys.escalate_to);
            caller.keys().map(rule).unwrap_or_default()
        });
    }
}

/// Stands in for a language model, so that this needs no key: it discovers, reads the best runbook and answers.
fn stand_in() -> Scripted {
    let call = |name, arguments| Reply::calls([ToolCall::new("", name, arguments)]);
    Scripted::with(move |request| match request.messages.last() {
        Some(Message::User(asked)) => call("discover", json!({"domain": "runbooks", "query": asked.text})),
        Some(Message::Tool(result)) if result.name == "discover" => {
            let found: Discovered = serde_json::from_str(&result.content).unwrap_or_default();
            call("read_runbook", json!({"id": found.entries().next().map(|best| &best.id)}))
        }
        Some(Message::Tool(result)) => Reply::text(&result.content),
        _ => Reply::default(),
    })
}

#[tokio::main]
async fn main() -> workforce::Result<()> {
    let team = Workforce::builder(workforce_examples::ON_CALL)
        .state("memory")
        .flow("on-call", Flow::standard().uses(Runbooks).keys::<OnCallKeys>())
        .model(stand_in())
        .open()
        .await?;

    println!("The prompt:\n{}\n", team.prompt("responder").await?.system);
    println!("The answer:\n{}", team.run("responder", "Our certificate expired last night.").await?);
    Ok(())
}
