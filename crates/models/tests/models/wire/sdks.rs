//! Our requests and our mocks' replies, judged by each provider's own SDK.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use workforce_core::model::{Attachment, Message, Reply, Request, UserMessage};
use workforce_core::tool::ToolSpec;
use workforce_roster::{Effort, ModelSettings};

use super::endings::endings;
use super::mock::{Mock, ok};
use super::schemas::awkward_schemas;
use super::{anthropic, gemini, ollama, openai, request, responses, step};

const TYPED_ANSWER: &str = r#"{"days": 5}"#;

/// Makes one call that is answered with `stream`, and describes it for the script.
async fn exchange(model: &str, request: &mut Request, stream: String) -> Value {
    let mock = Mock::start([ok(&stream)]).await;
    let Reply { message, .. } = step(&*mock.model(model), request).await;
    let calls: Vec<_> = message.calls.iter().map(|call| json!([call.name, call.arguments])).collect();
    let read = json!({"text": message.text, "calls": calls});
    json!({"provider": model.split_once('/').unwrap().0, "request": mock.sent()[0].body, "stream": stream, "read": read})
}

#[tokio::test]
#[ignore = "needs the peers"]
async fn peer_sdks_accept_our_requests_and_read_our_mocks_as_we_do() {
    let formats = [
        ("openai-responses/gpt-6.1-sol", responses::calls(), responses::says(TYPED_ANSWER)),
        ("openai/gpt-6.1-sol", openai::calls(), openai::says(TYPED_ANSWER)),
        ("anthropic/claude-sonnet-5-5", anthropic::calls(), anthropic::says(TYPED_ANSWER)),
        ("anthropic/claude-haiku-4-5", anthropic::calls(), anthropic::says(TYPED_ANSWER)),
        ("gemini/gemini-3.8-flash", gemini::calls(), gemini::says(TYPED_ANSWER)),
        ("gemini/gemini-2.5-flash", gemini::calls(), gemini::says(TYPED_ANSWER)),
        ("ollama/qwen3:8b", ollama::calls(), ollama::says(TYPED_ANSWER)),
    ];
    let mut exchanges = Vec::new();
    for effort in [None, Some(Effort::None), Some(Effort::High)] {
        // One conversation passes through every format, so each is also sent what the others wrote.
        let mut request = request();
        let temperature = (effort == Some(Effort::High)).then_some(0.5);
        request.settings = ModelSettings { temperature, max_tokens: Some(9000), effort };
        request.output = Some(json!({"type": "object", "properties": {"days": {"type": "integer"}}}));
        let awkward = awkward_schemas().into_iter().enumerate();
        request
            .tools
            .extend(awkward.map(|(number, (schema, _))| ToolSpec::new(format!("t{number}"), "Finds.", schema)));
        for (model, calls, answer) in &formats {
            exchanges.push(exchange(model, &mut request, calls.clone()).await);
            for _turn in 0..2 {
                exchanges.push(exchange(model, &mut request, answer.clone()).await);
                request.messages.push(Message::User(UserMessage::new("And now?")));
            }
        }
    }
    for (model, calls, answer) in &formats {
        let mut files = vec![Attachment::new("a.png", *b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01").unwrap()];
        if !model.starts_with("ollama") {
            files.push(Attachment::new("a.pdf", b"%PDF-1.7").unwrap());
        }
        let mut request = request();
        exchange(model, &mut request, calls.clone()).await;
        for message in &mut request.messages {
            match message {
                Message::User(user) => user.attachments.clone_from(&files),
                Message::Tool(result) => result.attachments.clone_from(&files),
                _ => {}
            }
        }
        let attached: usize = request.messages.iter().map(|message| message.attachments().len()).sum();
        let sent = exchange(model, &mut request, answer.clone()).await;
        let body = sent["request"].to_string();
        assert_eq!(body.matches("iVBORw0KGgo").count() + body.matches("JVBERi0").count(), attached, "{body}");
        exchanges.push(sent);
    }
    for (provider, stream, _) in endings() {
        exchanges.push(exchange(&format!("{provider}/m"), &mut request(), stream).await);
    }

    let peers = std::env::var("WORKFORCE_PEERS").expect("set WORKFORCE_PEERS to what .ci/install-peers prints");
    let mut script = Command::new(Path::new(&peers).join("models/bin/python"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/model_sdks.py"))
        .env("NO_PROXY", "127.0.0.1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    script.stdin.take().unwrap().write_all(json!(exchanges).to_string().as_bytes()).unwrap();
    let output = script.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), format!("{} exchanges are valid", exchanges.len()));
}
