//! Images through `/v1`, A2A and OpenAI's API.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::json;
use workforce::Server;
use workforce::model::{Reply, Scripted};
use workforce_tests::{Project, png};

use crate::support::*;

#[tokio::test]
async fn each_door_takes_an_image_that_is_larger_than_a_plain_body_may_be() {
    let project = Project::new(&[]).worker("eyes", "Looks.", "");
    let model = Scripted::with(|request| {
        let files = request.messages.iter().flat_map(|message| message.attachments());
        Reply::text(format!("sees {:?}", files.map(|file| file.data().len()).collect::<Vec<_>>()))
    });
    let site = Site::serving(Server::new(&project.builder().model(model).open().await.unwrap())).await;
    let data = BASE64_STANDARD.encode(png(40, 30, 4_000_000));

    let run = |data: &str| json!({"worker": "eyes", "task": "Look.", "wait": true, "attachments": [{"name": "a.png", "media_type": "image/png", "data": data}]});
    assert_eq!(site.post("/v1/runs", run(&data)).await.is(200)["output"], "sees [4000000]");
    assert!(site.post("/v1/runs", run("aGVsbG8=")).await.is(400).to_string().contains("`a.png` is not a PNG"));

    let part = |url: &str| json!([{"type": "image_url", "image_url": {"url": url}}]);
    let small = part(&format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png(4, 3, 50))));
    let as_task = site.post("/v1/runs", json!({"worker": "eyes", "task": small})).await.is(400);
    assert!(as_task.to_string().contains("`attachments`"));

    let chat = |last| {
        let earlier = [json!({"role": "user", "content": small}), json!({"role": "assistant", "content": "A cat."})];
        json!({"model": "eyes", "messages": [earlier[0], earlier[1], {"role": "user", "content": last}]})
    };
    let reply = site.post("/openai/v1/chat/completions", chat(part(&format!("data:image/png;base64,{data}")))).await;
    assert_eq!(reply.is(200)["choices"][0]["message"]["content"], "sees [50, 4000000]");
    let by_address = site.post("/openai/v1/chat/completions", chat(part(&site.url))).await.is(400);
    assert!(by_address.to_string().contains("never fetched"));

    let parts = json!([{"text": "Look."}, {"raw": data, "mediaType": "image/png", "filename": "a.png"}]);
    let message = json!({"message": {"messageId": "1", "role": "ROLE_USER", "parts": parts}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message});
    let sent = send(site.request(Method::POST, "/a2a/eyes").header("a2a-version", "1.0").json(&call)).await;
    assert!(sent.text.contains("sees [4000000]"), "{}", sent.text);
}
