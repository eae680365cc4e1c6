//! Reads the sections that concern other programs.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use super::{
    ArdSettings, McpServer, NetworkSettings, NodeSettings, Protocol, Registry, Remote, ServeSettings, Transport,
};
use crate::config::fields::{OF_ARD, OF_MCP, OF_SERVE, SECTION, address, by_name, is_address, required, variable_name};
use crate::diagnostic::{did_you_mean, listed};
use crate::keys::Keys;
use crate::reader::{Field, Reader, Table};
use crate::syntax::Kind;
use crate::{Code, Severity};

const MCP: Keys = Keys {
    settings: &["command", "args", "env", "cwd", "url", "headers", "transport", "type", "service", "digest", "timeout"],
    restrictions: OF_MCP.0,
    ..SECTION
};
const REMOTE: Keys = Keys { settings: &["protocol", "url", "token_env", "description", "timeout"], ..SECTION };
const REGISTRY: Keys = Keys { settings: &["url", "token_env"], ..SECTION };
const ARD: Keys = Keys { settings: &["discover", "referrals", "spiffe_bundles"], restrictions: OF_ARD.0, ..SECTION };
const NETWORK: Keys = Keys { settings: &["allow", "resolve"], ..SECTION };
const SERVE: Keys = Keys {
    settings: &["public", "url", "domain", "name", "signing_key_env", "origins", "max_runs", "queue", "auth"],
    restrictions: OF_SERVE.0,
    ..SECTION
};
const NODES: Keys = Keys { settings: &["delegates", "timeout"], ..SECTION };

const TRANSPORTS: [(&str, Transport); 4] = [
    ("stdio", Transport::Stdio),
    ("http", Transport::Http),
    ("streamable-http", Transport::Http),
    ("sse", Transport::Sse),
];
const PROTOCOLS: [(&str, Protocol); 3] =
    [("a2a", Protocol::A2a), ("agentium", Protocol::Agentium), ("agentfield", Protocol::AgentField)];
const PUBLIC_ROUTES: [&str; 4] = ["cards", "ard", "a2a", "mcp"];

/// It leaves room for a tool's own name within the 64 characters that providers accept.
const MAX_SERVER_NAME: usize = 24;

pub(super) fn refuse(reader: &mut Reader, field: Field<'_>, message: String, help: &str) {
    reader.report(Severity::Error, Code::InvalidValue, &field.entry.key_span, message, help);
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A table under a name of the author's. Any other value is reported once, and not for each key that it lacks.
pub(super) fn named_section<'a>(reader: &mut Reader, field: Field<'a>, keys: Keys) -> Option<Table<'a>> {
    let table = reader.section(Some(field), keys);
    matches!(field.node().kind, Kind::Map(_)).then_some(table)
}

pub(super) fn mcp_server(reader: &mut Reader, field: Field<'_>) -> Option<McpServer> {
    let name = field.name;
    if name.len() > MAX_SERVER_NAME || !name.chars().all(is_name_character) || format!("_{name}_").contains("__") {
        let help =
            format!("use 1 to {MAX_SERVER_NAME} letters, digits, `-` and `_`, with no `__` and no `_` at an end");
        refuse(reader, field, format!("`{name}` cannot name an MCP server"), &help);
    }
    let table = named_section(reader, field, MCP)?;
    if let (Some(_), Some(second)) = (table.get("transport"), table.get("type")) {
        refuse(reader, second, "`type` is another name for `transport`".to_owned(), "keep one of them");
    }
    let transport = table.get("transport").or(table.get("type"));
    let server = McpServer {
        command: filled(reader, table.get("command")),
        args: arguments(reader, table.get("args")).unwrap_or_default(),
        env: by_name(reader, table.get("env"), verbatim),
        cwd: path(reader, table.get("cwd")),
        url: table.get("url").and_then(|url| address_with_variables(reader, url)),
        headers: by_name(reader, table.get("headers"), verbatim),
        transport: reader.choice(transport, &TRANSPORTS),
        service: filled(reader, table.get("service")),
        digest: reader.text(table.get("digest")),
        timeout: reader.seconds(table.get("timeout")),
        approve: reader.names(table.get("approve")).unwrap_or_default(),
    };
    if ["command", "url", "service"].iter().filter_map(|key| table.get(key)).count() != 1 {
        refuse(reader, field, format!("`{name}` must have exactly one of `command`, `url` and `service`"), "");
        return None;
    }
    for (key, owner) in [("args", "command"), ("headers", "url"), ("digest", "service")] {
        if let Some(stray) = table.get(key).filter(|_| table.get(owner).is_none()) {
            refuse(reader, stray, format!("`{key}` needs `{owner}`"), "");
        }
    }
    match (transport, server.transport) {
        (Some(field), Some(Transport::Stdio)) if server.url.is_some() => {
            reader.invalid(field, "`http` or `sse` for a `url`", "")
        }
        (Some(field), Some(Transport::Http | Transport::Sse)) if server.command.is_some() => {
            reader.invalid(field, "`stdio` for a `command`", "")
        }
        _ => Some(server),
    }
}

fn filled(reader: &mut Reader, field: Option<Field<'_>>) -> Option<String> {
    let text = field?.node().string().map(str::trim).filter(|text| !text.is_empty());
    text.map(str::to_owned).or_else(|| reader.invalid(field?, "one piece of text, which is not empty", ""))
}

pub(super) fn verbatim(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    field.node().scalar().map(str::to_owned).or_else(|| reader.invalid(field, "one piece of text", ""))
}

pub(super) fn path(reader: &mut Reader, field: Option<Field<'_>>) -> Option<PathBuf> {
    filled(reader, field).map(|path| path.replace('\\', "/").into())
}

/// Each item as it is written: a comma or a space belongs to its argument.
pub(super) fn arguments(reader: &mut Reader, field: Option<Field<'_>>) -> Option<Vec<String>> {
    let items = match &field?.node().kind {
        Kind::List(items) => items.iter().map(|item| item.scalar().map(str::to_owned)).collect(),
        _ => None,
    };
    items.or_else(|| reader.invalid(field?, "a list of texts", "write one item for each argument: `[\"-y\", \"x\"]`"))
}

pub(super) fn address_with_variables(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let variable = field.node().scalar().map(str::trim).filter(|text| text.starts_with("${"));
    variable.map(str::to_owned).or_else(|| address(reader, field))
}

/// A list in which each item passes `is_valid`.
fn checked_list(
    reader: &mut Reader,
    field: Option<Field<'_>>,
    expected: &str,
    is_valid: impl Fn(&str) -> bool,
) -> Option<Vec<String>> {
    let items = reader.list(field)?;
    if items.iter().all(|item| is_valid(item)) { Some(items) } else { reader.invalid(field?, expected, "") }
}

pub(super) fn remote(reader: &mut Reader, field: Field<'_>) -> Option<Remote> {
    let name = field.name;
    let is_reserved = ["org", "hired"].iter().any(|reserved| reserved.eq_ignore_ascii_case(name));
    if name.is_empty() || is_reserved || !name.chars().all(|next| next.is_alphanumeric() || is_name_character(next)) {
        let help = "use letters, digits, `-` and `_`, with no dot; `org` and `hired` are taken";
        refuse(reader, field, format!("`{name}` cannot name a remote"), help);
    }
    let table = named_section(reader, field, REMOTE)?;
    let addresses = required(reader, field, &table, "url")?;
    let url = match &addresses.node().kind {
        Kind::List(items) if items.is_empty() => reader.invalid(addresses, "at least one address", ""),
        Kind::List(_) => {
            checked_list(reader, Some(addresses), "a list of `http://` or `https://` addresses", is_address)
        }
        _ => address(reader, addresses).map(|address| vec![address]),
    };
    Some(Remote {
        protocol: reader.choice(table.get("protocol"), &PROTOCOLS).unwrap_or_default(),
        token_env: variable_name(reader, table.get("token_env")),
        description: reader.text(table.get("description")),
        timeout: reader.seconds(table.get("timeout")),
        url: url?,
    })
}

pub(super) fn registry(reader: &mut Reader, field: Field<'_>) -> Option<Registry> {
    let table = named_section(reader, field, REGISTRY)?;
    let url = required(reader, field, &table, "url")?;
    Some(Registry { token_env: variable_name(reader, table.get("token_env")), url: address(reader, url)? })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_whitespace)
}

pub(super) fn ard(reader: &mut Reader, field: Option<Field<'_>>) -> ArdSettings {
    let table = reader.section(field, ARD);
    let referrals = checked_list(reader, table.get("referrals"), "a list of addresses or host names", is_word);
    ArdSettings {
        discover: reader.flag(table.get("discover")).unwrap_or_default(),
        referrals: referrals.unwrap_or_default(),
        hops: reader.count(table.get("hops"), 0),
        publishers: reader.names(table.get("publishers")),
        attestations: reader.names(table.get("attestations")).unwrap_or_default(),
        spiffe_bundles: by_domain(reader, table.get("spiffe_bundles"), |reader, field| path(reader, Some(field))),
    }
}

fn by_domain<T>(
    reader: &mut Reader,
    field: Option<Field<'_>>,
    read: impl Fn(&mut Reader, Field<'_>) -> Option<T>,
) -> BTreeMap<String, T> {
    by_name(reader, field, |reader, field| match field.node().kind {
        Kind::Map(_) => reader.invalid(field, "one piece of text", "a domain goes in quotes: `\"example.com\" = ...`"),
        _ => read(reader, field),
    })
}

fn origin(reader: &mut Reader, field: Field<'_>) -> Option<String> {
    let address = address(reader, field)?;
    let is_bare =
        address.split_once("://").is_some_and(|(_, rest)| !rest.trim_end_matches('/').contains(['/', '@', '?', '#']));
    if is_bare { Some(address) } else { reader.invalid(field, "an origin, with no path", "write `http://host:port`") }
}

pub(super) fn network(reader: &mut Reader, field: Option<Field<'_>>) -> NetworkSettings {
    let table = reader.section(field, NETWORK);
    let is_exception = |text: &str| match text.split_once('/') {
        Some((start, bits)) => match (start.parse::<IpAddr>(), bits.parse::<u8>()) {
            (Ok(start), Ok(bits)) => bits <= if start.is_ipv4() { 32 } else { 128 },
            _ => false,
        },
        None => is_word(text) && !text.contains(['@', '*', '?', '#']),
    };
    let allow =
        checked_list(reader, table.get("allow"), "a list of hosts, `host:port` pairs and CIDR ranges", is_exception);
    NetworkSettings { allow: allow.unwrap_or_default(), resolve: by_domain(reader, table.get("resolve"), origin) }
}

pub(super) fn serve(reader: &mut Reader, field: Option<Field<'_>>) -> ServeSettings {
    let table = reader.section(field, SERVE);
    let public = reader.names(table.get("public")).unwrap_or_default();
    if let Some((field, unknown)) =
        table.get("public").zip(public.iter().find(|name| !PUBLIC_ROUTES.contains(&name.as_str())))
    {
        let help = did_you_mean(unknown, PUBLIC_ROUTES).unwrap_or_default();
        reader.invalid::<()>(field, &format!("a list with any of {}", listed(PUBLIC_ROUTES)), help);
    }
    let domain = reader.text(table.get("domain"));
    let is_domain = |text: &String| text.split('.').all(|label| is_word(label) && label.chars().all(is_name_character));
    if let Some(field) = table.get("domain").filter(|_| !domain.iter().all(is_domain)) {
        reader.invalid::<()>(field, "a domain, such as `example.com`", "");
    }
    let origins =
        checked_list(reader, table.get("origins"), "a list of origins, such as `https://example.com`", |text| {
            is_word(text) && text.contains("://")
        });
    ServeSettings {
        publish: reader.names(table.get("publish")),
        public,
        url: table.get("url").and_then(|url| address(reader, url)),
        domain,
        name: reader.text(table.get("name")),
        signing_key_env: variable_name(reader, table.get("signing_key_env")),
        origins: origins.unwrap_or_default(),
        max_runs: reader.count(table.get("max_runs"), 1),
        queue: reader.count(table.get("queue"), 0),
        auth: super::users::auth(reader, table.get("auth")),
    }
}

pub(super) fn nodes(reader: &mut Reader, field: Option<Field<'_>>) -> NodeSettings {
    let table = reader.section(field, NODES);
    NodeSettings {
        delegates: reader.names(table.get("delegates")).unwrap_or_default(),
        timeout: reader.seconds(table.get("timeout")),
    }
}
