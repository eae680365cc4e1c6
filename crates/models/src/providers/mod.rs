//! From a name such as `openai/gpt-6.1-sol` to a [`Model`].

#[cfg(feature = "providers")]
mod remote;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use workforce_core::model::{Model, ModelError, Usage};
use workforce_roster::Provider;

/// The providers that need no entry in `workforce.toml`.
pub const BUILT_IN_PROVIDERS: &[&str] =
    &["openai", "openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "openrouter"];

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// Makes models from their names. Those that one `Providers` makes share their connections.
pub struct Providers {
    #[cfg_attr(not(feature = "providers"), expect(dead_code))]
    env: Box<Lookup>,
    #[cfg(feature = "providers")]
    shared: Arc<remote::Shared>,
}

impl Providers {
    /// Reads keys and addresses through `lookup`, where [`Providers::default`] reads the process's environment.
    pub fn with_env(lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self {
            env: Box::new(lookup),
            #[cfg(feature = "providers")]
            shared: Arc::default(),
        }
    }

    /// The model called `provider/model`. This is cheap, and connects to nothing.
    ///
    /// An entry of `custom` wins over the built-in provider of the same name, and gets only its own `api_key_env`.
    ///
    /// # Errors
    ///
    /// [`ModelError::Setup`] for an unknown provider, a missing key, or a bad address or timeout.
    pub fn model(&self, name: &str, custom: &BTreeMap<String, Provider>) -> Result<Arc<dyn Model>, ModelError> {
        let made = split(name, custom).and_then(|(provider, model)| self.make(provider, model, custom.get(provider)));
        made.map_err(|cause| ModelError::Setup(format!("cannot use the model `{name}`: {cause}")))
    }

    /// The provider's own name for the embedding model `provider/model`, its OpenAI-style endpoint, and its key.
    ///
    /// # Errors
    ///
    /// As for [`model`](Self::model), and for a provider that has no embeddings.
    #[cfg(feature = "providers")]
    pub fn embeddings<'a>(
        &self,
        name: &'a str,
        custom: &BTreeMap<String, Provider>,
    ) -> Result<(&'a str, reqwest::Url, Option<String>), String> {
        let (provider, model) = split(name, custom)?;
        let (url, key) = remote::Endpoint::resolve(provider, model, custom.get(provider), &*self.env)?.embeddings()?;
        Ok((model, url, key))
    }

    /// What `usage` costs on the model `name` in US dollars, if the table of prices has that model. It needs no key.
    #[cfg(feature = "providers")]
    pub fn cost(&self, name: &str, custom: &BTreeMap<String, Provider>, usage: &Usage) -> Option<f64> {
        let (address, model) = self.address(name, custom)?;
        self.shared.prices.cost(&address, model, usage)
    }

    /// The context window of the model `name`, if it is known. It needs no key.
    #[cfg(feature = "providers")]
    pub fn context_tokens(&self, name: &str, custom: &BTreeMap<String, Provider>) -> Option<u64> {
        let (address, model) = self.address(name, custom)?;
        self.shared.prices.context_tokens(&address, model)
    }

    /// This build has no table of prices.
    #[cfg(not(feature = "providers"))]
    pub fn cost(&self, _: &str, _: &BTreeMap<String, Provider>, _: &Usage) -> Option<f64> {
        None
    }

    /// This build has no table of context windows.
    #[cfg(not(feature = "providers"))]
    pub fn context_tokens(&self, _: &str, _: &BTreeMap<String, Provider>) -> Option<u64> {
        None
    }

    #[cfg(feature = "providers")]
    fn address<'a>(&self, name: &'a str, custom: &BTreeMap<String, Provider>) -> Option<(remote::Address, &'a str)> {
        let (provider, model) = name.split_once('/')?;
        Some((remote::Address::resolve(provider, model, custom.get(provider), &*self.env).ok()?, model))
    }

    #[cfg(feature = "providers")]
    fn make(&self, provider: &str, model: &str, custom: Option<&Provider>) -> Result<Arc<dyn Model>, String> {
        let endpoint = remote::Endpoint::resolve(provider, model, custom, &*self.env)?;
        Ok(Arc::new(remote::Remote::new(endpoint, self.shared.clone())))
    }

    #[cfg(not(feature = "providers"))]
    fn make(&self, _: &str, _: &str, _: Option<&Provider>) -> Result<Arc<dyn Model>, String> {
        Err("this build has no model providers; turn the `providers` feature on".into())
    }
}

impl Default for Providers {
    fn default() -> Self {
        Self::with_env(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }
}

impl fmt::Debug for Providers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Providers").finish_non_exhaustive()
    }
}

/// The provider, which is known, and its name for the model.
fn split<'a>(name: &'a str, custom: &BTreeMap<String, Provider>) -> Result<(&'a str, &'a str), String> {
    match name.split_once('/').filter(|(provider, model)| !provider.is_empty() && !model.trim().is_empty()) {
        Some(parts) if custom.contains_key(parts.0) || BUILT_IN_PROVIDERS.contains(&parts.0) => Ok(parts),
        Some((provider, _)) => Err(unknown_provider(provider, custom)),
        None => Err("a model is named `provider/model`, such as `openai/gpt-6.1-sol`".into()),
    }
}

fn unknown_provider(provider: &str, custom: &BTreeMap<String, Provider>) -> String {
    let mut known = BUILT_IN_PROVIDERS.to_vec();
    known.extend(custom.keys().map(String::as_str).filter(|name| !BUILT_IN_PROVIDERS.contains(name)));
    let typed = provider.to_lowercase();
    let nearest = known.iter().map(|name| (strsim::osa_distance(&typed, name), name)).min();
    match nearest {
        Some((distance, name)) if distance <= name.len().div_ceil(3) => {
            format!("there is no provider `{provider}`; did you mean `{name}`?")
        }
        _ => format!(
            "there is no provider `{provider}`; use one of {}, or define [providers.{provider}] in workforce.toml",
            known.join(", ")
        ),
    }
}
