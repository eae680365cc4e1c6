//! The built-in table of prices and context windows. Nothing here calls a model.

use std::collections::BTreeMap;

use workforce_core::model::Usage;
use workforce_models::Providers;
use workforce_roster::Provider;

fn at(base_url: &str) -> BTreeMap<String, Provider> {
    BTreeMap::from([("own".to_owned(), Provider { base_url: base_url.into(), ..Provider::default() })])
}

#[test]
fn each_kind_of_token_has_its_own_price() {
    let providers = Providers::with_env(|_| None);
    // For a million tokens: 1 in, 0.10 read from the cache, 1.25 written to it, and 5 out.
    for ([input, reads, writes, output, reasoning], expected) in [
        ([50_000, 0, 0, 0, 0], 0.05),
        ([50_000, 50_000, 0, 0, 0], 0.005),
        ([50_000, 0, 50_000, 0, 0], 0.0625),
        ([0, 0, 0, 10_000, 4000], 0.05),
        ([50_000, 90_000, 90_000, 0, 7], 0.005),
    ] {
        let mut usage = Usage::default();
        usage.input_tokens = input;
        usage.cached_tokens = reads;
        usage.cache_write_tokens = writes;
        usage.output_tokens = output;
        usage.reasoning_tokens = reasoning;
        let cost = providers.cost("anthropic/claude-haiku-4-5", &BTreeMap::new(), &usage).unwrap();
        assert!((cost - expected).abs() < 1e-9, "{usage:?} cost {cost}");
    }
}

#[test]
fn a_model_is_found_by_its_provider_or_its_address_and_is_never_guessed() {
    let providers = Providers::with_env(|_| None);
    let mut usage = Usage::default();
    usage.input_tokens = 1000;
    for (name, address, is_priced) in [
        ("openai/gpt-6.1-sol", "", true),
        ("openai-chat/gpt-6-luna", "", true),
        ("anthropic/claude-sonnet-5-5", "", true),
        ("anthropic/claude-opus-5-5", "", true),
        ("anthropic/claude-haiku-5-5", "", true),
        ("gemini/gemini-3.8-flash", "", true),
        ("openrouter/anthropic/claude-haiku-4.5", "", true),
        ("own/deepseek-chat", "https://api.deepseek.com/v1", true),
        ("own/deepseek-chat", "https://llm.example.com/v1", false),
        ("own/gpt-6.1-sol", "http://localhost:8080/v1", false),
        ("openai/no-such-model", "", false),
        ("ollama/gpt-oss:20b", "", false),
        ("scripted", "", false),
    ] {
        let cost = providers.cost(name, &at(address), &usage);
        assert_eq!(cost.map(|cost| cost > 0.0), is_priced.then_some(true), "{name} at {address}");
    }
}

#[test]
fn context_windows_come_from_the_table() {
    let providers = Providers::with_env(|_| None);
    let window = |name| providers.context_tokens(name, &BTreeMap::new());
    assert_eq!(window("anthropic/claude-haiku-4-5-20251001"), Some(200_000));
    assert_eq!(window("anthropic/claude-sonnet-5-5"), Some(1_000_000));
    assert_eq!(window("ollama/qwen3:8b"), Some(32_768));
    assert_eq!(window("openai/no-such-model"), None);
}
