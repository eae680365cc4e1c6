use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_card_claims_only_what_its_worker_has() {
    let project = shop().worker("bare", "Only talks.", "discover: []\nskills: {dynamicActivation: false}");
    let (site, ..) = serve(&project).await;
    let bare = site.get("/agents/bare/card").await.is(200);
    assert_eq!(
        (&bare["capabilities"], &bare["tools"]),
        (&json!(["context_compaction", "checkpointing", "streaming"]), &json!([]))
    );
    assert_eq!([&bare["url"], &bare["outputSchema"], &bare["version"]], ["/agents/bare", "text", "1.0.0"]);
    let typed = site.get("/agents/billing.orders/card").await.is(200);
    assert_eq!(typed["capabilities"].as_array().unwrap()[..3], ["tools", "structured_output", "handoff"]);

    let all = site.get("/.well-known/agent-cards.json").await.is(200);
    assert_eq!((each(&all, "name"), &all[0]), (vec!["bare", "billing.orders", "billing.refunds", "desk"], &bare));
    assert!(site.get("/agents").await.is(200)[2]["tools"].as_array().unwrap().contains(&json!("pay")));
    assert!(site.get("/agents/nobody/card").await.is(404)["error"].is_string());
}

#[tokio::test]
async fn a_session_is_a_conversation_that_the_operators_ids_cannot_reach() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    site.post("/v1/runs?wait=true", json!({"worker": "desk", "task": "private", "conversation": "s"})).await.is(200);
    for turn in 1..=2 {
        let answer = site.post("/agents/desk/run", json!({"input": "hi", "sessionId": "s"})).await.is(200);
        assert_eq!(answer["text"], format!("desk heard {turn}: hi"));
    }
    assert!(
        site.post("/agents/billing.orders/run", json!({"input": "{\"order\": 1}"})).await.is(200)["structured"]["said"]
            .is_string()
    );
    site.post("/agents/desk/run", json!({"input": 1})).await.is(400);
    let streamed = site.post("/agents/desk/stream", json!({"input": "hi"})).await;
    assert_eq!(
        streamed.events().iter().filter_map(|(_, chunk)| chunk["text"].as_str()).collect::<String>(),
        "desk heard 1: hi"
    );
    assert!(streamed.text.ends_with("data: [DONE]\n\n"));
}
