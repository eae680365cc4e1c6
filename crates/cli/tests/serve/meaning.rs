//! Ranking by meaning in a process that stays up, with an app's own embedder.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::RwLock;
use workforce::model::{Message, Reply, Scripted};
use workforce::{BoxError, Caller, Discovery, Embedder, Entry, Flow, Query, Server, Source, async_trait};
use workforce_tests::{Project, eventually};

use crate::support::{Site, each};

/// Knows of money alone, and answers only while its gate is open.
struct Money(Arc<RwLock<()>>);

#[async_trait]
impl Embedder for Money {
    fn name(&self) -> &str {
        "money"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let _open = self.0.read().await;
        Ok(texts.iter().map(|text| vec![f32::from(text.contains("refund") || text.contains("money"))]).collect())
    }
}

struct Forms;

#[async_trait]
impl Source for Forms {
    fn domain(&self) -> &str {
        "forms"
    }

    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        Ok(vec![Entry::new("f1", "form", "Asks for leave."), Entry::new("f2", "form", "Asks for a refund.")])
    }
}

#[tokio::test]
async fn status_follows_the_vectors_and_ard_search_uses_them() {
    let project = Project::new(&[]).worker("till", "Gives a refund.", "").worker("post", "Tracks a parcel.", "");
    let gate = Arc::new(RwLock::new(()));
    let closed = gate.write().await;
    let builder = project.builder().embedder(Money(gate.clone())).vector_cache("memory").watch();
    let team = builder.open().await.unwrap();
    let site = Site::serving(Server::new(&team)).await;
    let mode = async || site.get("/v1/status").await.is(200)["search"].clone();
    let search = async |text: &str| site.post("/ard/search", json!({"query": {"text": text}})).await.is(200);
    assert_eq!(mode().await, "warming");
    assert_eq!(each(&search("parcel").await["results"], "description"), ["Tracks a parcel."]);

    drop(closed);
    eventually("ranking is hybrid", async || (mode().await == "hybrid").then_some(())).await;
    let found = async || Some(search("money").await).filter(|found| found["results"] != json!([]));
    assert_eq!(each(&eventually("ARD goes by meaning", found).await["results"], "description"), ["Gives a refund."]);

    let _project = project.skill("repay", "Writes a refund note.", "");
    let query = Query::search("money");
    let has_it = async || team.discover(&query).await.unwrap().entries().any(|entry| entry.id == "repay").then_some(());
    eventually("a new skill is found by meaning", has_it).await;
}

#[tokio::test]
async fn the_shortlist_and_an_apps_sources_go_by_meaning() {
    let project = Project::new(&[]).worker("solo", "Works alone.", "").skill("repay", "Writes a refund note.", "");
    let project =
        (0..200).fold(project, |project, n| project.skill(&format!("s{n}"), &"Other matters. ".repeat(15), ""));
    let model = Scripted::with(|_| Reply::text("done"));
    let builder = project.builder().embedder(Money(Arc::default())).vector_cache("memory").wait_for_vectors();
    let flow = Flow::standard().uses(Discovery::new().source(Forms));
    let team = builder.model(model.clone()).flow("agent", flow).open().await.unwrap();

    team.run("solo", "my money").await.unwrap();
    let Message::User(asked) = &model.requests()[0].messages[0] else { panic!("the first message is the user's") };
    assert!(asked.content().contains("- repay:"), "{}", asked.content());
    let found = team.discover(&Query::search("my money")).await.unwrap();
    assert_eq!(found.entries().map(|entry| entry.id.as_str()).collect::<Vec<_>>(), ["repay", "f2"]);
}
