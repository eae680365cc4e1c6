//! Opting into a found service: a reference in `workforce.toml`, pinned to a digest.

use std::ops::Range;
use std::time::Duration;

use toml::de::{DeTable, DeValue};
use workforce_core::text::did_you_mean;
use workforce_roster::McpServer;

use super::providers::ask_all;
use super::{BuiltInSource, Places, Record};

const READING_TIME: Duration = Duration::from_secs(15);
const MAX_NAME_LENGTH: usize = 24;

/// `workforce.toml` with a service in it.
#[derive(Debug)]
pub struct Pinned {
    /// The whole new text.
    pub text: String,
    /// The server's name in it.
    pub name: String,
    /// The record that it is pinned to.
    pub record: Record,
}

/// The records of the service `id`, best first. There is at least one.
async fn records_of(id: &str, places: &Places) -> Result<Vec<Record>, String> {
    let (found, problems) = ask_all(&BuiltInSource::providers(places), READING_TIME).await;
    let (mut records, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|record| record.service == id);
    records.sort_by_key(|record| std::cmp::Reverse(record.confidence));
    if !records.is_empty() {
        return Ok(records);
    }
    let named =
        others.iter().find(|record| record.name == id).map(|record| format!("did you mean `{}`?", record.service));
    let hint = named.or_else(|| did_you_mean(id, others.iter().map(Record::service_id)));
    let hint =
        hint.unwrap_or_else(|| "`workforce services` lists them, and `workforce services use ID` takes one".to_owned());
    let unread: String = problems.iter().map(|problem| format!(" ({problem})")).collect();
    Err(format!("no source has the service `{id}`{unread}; {hint}"))
}

/// What the server `name`, which refers to the service `id`, stands for.
pub async fn resolve(name: &str, id: &str, settings: &McpServer, places: &Places) -> Result<McpServer, String> {
    let records = records_of(id, places).await?;
    let record = records.iter().find(|record| Some(&record.digest) == settings.digest.as_ref()).ok_or_else(|| {
        let state = if settings.digest.is_some() { "has changed since it was chosen" } else { "has no `digest`" };
        let origin = records.first().and_then(Record::origin).unwrap_or_default();
        format!(
            "the service `{id}` {state}; read it in {origin}, then run `workforce services use {id} --name {name}` \
             and `workforce trust`"
        )
    })?;
    record.server(settings)
}

/// Adds the service `id` to `config`, the text of a `workforce.toml`, or renews its digest. No other byte changes.
///
/// Of records that differ, the one that its source calls `name` is taken, or else the best.
pub async fn pin(config: &str, id: &str, name: Option<&str>, places: &Places) -> Result<Pinned, String> {
    let records = records_of(id, places).await?;
    let parsed = DeTable::parse(config).map_err(|error| {
        let line = error.span().and_then(|span| config.get(..span.start)).unwrap_or_default().matches('\n').count() + 1;
        format!("workforce.toml is not valid TOML at line {line}")
    })?;
    let servers = parsed.get_ref().get("mcp").and_then(|servers| servers.get_ref().as_table());
    let servers: Vec<(&str, &DeValue<'_>)> =
        servers.into_iter().flatten().map(|(name, server)| (name.get_ref().as_ref(), server.get_ref())).collect();
    let refers =
        |server: &DeValue<'_>| server.get("service").and_then(|service| service.get_ref().as_str()) == Some(id);

    let wanted = name.or_else(|| servers.iter().find(|(_, server)| refers(server)).map(|(name, _)| *name));
    let record = records
        .iter()
        .min_by_key(|record| (Some(server_name(&record.name).as_str()) != wanted, record.unresolved.is_some()));
    let record = record.ok_or("the service has no record")?.clone();
    record
        .server(&McpServer::default())
        .map_err(|why| format!("the service `{id}` cannot be used, because {why}; write it out under [mcp] instead"))?;
    let name = wanted.map_or_else(|| server_name(&record.name), str::to_owned);
    if name != server_name(&name) {
        return Err(format!("`{name}` cannot name an MCP server; try `{}`", server_name(&name)));
    }

    let newline = if config.contains("\r\n") { "\r\n" } else { "\n" };
    let digest = format!("\"{}\"", record.digest);
    let (span, insert): (Range<usize>, String) = match servers.iter().find(|(taken, _)| *taken == name) {
        Some((_, server)) if refers(server) => match (server.get("digest"), server.get("service")) {
            (Some(old), _) => (old.span(), digest),
            (None, service) => {
                let end = service.map_or(config.len(), |service| service.span().end);
                (end..end, format!("{newline}digest = {digest}"))
            }
        },
        Some(_) => return Err(format!("workforce.toml has another server named `{name}`; choose a name with --name")),
        None => {
            let gap = newline
                .repeat(usize::from(!config.is_empty()) + usize::from(!config.is_empty() && !config.ends_with('\n')));
            let section = format!("{gap}[mcp.{name}]{newline}service = \"{id}\"{newline}digest = {digest}{newline}");
            (config.len()..config.len(), section)
        }
    };
    let mut text = config.to_owned();
    text.replace_range(span, &insert);
    let written = text.parse::<toml::Table>().ok();
    if written.as_ref().and_then(|table| table.get("mcp")?.get(&name)?.get("digest")?.as_str()) != Some(&record.digest)
    {
        return Err(format!(
            "workforce.toml has its servers in a form that cannot be added to; give `{name}` the keys \
             `service = \"{id}\"` and `digest = \"{}\"`",
            record.digest
        ));
    }
    Ok(Pinned { text, name, record })
}

/// The nearest name that `[mcp.NAME]` takes.
fn server_name(wanted: &str) -> String {
    let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("_").chars().take(MAX_NAME_LENGTH).collect();
    Some(name.trim_end_matches('_')).filter(|name| !name.is_empty()).unwrap_or("server").to_owned()
}
