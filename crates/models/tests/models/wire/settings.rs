//! `temperature`, `max_tokens` and `effort`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use workforce_core::model::Request;
use workforce_roster::{Effort, Provider};

use super::mock::Mock;
use super::{listen, objection, request, says};

fn request_with(settings: Value) -> Request {
    let mut request = request();
    request.settings = serde_json::from_value(settings).unwrap();
    request
}

fn provider_of(model: &str) -> &str {
    model.split_once('/').unwrap().0
}

#[tokio::test]
async fn each_setting_has_the_form_that_the_model_takes() {
    let request = request_with(json!({"temperature": 0.5, "max_tokens": 9000, "effort": "low"}));
    let gemini = |thinking| json!({"generationConfig": {"temperature": 0.5, "maxOutputTokens": 9000, "thinkingConfig": thinking}});
    let adaptive = json!({"max_tokens": 9000, "temperature": null, "thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}});
    let budget =
        json!({"temperature": null, "thinking": {"type": "enabled", "budget_tokens": 2048}, "output_config": null});
    for (name, expected, warnings) in [
        ("openai/m", json!({"temperature": 0.5, "max_tokens": 9000, "reasoning_effort": "low"}), 0),
        (
            "openai-responses/m",
            json!({"temperature": 0.5, "max_output_tokens": 9000, "reasoning": {"effort": "low"}}),
            0,
        ),
        ("anthropic/claude-sonnet-5-5", adaptive, 1),
        ("anthropic/claude-haiku-4-5-20251001", budget, 1),
        ("gemini/gemini-3.8-flash", gemini(json!({"thinkingLevel": "LOW"})), 0),
        ("gemini/gemini-2.5-flash", gemini(json!({"thinkingBudget": 1024})), 0),
        (
            "ollama/m",
            json!({"think": "low", "options": {"num_ctx": 32768, "temperature": 0.5, "num_predict": 9000}}),
            0,
        ),
    ] {
        let mock = Mock::start([says(provider_of(name), "Hi")]).await;
        let heard = listen(&*mock.model(name), &request).await;
        assert_eq!(
            heard.warnings,
            vec![format!("{name} does not take this `temperature`, so it is left out"); warnings]
        );
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&mock.sent()[0].body[field], value, "{field} of {name}");
        }
    }
}

#[tokio::test]
async fn a_requests_settings_win_over_the_providers() {
    let mock = Mock::start([says("openai", "Hi")]).await;
    let model = mock.custom(Provider { temperature: Some(1.0), effort: Some(Effort::High), ..Provider::default() });
    listen(&*model, &request_with(json!({"temperature": 0.0}))).await.outcome.unwrap();
    let body = &mock.sent()[0].body;
    assert_eq!(json!([body["temperature"], body["reasoning_effort"]]), json!([0.0, "high"]));
}

#[tokio::test]
async fn a_setting_that_is_refused_is_mended_once_and_warned_of_only_if_it_is_left_out() {
    let cases = [
        (
            "openai-responses/m",
            json!({"temperature": 0.5}),
            "Unsupported parameter: 'temperature'",
            "/temperature",
            None,
        ),
        (
            "openai-responses/m",
            json!({"effort": "low"}),
            "Unsupported parameter: 'reasoning.effort'",
            "/reasoning",
            None,
        ),
        ("openai/m", json!({"max_tokens": 999_999}), "max_tokens is too large: 999999.", "/max_tokens", None),
        (
            "openai/m",
            json!({"max_tokens": 9}),
            "Use 'max_completion_tokens' instead.",
            "/max_completion_tokens",
            Some(json!(9)),
        ),
        ("anthropic/m", json!({"effort": "none"}), "\"thinking.type.disabled\" is not supported", "/thinking", None),
        (
            "anthropic/m",
            json!({"effort": "none"}),
            "Use \"between_tools\"",
            "/thinking/type",
            Some(json!("between_tools")),
        ),
        (
            "anthropic/m",
            json!({}),
            "max_tokens: 8192 > 4096, which is the maximum allowed",
            "/max_tokens",
            Some(json!(4096)),
        ),
        ("ollama/m", json!({"effort": "high"}), "\"m\" does not support thinking", "/think", None),
        ("ollama/m", json!({"effort": "high"}), "think value \"high\" is not supported", "/think", Some(json!(true))),
    ];
    for (name, settings, message, place, mended) in cases {
        let answers = (0..3).map(|_| says(provider_of(name), "Hi"));
        let mock = Mock::start([objection(message)].into_iter().chain(answers)).await;
        let (providers, request) = (mock.providers(""), request_with(settings));
        let [model, of_next_run] = [(); 2].map(|()| providers.model(name, &BTreeMap::new()).unwrap());
        let mut warnings = Vec::new();
        for model in [&model, &model, &of_next_run] {
            let heard = listen(&**model, &request).await;
            heard.outcome.unwrap();
            warnings.push(heard.warnings.len());
        }
        assert_eq!(warnings, if mended.is_none() { [1, 0, 1] } else { [0; 3] }, "{message}");
        assert!(mock.sent()[1..].iter().all(|sent| sent.body.pointer(place) == mended.as_ref()), "{message}");
    }
}

#[tokio::test]
async fn a_change_that_did_not_help_is_forgotten() {
    let refusal = || objection("the tool `temperature` has a bad name");
    let mock = Mock::start([refusal(), refusal(), says("openai", "Hi")]).await;
    let (model, request) = (mock.model("openai/m"), request_with(json!({"temperature": 0.5})));
    assert!(listen(&*model, &request).await.error().ends_with("has a bad name"));
    assert!(listen(&*model, &request).await.warnings.is_empty());
    assert_eq!(mock.sent()[2].body["temperature"], 0.5);
}
