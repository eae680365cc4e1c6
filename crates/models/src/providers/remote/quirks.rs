//! What a model refuses in a request. No provider lists that, so it is learnt from the refusal.

use std::collections::HashMap;

use parking_lot::Mutex;
use workforce_roster::{Effort, ModelSettings};

use super::Endpoint;

/// One way in which a model's requests must differ from its format's usual ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Quirk {
    /// It refuses this temperature at this effort. Some models take one only while they do not reason.
    NoTemperature(f64, Option<Effort>),
    NoEffort(Effort),
    NoMaxTokens(u32),
    /// It takes this effort in the format's other spelling.
    OtherEffortForm(Effort),
    /// It writes this many tokens at most, which is fewer than we ask for by default.
    OutputLimit(u32),
    /// It wants `max_completion_tokens` in place of `max_tokens`.
    MaxCompletionTokens,
    NoParallelToolCalls,
    NoStreamOptions,
    NoEncryptedReasoning,
    /// It refuses the fields that it adds to its own replies.
    NoAddedFields,
    /// It wants reasoning in every reply of the history.
    NeedsReasoning,
    /// The id of a call must be nine letters and digits.
    ShortCallIds,
}

/// The quirks that have been learnt, by a model's address and name.
#[derive(Default)]
pub(crate) struct Quirks(Mutex<HashMap<String, HashMap<String, Vec<Quirk>>>>);

impl Quirks {
    pub(super) fn of(&self, endpoint: &Endpoint) -> Vec<Quirk> {
        let known = self.0.lock();
        known.get(endpoint.url.as_str()).and_then(|models| models.get(&endpoint.model)).cloned().unwrap_or_default()
    }

    /// Keeps the `quirks` with which a call succeeded.
    pub(super) fn remember(&self, endpoint: &Endpoint, quirks: &[Quirk]) {
        let mut known = self.0.lock();
        let known = known.entry(endpoint.url.to_string()).or_default().entry(endpoint.model.clone()).or_default();
        for quirk in quirks {
            if !known.contains(quirk) {
                known.push(*quirk);
            }
        }
    }
}

/// `settings` without those that `quirks` rule out.
pub(super) fn allowed(mut settings: ModelSettings, quirks: &[Quirk]) -> ModelSettings {
    settings.effort.take_if(|effort| quirks.contains(&Quirk::NoEffort(*effort)));
    settings.max_tokens.take_if(|tokens| quirks.contains(&Quirk::NoMaxTokens(*tokens)));
    let effort = settings.effort;
    settings.temperature.take_if(|temperature| quirks.contains(&Quirk::NoTemperature(*temperature, effort)));
    settings
}
