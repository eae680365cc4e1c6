//! What to change in a request, from the words in which a provider has refused it.

use workforce_roster::Format;

use crate::providers::remote::Call;
use crate::providers::remote::quirks::Quirk;

/// What to change after a refusal.
pub(super) enum Remedy {
    Quirk(Quirk),
    /// The reasoning in this one conversation is no longer valid.
    DropReasoning,
}

/// A change to `call` that has not been tried, and that answers the provider's lower-case `objection`.
pub(super) fn remedy(call: &Call<'_>, objection: &str) -> Option<Remedy> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| objection.contains(phrase));
    let format = call.endpoint.format;
    let is_chat = format == Format::OpenAi;
    let untried = |(applies, quirk): (bool, Quirk)| (applies && !call.has(quirk)).then_some(Remedy::Quirk(quirk));

    let sends_reasoning = call.sends_provider_data();
    let names_added_field = says(&["messages"]) && says(&["reasoning", "extra_content", "unsupported", "extra inputs"]);
    let of_history = [
        (says(&["must be passed back", "reasoning_content is missing", "expected `thinking`"]), Quirk::NeedsReasoning),
        (format == Format::Responses && says(&["encrypted content is not supported"]), Quirk::NoEncryptedReasoning),
        (is_chat && says(&["with a length of 9"]), Quirk::ShortCallIds),
        (is_chat && sends_reasoning && names_added_field && !says(&["signature"]), Quirk::NoAddedFields),
    ];
    if let Some(remedy) = of_history.into_iter().find_map(untried) {
        return Some(remedy);
    }
    if sends_reasoning
        && says(&["signature", "encrypted", "thinking` block", "thinking block", "'reasoning'", "item with id"])
    {
        return Some(Remedy::DropReasoning);
    }

    let mut of_settings = vec![
        (is_chat && says(&["stream_options"]), Quirk::NoStreamOptions),
        (call.parallel_tool_calls().is_some() && says(&["parallel_tool"]), Quirk::NoParallelToolCalls),
    ];
    let settings = call.settings;
    if let Some(temperature) = settings.temperature {
        of_settings.push((says(&["temperature"]), Quirk::NoTemperature(temperature, settings.effort)));
    }
    if let Some(effort) = settings.effort {
        of_settings.push((says(&["between_tools", "think value"]), Quirk::OtherEffortForm(effort)));
        of_settings.push((says(&["effort", "think", "reasoning"]), Quirk::NoEffort(effort)));
    }
    if let Some(tokens) = settings.max_tokens {
        let names_limit = says(&["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"]);
        of_settings.push((is_chat && says(&["use 'max_completion_tokens'"]), Quirk::MaxCompletionTokens));
        of_settings.push((names_limit, Quirk::NoMaxTokens(tokens)));
    } else if let Some(limit) = stated_output_limit(objection) {
        of_settings.push((format == Format::Anthropic && call.output_limit().is_none(), Quirk::OutputLimit(limit)));
    }
    of_settings.into_iter().find_map(untried)
}

/// Reads "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens".
fn stated_output_limit(objection: &str) -> Option<u32> {
    let (before, _) = objection.split_once(", which is the maximum allowed")?;
    before.rsplit(' ').next()?.parse().ok()
}
