use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn message(text: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}})
}

fn with(mut params: Value, field: &str, value: &Value) -> Value {
    params["message"][field] = value.clone();
    params
}

fn call(site: &Site, worker: &str, method: &str, params: Value) -> RequestBuilder {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    site.request(Method::POST, &format!("/a2a/{worker}")).header("a2a-version", "1.0").json(&body)
}

pub(crate) async fn rpc(site: &Site, worker: &str, method: &str, params: Value) -> Answered {
    send(call(site, worker, method, params)).await
}

async fn task(site: &Site, worker: &str, params: Value) -> Value {
    rpc(site, worker, "SendMessage", params).await.is(200)["result"]["task"].clone()
}

/// What a client's copy of the artifact holds after these updates.
pub(crate) fn assembled(events: &[(Option<u64>, Value)]) -> String {
    let chunks = events.iter().map(|(_, event)| &event["result"]["artifactUpdate"]).filter(|chunk| chunk.is_object());
    chunks.fold(String::new(), |so_far, chunk| {
        (if chunk["append"] == true { so_far } else { String::new() })
            + chunk["artifact"]["parts"][0]["text"].as_str().unwrap()
    })
}

#[tokio::test]
async fn a_card_has_cache_headers_that_follow_its_content() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let card = site.get("/a2a/desk/.well-known/agent-card.json").await;
    assert!(
        card.headers["cache-control"].to_str().unwrap().contains("max-age")
            && card.headers.contains_key("last-modified")
    );
    assert_eq!(
        card.json["supportedInterfaces"][0],
        json!({"url": format!("{}/a2a/desk", site.url), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"})
    );
    let again = async |worker: &str| {
        send(
            site.request(Method::GET, &format!("/a2a/{worker}/.well-known/agent-card.json"))
                .header("if-none-match", &card.headers["etag"]),
        )
        .await
        .status
    };
    assert_eq!((again("desk").await, again("billing.orders").await), (304, 200));
}

#[tokio::test]
async fn a_context_is_a_conversation_whose_tasks_are_read_and_listed() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let first = task(&site, "desk", message("one")).await;
    let second = task(&site, "desk", with(message("two"), "contextId", &first["contextId"])).await;
    assert_eq!(
        [&second["status"]["state"], &second["artifacts"][0]["parts"][0]["text"]],
        ["TASK_STATE_COMPLETED", "desk heard 2: two"]
    );
    task(&site, "desk", message("elsewhere")).await;
    assert!(
        rpc(&site, "desk", "GetTask", json!({"id": first["id"], "historyLength": 0})).await.json["result"]
            .get("history")
            .is_none()
    );

    let list = async |token: &Value| {
        rpc(&site, "desk", "ListTasks", json!({"contextId": first["contextId"], "pageSize": 1, "pageToken": token}))
            .await
            .json["result"]
            .clone()
    };
    let newest = list(&json!("")).await;
    let oldest = list(&newest["nextPageToken"]).await;
    assert_eq!([&newest["tasks"][0]["id"], &oldest["tasks"][0]["id"]], [&second["id"], &first["id"]]);
    assert_eq!(
        (&newest["totalSize"], &oldest["nextPageToken"], newest["tasks"][0].get("artifacts")),
        (&json!(2), &json!(""), None)
    );
    let over_rest = send(
        site.request(Method::GET, &format!("/a2a/desk/tasks/{}", first["id"].as_str().unwrap()))
            .header("a2a-version", "1.0"),
    )
    .await;
    assert_eq!(over_rest.is(200)["id"], first["id"]);
}

#[tokio::test]
async fn data_parts_go_in_and_out_of_a_typed_worker() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let done = task(&site, "billing.orders", with(message(""), "parts", &json!([{"data": {"order": 7}}]))).await;
    assert_eq!(done["artifacts"][0]["parts"][0]["data"], json!({"said": "billing.orders heard 1: {\"order\":7}"}));
}

#[tokio::test]
async fn a_stream_is_the_task_then_its_answer_then_its_end() {
    let project = shop();
    let (site, ..) = serve(&project).await;
    let events = rpc(&site, "desk", "SendStreamingMessage", message("a few words")).await.events();
    assert_eq!(events[0].1["result"]["task"]["status"]["state"], "TASK_STATE_WORKING");
    assert_eq!(assembled(&events), "desk heard 1: a few words");
    assert_eq!(events[events.len() - 2].1["result"]["artifactUpdate"]["lastChunk"], true);
    assert_eq!(events[events.len() - 1].1["result"]["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn a_wait_for_approval_is_input_required_and_only_the_operator_ends_it() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    let waiting = task(&site, "billing.refunds", message("call pay")).await;
    assert_eq!(waiting["status"]["state"], "TASK_STATE_INPUT_REQUIRED");
    let pleaded = task(&site, "billing.refunds", with(message("approve"), "taskId", &waiting["id"])).await;
    assert_eq!(pleaded["status"]["state"], "TASK_STATE_INPUT_REQUIRED");

    let mut stream =
        call(&site, "billing.refunds", "SubscribeToTask", json!({"id": waiting["id"]})).send().await.unwrap();
    read_until(&mut stream, "TASK_STATE_INPUT_REQUIRED").await;
    team.approve(waiting["id"].as_str().unwrap()).await.unwrap().outcome().await.unwrap();
    assert_eq!(assembled(&events_in(&stream.text().await.unwrap())), "paid");
}

#[tokio::test]
async fn a_task_is_cancelled_and_each_fault_has_the_specifications_code() {
    let project = shop();
    let (site, team, _) = serve(&project).await;
    let mut at_once = message("call pause");
    at_once["configuration"] = json!({"returnImmediately": true});
    let id = &task(&site, "billing.refunds", at_once).await["id"];
    assert_eq!(
        rpc(&site, "desk", "CancelTask", json!({"id": id})).await.json["error"]["code"],
        -32001,
        "another agent's task"
    );
    assert_eq!(
        rpc(&site, "billing.refunds", "CancelTask", json!({"id": id})).await.json["result"]["status"]["state"],
        "TASK_STATE_CANCELED"
    );

    let operators = team.run("billing.refunds", "hi").await.unwrap().run;
    for (method, params, code) in [
        ("GetTask", json!({"id": operators}), -32001),
        ("CancelTask", json!({"id": id}), -32002),
        ("ListTaskPushNotificationConfigs", json!({"taskId": id}), -32003),
        ("SubscribeToTask", json!({"id": id}), -32004),
        ("SendMessage", with(message("more"), "taskId", id), -32004),
        ("GetExtendedAgentCard", json!({}), -32004),
        ("SendMessage", with(message(""), "parts", &json!([{"raw": "AAEC", "mediaType": "image/png"}])), -32005),
        ("SendMessage", with(message(""), "parts", &json!([])), -32602),
        ("ListTasks", json!({"pageSize": 101}), -32602),
        ("Nothing", json!({}), -32601),
    ] {
        assert_eq!(rpc(&site, "billing.refunds", method, params).await.json["error"]["code"], code, "{method}");
    }
    let unversioned = site.post("/a2a/desk", json!({"jsonrpc": "2.0", "id": 1, "method": "message/send"})).await;
    assert_eq!(unversioned.json["error"]["code"], -32009);
    assert_eq!(send(site.request(Method::POST, "/a2a/desk").body("hi")).await.json["error"]["code"], -32005);
}
