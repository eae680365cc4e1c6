//! Tool calls that a model wrote into its text, since its server did not take them out.
//!
//! Each family of models has its own markup. They come down to a few shapes: JSON with a name and arguments, a name
//! followed by JSON, or a name followed by tagged parameters.

use serde_json::{Map, Value};

use crate::model::ToolCall;

/// How a call starts in the markup of Hermes and Qwen, Llama, Mistral, Claude, DeepSeek, Kimi, gpt-oss, Granite, Phi
/// and Gemma. Small models also use the tag that their tools were listed in.
pub(super) const MARKUP_OPENERS: [&str; 17] = [
    "<tools>\n{",
    "<tools>{",
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<function_calls>",
    "<function=",
    "<invoke name=",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "<｜tool▁call",
    "<|tool_call",
    "<|tool_call_begin|>",
    "<|start|>assistant<|channel|>commentary",
    "<|channel|>commentary",
    "```tool_call",
    "```tool_code",
];
/// The keys that hold a call's name, and those that hold its arguments.
const NAME_KEYS: [&str; 4] = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "parameters", "args", "input", "tool_input"];
/// Each place that might start bare JSON costs a parse, so only this many are tried.
const MAX_JSON_STARTS: usize = 64;

/// What a reply's text holds.
#[derive(Debug, PartialEq)]
pub(super) enum TextCalls {
    /// Words alone.
    None,
    /// Whole calls of offered tools, from the byte `start` on.
    Whole { start: usize, calls: Vec<ToolCall> },
    /// An attempt at a call that is broken, or that names no offered tool.
    Unreadable,
}

/// The calls in `text`, from a model that was `offered` the tools of these names.
pub(super) fn find(text: &str, offered: &[&str]) -> TextCalls {
    let (start, calls) = if let Some(start) = markup_start(text) {
        (start, in_markup(&text[start..], offered))
    } else if offered.is_empty() {
        return TextCalls::None;
    } else if let Some(found) = bare_json(text, offered).or_else(|| bare_function(text, offered)) {
        found
    } else {
        return TextCalls::None;
    };
    let is_whole = |call: &ToolCall| call.malformed.is_none() && offered.contains(&call.name.as_str());
    match calls {
        Some(calls) if !calls.is_empty() && calls.iter().all(is_whole) => TextCalls::Whole { start, calls },
        _ => TextCalls::Unreadable,
    }
}

/// Where the first call in a model's own markup starts. Markup inside a Markdown code span or block is quoted, as by a
/// worker that explains it, unless that block is the whole reply.
fn markup_start(text: &str) -> Option<usize> {
    let start = MARKUP_OPENERS.iter().filter_map(|opener| text.find(opener)).min()?;
    let before = &text[..start];
    let is_in_code = before.matches('`').count() % 2 == 1;
    if !is_in_code {
        return Some(start);
    }
    let opens_reply =
        before.trim().strip_prefix("```").is_some_and(|language| language.chars().all(char::is_alphabetic));
    (opens_reply && text.trim_end().ends_with("```")).then_some(0)
}

fn in_markup(markup: &str, offered: &[&str]) -> Option<Vec<ToolCall>> {
    let first_tag = ["<parameter", "<arg_key>"].iter().filter_map(|tag| markup.find(tag)).min();
    let first_json = markup.find('{');
    if first_tag.is_some_and(|tag| first_json.is_none_or(|json| tag < json)) {
        return with_tagged_parameters(markup, offered);
    }
    let has_parenthesis_first = markup.find('(').is_some_and(|open| first_json.is_none_or(|json| open < json));
    if has_parenthesis_first {
        return as_function(markup, offered).map(|(call, _)| vec![call]);
    }
    let mut calls = Vec::new();
    let mut rest = markup;
    while let Some(open) = rest.find('{') {
        let lead_in = &rest[..open];
        // What follows the last call in plain words is no part of it, such as a result that the model made up.
        if !calls.is_empty() && !leads_to_another_call(lead_in) {
            break;
        }
        let (json, after) = leading_json(&rest[open..])?;
        let found = match last_tool_named(lead_in, offered) {
            Some(name) => vec![ToolCall::new("", name, json)],
            None => as_calls(&json)?,
        };
        // A model whose server does not stop it at the end of a call may write the same call again.
        if !calls.ends_with(&found) {
            calls.extend(found);
        }
        rest = after;
    }
    Some(calls)
}

fn leads_to_another_call(lead_in: &str) -> bool {
    matches!(lead_in.trim(), "" | "," | ";")
        || MARKUP_OPENERS.iter().any(|opener| lead_in.contains(opener.trim_end_matches('{')))
}

/// The JSON value at the start of `text`, and what follows it.
fn leading_json(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

fn last_tool_named<'a>(text: &str, offered: &[&'a str]) -> Option<&'a str> {
    let words = text.rsplit(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '_' | '-')));
    words.into_iter().find_map(|word| offered.iter().copied().find(|tool| *tool == word))
}

/// The calls that `json` spells out: one, a list, or a list under `tool_calls`.
fn as_calls(json: &Value) -> Option<Vec<ToolCall>> {
    if let Some(items) = json.as_array().or_else(|| json["tool_calls"].as_array()) {
        return items.iter().map(as_call).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty());
    }
    as_call(json).map(|call| vec![call])
}

fn as_call(json: &Value) -> Option<ToolCall> {
    let call = Some(&json["function"]).filter(|inner| inner.is_object()).unwrap_or(json);
    // A tool's definition has a name and parameters too.
    if call.get("description").is_some() {
        return None;
    }
    let name = NAME_KEYS.iter().find_map(|key| call[key].as_str())?;
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| call.get(key))?;
    Some(ToolCall::new("", name.trim_start_matches("functions."), arguments.clone()))
}

/// Reads `<function=NAME><parameter=KEY>VALUE</parameter>`, `<invoke name="NAME"><parameter name="KEY">VALUE</parameter>`
/// and `NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`. Each value is text, for the tool's schema to read.
fn with_tagged_parameters(markup: &str, offered: &[&str]) -> Option<Vec<ToolCall>> {
    let closer = ["</function>", "</invoke>", "</tool_call>"].into_iter().find(|closer| markup.contains(closer))?;
    let (whole, tail) = markup.rsplit_once(closer)?;
    if tail.contains("<parameter") || tail.contains("<arg_key>") {
        return None;
    }
    let read_call = |block: &str| {
        let (opener, value_closer) =
            if block.contains("<arg_key>") { ("<arg_key>", "</arg_value>") } else { ("<parameter", "</parameter>") };
        let mut parts = block.split(opener);
        let name = last_tool_named(parts.next()?, offered)?;
        let mut arguments = Map::new();
        for part in parts {
            let (key, value) = part.split_once("</arg_key>").or_else(|| part.split_once('>'))?;
            let key = key.trim().trim_start_matches("name=").trim_matches(['=', '"']);
            let value = value.split_once(value_closer)?.0;
            let value = value.split_once("<arg_value>").map_or(value, |(_, value)| value);
            // The markup puts a value on lines of its own.
            let value = value.strip_prefix('\n').and_then(|value| value.strip_suffix('\n')).unwrap_or(value);
            arguments.insert(key.to_owned(), value.into());
        }
        Some(ToolCall::new("", name, arguments.into()))
    };
    whole.split(closer).map(read_call).collect()
}

/// Calls as bare JSON, in a code block or not. They count only at the end of a reply, since JSON that is followed by
/// more words is being talked about. A call that opens the reply on a line of its own counts too: what follows it is a
/// result that the model made up.
fn bare_json(text: &str, offered: &[&str]) -> Option<(usize, Option<Vec<ToolCall>>)> {
    let mut from = 0;
    for _ in 0..MAX_JSON_STARTS {
        let open = from + text[from..].find(['{', '['])?;
        let before = text[..open].trim_end();
        let start = before.strip_suffix("```json").or_else(|| before.strip_suffix("```")).map_or(open, str::len);
        let Some((json, mut rest)) = leading_json(&text[open..]) else {
            if starts_like_call(&text[open..], offered) {
                return Some((start, None));
            }
            from = open + 1;
            continue;
        };
        let Some(mut calls) = as_calls(&json) else {
            from = text.len() - rest.len();
            continue;
        };
        while let Some((next, after)) = leading_json(rest.trim_start_matches([',', ';'])) {
            calls.extend(as_calls(&next)?);
            rest = after;
        }
        let starts_new_line = rest.trim_start_matches([' ', '\r']).starts_with('\n');
        let rest = rest.trim().trim_start_matches("</tool_call>").trim();
        let is_alone = text[..start].trim().is_empty();
        let names_a_tool = calls.iter().any(|call| offered.contains(&call.name.as_str()));
        let ends_reply = matches!(rest, "" | "```") && (is_alone || names_a_tool);
        let opens_reply = before.is_empty() && names_a_tool && starts_new_line;
        return (ends_reply || opens_reply).then_some((start, Some(calls)));
    }
    None
}

/// Whether broken JSON had begun to call one of the `offered` tools.
fn starts_like_call(text: &str, offered: &[&str]) -> bool {
    let opening: String = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '"' | '\'')).take(100).collect();
    let name = opening.trim_start_matches('[').strip_prefix("{name:").and_then(|rest| rest.split(',').next());
    name.is_some_and(|name| offered.contains(&name))
}

/// A reply that is nothing but `tool(key="value")`, as Llama and Gemma write a call.
fn bare_function(text: &str, offered: &[&str]) -> Option<(usize, Option<Vec<ToolCall>>)> {
    let inner = text.trim().trim_matches(['[', ']', '`']);
    let (name, _) = inner.split_once('(')?;
    if !offered.contains(&name) || !inner.ends_with(')') {
        return None;
    }
    let call = as_function(inner, offered).filter(|(_, rest)| rest.is_empty());
    Some((0, call.map(|(call, _)| vec![call])))
}

/// Reads `tool(key=JSON, ...)`, and gives what follows it too.
fn as_function<'a>(text: &'a str, offered: &[&str]) -> Option<(ToolCall, &'a str)> {
    let open = offered.iter().filter_map(|tool| Some(text.find(&format!("{tool}("))? + tool.len())).min()?;
    let name = last_tool_named(&text[..open], offered)?;
    let mut arguments = Map::new();
    let mut rest = &text[open + 1..];
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if let Some(after) = rest.strip_prefix(')') {
            return Some((ToolCall::new("", name, arguments.into()), after));
        }
        let (key, value) = rest.split_once('=')?;
        // A number or a word ends at the next delimiter, which a JSON parser would take for a fault.
        let value = value.trim_start();
        let end = if value.starts_with(['"', '[', '{']) { value.len() } else { value.find([',', ')'])? };
        let (json, after) = leading_json(&value[..end])?;
        arguments.insert(key.trim().to_owned(), json);
        rest = &value[end - after.len()..];
    }
}
