//! `[serve.auth]` and `[limits.user]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{SECTION, address, filled, required};
use crate::keys::Keys;
use crate::reader::{Field, Reader, Strangers};

const AUTH: Keys = Keys { settings: &["jwks"], restrictions: &["issuer", "audience", "approvers"], ..SECTION };
const APPROVERS: Keys = Keys { restrictions: &["claim", "value"], ..SECTION };
const LIMITS: Keys = Keys { restrictions: &["runs", "cost"], ..SECTION };

/// Sign-in by JWT. It needs trust.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AuthSettings {
    /// The `iss` of the tokens, exactly.
    pub issuer: String,
    /// What their `aud` must hold.
    pub audience: String,
    /// The address of the issuer's keys, or a file in the project. By default, the issuer's discovery document says.
    pub jwks: Option<String>,
    /// The claim that makes a token an approver's, and not a user's.
    pub approvers: Option<Claim>,
}

/// A claim of a token, and a value that it must be or hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Claim {
    /// Its name, or a path with dots such as `realm_access.roles`.
    pub claim: String,
    /// The value.
    pub value: String,
}

/// Ceilings on each user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserLimits {
    /// Top runs at once. One that waits does not count.
    pub runs: Option<u32>,
    /// Money in one day, from midnight UTC.
    pub cost: Option<f64>,
}

pub(super) fn auth(reader: &mut Reader, field: Option<Field<'_>>) -> Option<AuthSettings> {
    let field = field?;
    let entries = reader.entries(Some(field));
    let table = reader.table(entries, AUTH, Strangers::Refuse, &[]);
    let issuer = required(reader, field, &table, "issuer").and_then(|issuer| address(reader, issuer));
    let audience = required(reader, field, &table, "audience").and_then(|audience| filled(reader, audience));
    let approvers = table.get("approvers").and_then(|approvers| claim(reader, approvers));
    let jwks = reader.text(table.get("jwks"));
    Some(AuthSettings { issuer: issuer?, audience: audience?, jwks, approvers })
}

fn claim(reader: &mut Reader, field: Field<'_>) -> Option<Claim> {
    let table = reader.section(Some(field), APPROVERS);
    let claim = required(reader, field, &table, "claim").and_then(|claim| filled(reader, claim));
    let value = required(reader, field, &table, "value").and_then(|value| filled(reader, value));
    Some(Claim { claim: claim?, value: value? })
}

pub(super) fn limits(reader: &mut Reader, field: Option<Field<'_>>) -> UserLimits {
    let entries = reader.entries(field);
    let table = reader.table(entries, LIMITS, Strangers::Refuse, &[]);
    UserLimits { runs: reader.count(table.get("runs"), 1), cost: reader.amount(table.get("cost")) }
}
