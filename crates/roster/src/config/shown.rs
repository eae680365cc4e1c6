//! Settings as a person is shown them: enough to judge what they do, and no secret.

use std::collections::{BTreeMap, BTreeSet};

use super::McpServer;
use super::variables::names_secret;
use crate::diagnostic::listed;

const HIDDEN: &str = "<hidden>";

/// The address without a user, a password, a query or a key in its path. The host ends where a URL parser ends it.
pub(super) fn address(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let rest = rest.split(['?', '#']).next().unwrap_or(rest).trim_start_matches(['/', '\\']);
    let (authority, path) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
    let path: Vec<_> = path.split('/').map(|part| if looks_like_key(part) { HIDDEN } else { part }).collect();
    format!("{scheme}{}{}", authority.rsplit('@').next().unwrap_or(authority), path.join("/"))
}

/// The host and the port of an address, which hold no secret.
pub fn host_of(whole: &str) -> String {
    let shown = address(whole);
    let rest = shown.split_once("://").map_or(shown.as_str(), |(_, rest)| rest);
    rest.split(['/', '\\']).next().unwrap_or_default().to_owned()
}

pub(crate) fn addresses(addresses: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    addresses.into_iter().map(|whole| address(whole.as_ref())).collect::<Vec<_>>().join(", ")
}

/// What starting or calling the server does, with the names of all that it is given.
pub fn mcp_server(server: &McpServer) -> String {
    let mut text = match (&server.command, &server.url) {
        (Some(command), _) => format!("runs `{}`", command_line(command, &server.args)),
        (_, Some(url)) => format!("calls {}", address(url)),
        _ => format!("uses the service `{}`", server.service.as_deref().unwrap_or_default()),
    };
    let folder = server.cwd.as_ref().map(|folder| folder.display().to_string());
    let texts = [&server.command, &server.url, &folder].into_iter().flatten();
    let texts = texts.chain(&server.args).chain(server.env.values()).chain(server.headers.values());
    text += &clause("in", folder.as_deref());
    text += &clause("setting", server.env.keys().map(String::as_str));
    text += &clause("with the headers", server.headers.keys().map(String::as_str));
    text + &variables_read(texts)
}

/// What a call of `tool` does.
pub(super) fn custom_tool(tool: &super::CustomTool) -> String {
    let action = match (tool.command.split_first(), &tool.url) {
        (Some((program, arguments)), _) => format!("runs `{}`", command_line(program, arguments)),
        (_, url) => format!("sends {} to {}", tool.method.as_deref().unwrap_or("GET"), addresses(url)),
    };
    let network = if tool.network { ", with the network" } else { "" };
    let approval = if tool.read_only { ", with no approval" } else { "" };
    let given = clause("giving it", tool.env.iter().map(String::as_str)) + &variables_read(tool.url.iter());
    format!("{action}{network}{approval}{given}{}", headers(&tool.headers))
}

/// The end of a sentence that names the headers and the variables in them, and none of their values.
pub(super) fn headers(headers: &BTreeMap<String, String>) -> String {
    clause("with the headers", headers.keys().map(String::as_str)) + &variables_read(headers.values())
}

fn variables_read<'a>(texts: impl Iterator<Item = &'a String>) -> String {
    let names = texts
        .flat_map(|text| text.split("${").skip(1))
        .filter_map(|rest| rest.strip_prefix("env:").unwrap_or(rest).split(['}', ':']).next());
    clause("reading from the environment", names.collect::<BTreeSet<_>>())
}

/// A comma, the phrase and the names, or nothing where there are no names.
fn clause<'a>(phrase: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names = listed(names);
    if names.is_empty() { names } else { format!(", {phrase} {names}") }
}

/// Only a plain word is ever hidden, so that a script cannot pass for a secret.
fn command_line(command: &str, arguments: &[String]) -> String {
    let mut words = vec![command.to_owned()];
    let mut secret_follows = false;
    for word in arguments.iter().flat_map(|argument| argument.split(' ')) {
        let assigned = word
            .split_once(['=', ':'])
            .filter(|(name, value)| is_plain(name) && is_plain(value) && (names_secret(name) || looks_like_key(value)));
        let is_bearer = word.to_ascii_lowercase().ends_with("bearer");
        words.push(match assigned {
            _ if is_bearer => word.to_owned(),
            Some((name, _)) => format!("{}{HIDDEN}", &word[..=name.len()]),
            None if looks_like_key(word) || (secret_follows && is_plain(word) && !word.starts_with('-')) => {
                HIDDEN.to_owned()
            }
            None if word.contains("://")
                && !word.contains(|next: char| next.is_whitespace() || ";|`(<>".contains(next)) =>
            {
                address_in_command(word)
            }
            None => word.to_owned(),
        });
        let is_label = (word.starts_with('-') && !word.contains('=')) || word.ends_with(':');
        secret_follows = is_bearer || (is_label && names_secret(word));
    }
    words.join(" ")
}

/// To a shell, what follows a `&` is another command, so only a parameter's value is hidden there.
fn address_in_command(word: &str) -> String {
    let piece = |piece: &str| match piece.split_once('=') {
        _ if piece.contains("://") => address(piece),
        Some((name, _)) if is_plain(name) => format!("{name}={HIDDEN}"),
        _ => piece.to_owned(),
    };
    word.split('&').map(piece).collect::<Vec<_>>().join("&")
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|next| next.is_ascii_alphanumeric() || "-_.+=".contains(next))
}

fn looks_like_key(word: &str) -> bool {
    let is_random = |run: &str| run.len() >= 20 && run.contains(|next: char| next.is_ascii_digit());
    is_plain(word) && !word.contains('=') && (word.starts_with("sk-") || word.split(['-', '_', '.']).any(is_random))
}
