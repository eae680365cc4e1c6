use std::sync::Mutex;

use serde_json::json;
use workforce_core::model::{Model, ModelError, Progress, Reply, Request};
use workforce_models::Scripted;

async fn ask(model: &Scripted, worker: &str) -> Result<Reply, ModelError> {
    let mut request = Request::default();
    request.caller.worker = worker.into();
    model.reply(&request, &|_| {}).await
}

#[tokio::test]
async fn replies_come_in_order_and_clones_share_them() {
    let busy = ModelError::Failed("busy".into());
    let model = Scripted::new().call("look", json!({"at": 1})).fail(busy.clone()).say("done");
    let clone = model.clone().named("priced/model");
    assert_eq!((model.name(), clone.name()), ("scripted", "priced/model"));
    assert_eq!(ask(&model, "a").await.unwrap().message.calls[0].arguments, json!({"at": 1}));
    assert_eq!(ask(&clone, "b").await, Err(busy));
    assert_eq!(ask(&model, "c").await.unwrap().message.text, "done");
    assert_eq!(clone.requests().iter().map(|request| &*request.caller.worker).collect::<String>(), "abc");
}

#[tokio::test]
async fn a_worker_with_its_own_queue_never_takes_from_the_shared_one() {
    let model = Scripted::new().say("shared").for_worker("billing").say("own");
    assert_eq!(ask(&model, "billing").await.unwrap().message.text, "own");
    let exhausted = "scripted: the script has no reply left for request 2, from `billing`";
    assert_eq!(ask(&model, "billing").await, Err(ModelError::Failed(exhausted.into())));
    assert_eq!(ask(&model, "desk").await.unwrap().message.text, "shared");
}

#[tokio::test]
async fn the_function_answers_once_the_queue_is_empty() {
    let model = Scripted::with(|request| Reply::text(&request.caller.worker)).say("queued");
    assert_eq!(ask(&model, "desk").await.unwrap().message.text, "queued");
    assert_eq!(ask(&model, "desk").await.unwrap().message.text, "desk");
}

#[tokio::test]
async fn text_is_streamed() {
    let pieces = Mutex::new(Vec::new());
    let listen = |progress: Progress<'_>| {
        if let Progress::Text(text) = progress {
            pieces.lock().unwrap().push(text.to_owned());
        }
    };
    Model::reply(&Scripted::new().say("Five days."), &Request::default(), &listen).await.unwrap();
    assert_eq!(*pieces.lock().unwrap(), ["Five ", "days."]);
}
