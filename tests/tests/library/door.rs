//! A door with no workforce behind it.

use std::time::Duration;

use serde_json::json;
use workforce::{BoxError, Caller, Discovered, Door, Entry, Query, Source, Tool, ToolContext, async_trait};

use crate::support::*;

fn parts(purpose: String) -> Door {
    let entry = move |n: usize| {
        Entry::new(format!("part-{n:03}"), "part", &purpose).tags([if n.is_multiple_of(2) { "even" } else { "odd" }])
    };
    Door::new().source(Listed("parts", move || Ok((0..250).rev().map(&entry).collect())))
}

struct Silent;

#[async_trait]
impl Source for Silent {
    fn domain(&self) -> &str {
        "silent"
    }

    async fn entries(&self, _: &Caller) -> Result<Vec<Entry>, BoxError> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_door_built_from_sources_alone_is_a_discover_tool() {
    let door = Door::new().source(runbooks());
    assert_eq!(door.spec().name, "discover");
    let entries = json!([{"id": "restart", "kind": "runbook", "purpose": "Restart the service."}]);
    assert_eq!(
        door.call(json!({"query": "restarting"}), &ToolContext::default()).await.unwrap(),
        json!({"domains": [{"domain": "runbooks", "entries": entries}]}).to_string()
    );
}

#[tokio::test]
async fn pages_hold_20_by_default_and_200_at_most_and_more_counts_the_rest() {
    let door = parts("A spare part.".into());
    for (query, first, count, more) in [
        (Query::all(), Some("part-000"), 20, 230),
        (Query::all().page(0, 1000), Some("part-000"), 200, 50),
        (Query::all().page(245, 20), Some("part-245"), 5, 0),
        (Query::all().page(usize::MAX, usize::MAX), None, 0, 0),
        (Query::all().page(0, 0), None, 0, 250),
        (Query::all().tag("odd").page(1, 4), Some("part-003"), 4, 120),
        (Query::search("spare").tag("even").page(120, 3), Some("part-240"), 3, 2),
        (Query::search("zebra"), None, 0, 0),
    ] {
        let found = door.discover(&query).await;
        let page = (ids(&found).first().copied(), ids(&found).len(), found.domains[0].more);
        assert_eq!(page, (first, count, more), "{query:?}");
    }
}

#[tokio::test]
async fn a_purpose_is_one_short_line_and_an_answer_too_large_to_send_is_still_json() {
    let door = parts("größer\n".repeat(200));
    let sent = door.call(json!({"limit": 200}), &ToolContext::default()).await.unwrap();
    let found: Discovered = serde_json::from_str(&sent).unwrap();
    assert!(sent.len() <= 64 * 1024 && ids(&found).len() < 200);
    assert_eq!(ids(&found).len() + found.domains[0].more, 250);
    assert!(found.entries().all(|entry| entry.purpose.chars().count() == 400 && !entry.purpose.contains('\n')));
}

#[tokio::test]
async fn a_source_that_fails_panics_or_hangs_affects_its_own_domain_alone() {
    let door = Door::new()
        .source(Listed("broken", || Err("no route".into())))
        .source(Listed("crashing", || panic!("out of cheese")))
        .source(runbooks())
        .source(Silent)
        .timeout(Duration::from_millis(30));
    let found = door.discover(&Query::all()).await;
    let problems: Vec<_> = found.domains.iter().map(|listing| listing.problem.as_deref()).collect();
    let late = "the source did not answer within 30ms";
    assert_eq!(problems, [Some("no route"), Some("it panicked: out of cheese"), None, Some(late)]);
    assert_eq!(ids(&found), ["restart"]);
}
