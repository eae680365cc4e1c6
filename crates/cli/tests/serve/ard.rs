use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

async fn search(site: &Site, body: Value) -> Value {
    site.post("/ard/search", body).await.is(200)
}

#[tokio::test]
async fn one_manifest_stands_at_both_paths_and_each_entry_can_be_fetched() {
    let project = shop().worker("größe", "Has an id that a URN cannot hold.", "examples: [only one]");
    let (site, ..) = serve(&project).await;
    let manifest = site.get("/.well-known/ard.json").await.is(200);
    assert_eq!(
        (&manifest, &manifest["specVersion"]),
        (&site.get("/.well-known/ai-catalog.json").await.json, &json!("1.0"))
    );
    for entry in manifest["entries"].as_array().unwrap() {
        let identifier = entry["identifier"].as_str().unwrap();
        assert!(
            identifier.starts_with("urn:air:workforce.localhost:")
                && identifier.chars().all(|c| c.is_ascii_alphanumeric() || ":._-".contains(c)),
            "{identifier}"
        );
        assert_ne!(entry.get("url").is_some(), entry.get("data").is_some(), "{identifier}");
        assert!(entry["representativeQueries"].as_array().is_none_or(|queries| queries.len() >= 2), "{identifier}");
        assert_eq!(&site.get(&format!("/ard/agents/{}", identifier.replace(':', "%3A"))).await.is(200), entry);
    }
    assert!(site.get("/ard/skills/greet/SKILL.md").await.text.ends_with("---\nBody of greet.\n"));
    site.get("/ard/agents/nonsense").await.is(400);
    site.get("/.well-known/did.json").await.is(404);
}

#[tokio::test]
async fn search_ranks_filters_and_pages() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let query = json!({"text": "greet people about a refund"});
    let all = search(&site, json!({"query": query})).await;
    assert_eq!(each(&all["results"], "displayName").len(), 3);
    assert!(all["results"].as_array().unwrap().is_sorted_by_key(|hit| 100 - hit["score"].as_u64().unwrap()));
    assert_eq!(all["results"][0]["source"], format!("{}/ard", site.url));

    let first = search(&site, json!({"query": query, "pageSize": 2})).await;
    let second = search(&site, json!({"query": query, "pageSize": 2, "pageToken": first["pageToken"]})).await;
    assert_eq!((&second["results"][0], second.get("pageToken")), (&all["results"][2], None));
    let filtered = json!({"text": "greet people about a refund", "filter": {"type": "application/a2a-agent-card+json", "tags": ["front", "none"], "publisher": "workforce.localhost"}});
    assert_eq!(each(&search(&site, json!({"query": filtered})).await["results"], "displayName"), ["desk"]);
    assert_eq!(search(&site, json!({"query": {"text": "zebra"}})).await, json!({"results": []}));
    for wrong in [
        json!({"query": {}}),
        json!({"query": query, "other": 1}),
        json!({"query": query, "federation": "all"}),
        json!({"query": {"text": "refund"}, "pageToken": first["pageToken"]}),
    ] {
        assert_eq!(site.post("/ard/search", wrong).await.is(400)["errorCode"], "INVALID_ARGUMENT");
    }
}

#[tokio::test]
async fn federation_merges_refers_or_stays_at_home() {
    let far =
        workforce_tests::Project::new(&[("workforce.toml", "[serve]\ndomain = \"far.test\"\npublic = [\"ard\"]")])
            .worker("zoo", "Feeds the zebra.", "");
    let (far_site, ..) = serve(&far).await;
    let near = shop();
    near.write(
        "workforce.toml",
        &format!("[registries.far]\nurl = \"{0}/ard\"\n[registries.broken]\nurl = \"{0}/nothing\"", far_site.url),
    );
    let (site, ..) = serve(&near).await;
    let merged = search(&site, json!({"query": {"text": "zebra"}})).await;
    assert_eq!(
        [&merged["results"][0]["identifier"], &merged["results"][0]["source"]],
        ["urn:air:far.test:worker:zoo", &format!("{}/ard", far_site.url)]
    );
    let referred = search(&site, json!({"query": {"text": "zebra"}, "federation": "referrals"})).await;
    assert_eq!(
        (&referred["results"], &referred["referrals"][1]["url"]),
        (&json!([]), &json!(format!("{}/ard/search", far_site.url)))
    );
    assert_eq!(search(&site, json!({"query": {"text": "zebra"}, "federation": "none"})).await, json!({"results": []}));
}

#[tokio::test]
async fn explore_counts_facets_and_list_filters_and_orders() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let explored =
        site.post("/ard/explore", json!({"resultType": {"facets": [{"field": "tags", "limit": 1}]}})).await.is(200);
    assert_eq!(
        explored,
        json!({"resultType": "facets", "facets": {"tags": {"buckets": [{"value": "front", "count": 2}], "otherCount": 3}}})
    );
    let list = async |filter: &str| {
        let query: String = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("filter", filter), ("orderBy", "displayName DESC")])
            .finish();
        send(site.request(Method::GET, &format!("/ard/agents?{query}"))).await
    };
    let listed =
        list("type = 'application/a2a-agent-card+json,x' AND displayName = 'BILLING' and createdAfter > '2020-01-01'")
            .await
            .is(200);
    assert_eq!(
        (each(&listed["items"], "displayName"), &listed["total"]),
        (vec!["billing.refunds", "billing.orders"], &json!(2))
    );
    assert_eq!(list("updatedAfter > '2999-01-01T00:00:00Z'").await.is(200)["total"], 0);
    for wrong in ["colour = 'red'", "type = 'x", "type = 'x' OR type = 'y'", "é", "type = 'x' AND"] {
        list(wrong).await.is(400);
    }
}
