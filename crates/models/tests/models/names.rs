//! Names, keys and addresses. Nothing here calls a model.

use std::collections::BTreeMap;

use workforce_core::model::ModelError;
use workforce_models::Providers;
use workforce_roster::Provider;

fn refusal(name: &str, variables: &'static [(&str, &str)], custom: Option<Provider>) -> String {
    let providers =
        Providers::with_env(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, v)| (*v).into()));
    match providers.model(name, &BTreeMap::from_iter(custom.map(|provider| ("local".into(), provider)))) {
        Err(ModelError::Setup(message)) => message,
        other => panic!("{name} gave {:?}", other.map(|model| model.name().to_owned())),
    }
}

#[test]
fn an_unknown_provider_gets_a_suggestion_or_the_list() {
    assert!(refusal("antropic/x", &[], None).contains("did you mean `anthropic`?"));
    assert!(refusal("locl/x", &[], Some(Provider::default())).contains("did you mean `local`?"));
    assert!(refusal("mistral/x", &[], None).contains("openrouter, or define [providers.mistral]"));
}

#[test]
fn a_name_needs_a_provider_and_a_model() {
    for name in ["", "gpt-4o", "openai/", "/gpt-4o", "openai/ "] {
        assert!(refusal(name, &[], None).contains("`provider/model`"), "{name}");
    }
}

#[cfg(not(feature = "providers"))]
#[test]
fn a_build_without_providers_names_the_feature() {
    assert!(refusal("openai/gpt-4o", &[], None).contains("`providers` feature"));
}

#[cfg(feature = "providers")]
mod with_providers {
    use super::*;

    #[test]
    fn every_built_in_provider_makes_a_model() {
        let providers = Providers::with_env(|name| name.ends_with("_KEY").then(|| "key".into()));
        for provider in workforce_models::BUILT_IN_PROVIDERS {
            let name = format!("{provider}/maker/model:8b");
            assert_eq!(providers.model(&name, &BTreeMap::new()).unwrap().name(), name);
        }
    }

    #[test]
    fn a_missing_key_says_which_variable_to_set() {
        assert!(refusal("openai/x", &[("OPENAI_API_KEY", " ")], None).ends_with("set OPENAI_API_KEY"));
        assert!(refusal("gemini/x", &[], None).ends_with("set GEMINI_API_KEY or GOOGLE_API_KEY"));
        let custom = Provider { api_key_env: Some("LOCAL_KEY".into()), ..Provider::default() };
        assert!(refusal("local/x", &[], Some(custom)).ends_with("set LOCAL_KEY"));
    }

    #[test]
    fn a_header_whose_variable_is_unset_or_unfit_is_named() {
        let headers = BTreeMap::from([("X-Team".to_owned(), "${TEAM}".to_owned())]);
        let gateway =
            || Some(Provider { base_url: "http://localhost".into(), headers: headers.clone(), ..Provider::default() });
        assert!(
            refusal("local/x", &[], gateway())
                .ends_with("`TEAM`, which providers.local.headers.X-Team uses, is not set")
        );
        let message = refusal("local/x", &[("TEAM", "hunter2\nx")], gateway());
        assert!(message.contains("providers.local.headers.X-Team") && !message.contains("hunter2"), "{message}");
    }

    #[test]
    fn a_bad_setting_is_named_and_not_quoted() {
        let at = |address: &str| Some(Provider { base_url: address.into(), ..Provider::default() });
        let pasted = Provider { api_key_env: Some("sk-hunter2".into()), ..Provider::default() };
        let endless = at("http://localhost").map(|provider| Provider { timeout: Some(f64::NAN), ..provider });
        for (message, place) in [
            (refusal("local/x", &[], at("localhost:8080/hunter2")), "providers.local.base_url"),
            (refusal("local/x", &[], at("http://me:hunter2@localhost")), "providers.local.base_url"),
            (refusal("local/x", &[], Some(pasted)), "providers.local.api_key_env"),
            (refusal("local/x", &[], endless), "providers.local.timeout"),
            (refusal("ollama/x", &[("OLLAMA_HOST", "ftp://hunter2")], None), "OLLAMA_HOST"),
            (refusal("ollama/x", &[("WORKFORCE_MODEL_TIMEOUT", "-1")], None), "WORKFORCE_MODEL_TIMEOUT"),
            (refusal("openai/x", &[("OPENAI_API_KEY", "hunter2\nx")], None), "OPENAI_API_KEY"),
        ] {
            assert!(message.contains(place) && !message.contains("hunter2"), "{message}");
        }
    }
}
