//! libpq's parameters, from the URL or else from their variables.

use std::str::FromStr;

use sqlx::postgres::PgSslMode;
use workforce_core::store::{StoreResult, store_error};

use crate::DatabaseUrl;

const SSL_MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/// The variables that restrict libpq in a way that sqlx lacks, each with the values that restrict nothing.
const UNSUPPORTED: [(&str, &[&str]); 13] = [
    ("PGCHANNELBINDING", &["prefer", "disable"]),
    ("PGGSSENCMODE", &["prefer", "disable"]),
    ("PGREQUIREAUTH", &[]),
    ("PGREQUIREPEER", &[]),
    ("PGREQUIRESSL", &["0"]),
    ("PGSERVICE", &[]),
    ("PGSSLCERTMODE", &["allow"]),
    ("PGSSLCRL", &[]),
    ("PGSSLCRLDIR", &[]),
    ("PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
    ("PGSSLMINPROTOCOLVERSION", &["TLSv1.2", "TLSv1.1", "TLSv1"]),
    ("PGSSLNEGOTIATION", &["postgres"]),
    ("PGTARGETSESSIONATTRS", &["any", "read-write", "primary", "prefer-standby"]),
];

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Ignoring a restriction could send the password where libpq would not.
pub(super) fn refuse_unsupported() -> StoreResult<()> {
    for (name, harmless) in UNSUPPORTED {
        if let Some(value) = variable(name).filter(|value| !value.is_empty() && !harmless.contains(&value.as_str())) {
            return Err(store_error(format!("`{name}={value}` is not supported; unset it to connect without that")));
        }
    }
    Ok(())
}

/// A parameter that is set.
pub(super) struct Parameter {
    /// The keyword or the variable, whichever set it.
    pub(super) name: String,
    pub(super) value: String,
}

impl Parameter {
    /// Only for a keyword whose variable is `PG` and the keyword in capitals.
    pub(super) fn find(url: &DatabaseUrl, keyword: &str) -> Option<Self> {
        let parameter = match url.url.query_pairs().filter(|(name, _)| name == keyword).last() {
            Some((name, value)) => Self { name: name.into_owned(), value: value.into_owned() },
            None => {
                let name = format!("PG{}", keyword.to_uppercase());
                Self { value: variable(&name)?, name }
            }
        };
        // To libpq an empty value is no value, except that it is a misspelt mode.
        (!parameter.value.is_empty() || keyword == "sslmode").then_some(parameter)
    }

    pub(super) fn parse<T: FromStr>(url: &DatabaseUrl, keyword: &str, expected: &str) -> StoreResult<Option<T>> {
        let Some(Self { name, value }) = Self::find(url, keyword) else { return Ok(None) };
        value.parse().map(Some).map_err(|_| store_error(format!("`{name}` must be {expected}")))
    }

    pub(super) fn ssl_mode(&self) -> StoreResult<PgSslMode> {
        let Self { name, value } = self;
        // sqlx takes capitals too, and libpq does not.
        let mode = value.parse().ok().filter(|_| SSL_MODES.contains(&value.as_str()));
        mode.ok_or_else(|| store_error(format!("`{name}={value}` is none of {}", SSL_MODES.join(", "))))
    }
}
