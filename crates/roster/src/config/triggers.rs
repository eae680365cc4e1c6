//! `[triggers]` and `[notify]`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{SECTION, by_name, required, variable_name};
use crate::Patterns;
use crate::keys::Keys;
use crate::reader::{Field, Reader, Strangers};

const TRIGGERS: Keys = Keys { settings: &["allow", "secrets"], ..SECTION };
const NOTIFY: Keys = Keys { settings: &["url_env", "secret_env", "on"], ..SECTION };
const KINDS: [NoticeKind; 3] = [NoticeKind::Waiting, NoticeKind::Failed, NoticeKind::Completed];

/// Which triggers are on. It needs trust.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(default)]
pub struct TriggerSettings {
    /// The workers whose triggers are on, with `*` patterns.
    #[schemars(with = "Vec<String>")]
    pub allow: Patterns,
    /// The variable that holds each webhook's secret, by `worker/name`.
    pub secrets: BTreeMap<String, String>,
}

/// Where to tell of top runs. It needs trust.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Notify {
    /// The variable that holds the address.
    pub url_env: String,
    /// The variable that holds the secret to sign with.
    pub secret_env: Option<String>,
    /// What to tell of. The default is `waiting` and `failed`.
    #[serde(default)]
    pub on: Vec<NoticeKind>,
}

/// What has happened to a top run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NoticeKind {
    /// It waits for a person.
    Waiting,
    /// It has failed.
    Failed,
    /// It has its answer.
    Completed,
}

impl NoticeKind {
    /// Its name in the settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Completed => "completed",
        }
    }
}

pub(super) fn triggers(reader: &mut Reader, field: Option<Field<'_>>) -> TriggerSettings {
    let table = reader.section(field, TRIGGERS);
    TriggerSettings {
        allow: reader.names(table.get("allow")).unwrap_or_default().into_iter().collect(),
        secrets: by_name(reader, table.get("secrets"), |reader, field| variable_name(reader, Some(field))),
    }
}

pub(super) fn notify(reader: &mut Reader, field: Field<'_>) -> Option<Notify> {
    let entries = reader.entries(Some(field));
    let table = reader.table(entries, NOTIFY, Strangers::Refuse, &[]);
    let url_env = required(reader, field, &table, "url_env");
    let url_env = variable_name(reader, url_env)?;
    let secret_env = variable_name(reader, table.get("secret_env"));
    let Some(on) = table.get("on") else {
        return Some(Notify { url_env, secret_env, on: vec![NoticeKind::Waiting, NoticeKind::Failed] });
    };
    let kind = |name: &String| KINDS.into_iter().find(|kind| kind.as_str() == name);
    let kinds: Option<Vec<_>> = reader.names(Some(on))?.iter().map(kind).collect();
    let on = kinds.or_else(|| reader.invalid(on, "a list of `waiting`, `failed` and `completed`", ""))?;
    Some(Notify { url_env, secret_env, on })
}
