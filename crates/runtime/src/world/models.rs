//! From the names in files, flags and variables to models that can be called.

use std::collections::BTreeMap;
use std::sync::Arc;

use workforce_core::budget::cost;
use workforce_core::catalog::{Catalog, Profile};
use workforce_core::model::{Model, ModelError, Usage};
use workforce_core::run::DEFAULT_CONTEXT_TOKENS;
use workforce_core::text::did_you_mean;
use workforce_models::{BUILT_IN_PROVIDERS, OFFLINE, Offline, Providers};
use workforce_roster::{Code, Config, Diagnostic, ModelSettings, Place};

const INHERIT: &str = "inherit";
/// How providers' own names for their models start. It serves only a hint, so no key is used on a guess.
const MODEL_FAMILIES: [(&str, &str); 3] = [("claude-", "anthropic"), ("gpt-", "openai"), ("gemini-", "gemini")];

/// Wraps every model that is used, to record or replay it. It is given the model's name and a way to make it.
pub type Intercept =
    dyn Fn(&str, &dyn Fn() -> Result<Arc<dyn Model>, ModelError>) -> Result<Arc<dyn Model>, ModelError> + Send + Sync;

/// The names in a comma-separated list.
pub(crate) fn names(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

#[derive(Default)]
pub(crate) struct Models {
    /// Overrides every worker's own.
    pub(crate) forced: Vec<String>,
    /// `WORKFORCE_MODEL`.
    pub(crate) from_environment: Vec<String>,
    pub(crate) registered: BTreeMap<String, Arc<dyn Model>>,
    pub(crate) intercept: Option<Box<Intercept>>,
    providers: Providers,
}

/// The models of one run, in fallback order, and why any that were named are not among them.
pub(crate) struct Lineup {
    pub(crate) models: Vec<Arc<dyn Model>>,
    pub(crate) skipped: Vec<String>,
}

impl Models {
    /// The model of a worker that names none.
    pub(crate) fn default_names(&self, config: &Config) -> Vec<String> {
        match self.default_as_written(config) {
            [] => vec![OFFLINE.to_owned()],
            names => expand(names, config),
        }
    }

    fn default_as_written<'a>(&'a self, config: &'a Config) -> &'a [String] {
        if self.from_environment.is_empty() { &config.model } else { &self.from_environment }
    }

    /// The settings of the aliases through which `profile` gets its models. `inherited` are those of its caller.
    pub(crate) fn alias_settings_of(
        &self,
        profile: &Profile,
        config: &Config,
        forced: &[String],
        inherited: &BTreeMap<String, ModelSettings>,
    ) -> BTreeMap<String, ModelSettings> {
        if !forced.is_empty() {
            return alias_settings(forced, config);
        }
        let own = expand(&profile.worker.model, config);
        let inherits = own.iter().any(|name| name == INHERIT) && !inherited.is_empty();
        let mut settings =
            if inherits { inherited.clone() } else { alias_settings(self.default_as_written(config), config) };
        settings.retain(|model, _| !own.contains(model));
        settings.extend(alias_settings(&profile.worker.model, config));
        settings
    }

    /// The models that `profile` runs on. `inherited` are those of the worker that delegates to it.
    pub(crate) fn choose(
        &self,
        profile: &Profile,
        config: &Config,
        forced: &[String],
        inherited: &[String],
        default: &[String],
    ) -> Vec<String> {
        if !forced.is_empty() {
            return expand(forced, config);
        }
        let mut own = expand(&profile.worker.model, config);
        if profile.policy.imported {
            own.retain(|name| self.fault(name, config).is_none());
        }
        let own: Vec<String> =
            own.into_iter().flat_map(|name| if name == INHERIT { inherited.to_vec() } else { vec![name] }).collect();
        if own.is_empty() { default.to_vec() } else { own }
    }

    /// Makes the models `names`. It is an error only if none of them can be used.
    pub(crate) fn line_up(&self, names: &[String], config: &Config) -> Result<Lineup, ModelError> {
        let mut lineup = Lineup { models: Vec::new(), skipped: Vec::new() };
        for name in names {
            let make = || self.make(name, config);
            match self.intercept.as_ref().map_or_else(make, |intercept| intercept(name, &make)) {
                Ok(model) => lineup.models.push(model),
                Err(error) => lineup.skipped.push(error.to_string()),
            }
        }
        if lineup.models.is_empty() { Err(ModelError::Setup(lineup.skipped.join("; "))) } else { Ok(lineup) }
    }

    fn make(&self, name: &str, config: &Config) -> Result<Arc<dyn Model>, ModelError> {
        match self.registered.get(name) {
            Some(model) => Ok(model.clone()),
            None if name == OFFLINE => Ok(Arc::new(Offline)),
            None if name.contains('/') => self.providers.model(name, &config.providers),
            None => Err(ModelError::Setup(format!("there is no model `{name}`: {}", self.alias_help(name, config)))),
        }
    }

    /// What `usage` costs on `model`, by `[prices]` or else by the built-in table.
    pub(crate) fn cost(&self, model: &str, usage: &Usage, config: &Config) -> Option<f64> {
        match config.prices.get(model) {
            Some(price) => Some(cost(usage, price)),
            None if model == OFFLINE => Some(0.0),
            None => self.providers.cost(model, &config.providers, usage),
        }
    }

    pub(crate) fn has_price(&self, model: &str, config: &Config) -> bool {
        self.cost(model, &Usage::default(), config).is_some()
    }

    /// The context window of `model`, by `[context]` or else by the built-in table.
    pub(crate) fn context_tokens(&self, model: &str, config: &Config) -> u64 {
        let from_table = || self.providers.context_tokens(model, &config.providers);
        config.context.get(model).copied().or_else(from_table).unwrap_or(DEFAULT_CONTEXT_TOKENS)
    }

    fn alias_help(&self, name: &str, config: &Config) -> String {
        let known = config.models.keys().chain(self.registered.keys()).map(String::as_str).chain([OFFLINE, INHERIT]);
        did_you_mean(name, known.filter(|known| *known != name)).unwrap_or_else(|| {
            let maker = MODEL_FAMILIES.iter().find(|(start, _)| name.starts_with(start) && !name.contains(' '));
            let full = maker.map_or("provider/model".to_owned(), |(_, provider)| format!("{provider}/{name}"));
            format!("write `{full}`, or define the alias under [models] in workforce.toml")
        })
    }

    /// How to mend `name`, if it is no model. Nothing is connected to, so only the provider's part can be checked.
    fn fault(&self, name: &str, config: &Config) -> Option<String> {
        if self.registered.contains_key(name) || [OFFLINE, INHERIT].contains(&name) {
            return None;
        }
        let Some((provider, _)) = name.split_once('/').filter(|(_, model)| !model.is_empty()) else {
            return Some(self.alias_help(name, config));
        };
        let providers = || BUILT_IN_PROVIDERS.iter().copied().chain(config.providers.keys().map(String::as_str));
        let define = || format!("define [providers.{provider}] in workforce.toml, and run `workforce trust`");
        (!providers().any(|known| known == provider))
            .then(|| did_you_mean(provider, providers()).unwrap_or_else(define))
    }

    /// Warnings about the models that the files name.
    pub(crate) fn check(&self, catalog: &Catalog) -> Vec<Diagnostic> {
        let config = &catalog.roster.config;
        let mut found = Vec::new();
        let mut check = |names: &[String], place: &dyn Fn(&str) -> Place, result: &str| {
            for name in names.iter().filter(|name| !config.models.contains_key(*name)) {
                let warn =
                    |help| place(name).warning(Code::UnknownModel, format!("there is no model `{name}`{result}"), help);
                found.extend(self.fault(name, config).map(warn));
            }
        };
        check(&config.model, &|name| config.places.item("model", name), "");
        for (alias, names) in &config.models {
            check(names, &|name| config.places.item(&format!("models.{alias}"), name), "");
        }
        for worker in catalog.roster.workers.values() {
            let result = if worker.imported { ", so the default is used" } else { "" };
            check(&worker.model, &|name| worker.places.item("model", name), result);
        }
        for profile in catalog.profiles().filter(|profile| profile.worker.limits.cost.is_some()) {
            let default = self.default_names(config);
            let names = self.choose(profile, config, &self.forced, &default, &default);
            if let Some(name) = names.iter().find(|name| !self.has_price(name, config)) {
                let message = format!("`limits.cost` cannot be kept, because `{name}` has no price");
                found.push(profile.worker.places.key("limits.cost").warning(
                    Code::MissingPrice,
                    message,
                    price_help(name),
                ));
            }
        }
        found
    }
}

pub(crate) fn price_help(model: &str) -> String {
    format!("set `input` and `output`, per million tokens, under [prices.\"{model}\"] in workforce.toml")
}

/// `names` with their aliases replaced. An alias that leads back to itself stays, and is then reported as unknown.
fn expand(names: &[String], config: &Config) -> Vec<String> {
    resolve(names, config).into_iter().map(|(model, _)| model).collect()
}

/// The settings that the aliases among `names` give their models, by model.
pub(crate) fn alias_settings(names: &[String], config: &Config) -> BTreeMap<String, ModelSettings> {
    resolve(names, config).into_iter().filter(|(_, settings)| !settings.is_empty()).collect()
}

/// Each model that `names` lead to, with the settings of the aliases on the way. An outer alias wins over an inner one.
fn resolve(names: &[String], config: &Config) -> Vec<(String, ModelSettings)> {
    fn walk<'a>(
        names: &'a [String],
        outer: ModelSettings,
        config: &'a Config,
        seen: &mut Vec<&'a str>,
        found: &mut Vec<(String, ModelSettings)>,
    ) {
        for name in names {
            match config.models.get(name) {
                Some(targets) if !seen.contains(&name.as_str()) => {
                    seen.push(name);
                    let own = config.model_settings.get(name).copied().unwrap_or_default();
                    walk(targets, outer.or(own), config, seen, found);
                }
                Some(_) if !found.is_empty() => {}
                _ if found.iter().any(|(model, _)| model == name) => {}
                _ => found.push((name.clone(), outer)),
            }
        }
    }
    let mut found = Vec::new();
    walk(names, ModelSettings::default(), config, &mut Vec::new(), &mut found);
    found
}
