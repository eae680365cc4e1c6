//! The URL of a PostgreSQL database, which never shows its password.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;
use workforce_core::store::{StoreResult, store_error};

const DEFAULT_SCHEMA: &str = "workforce";
const DEFAULT_CONNECTIONS: u32 = 10;
/// PostgreSQL cuts longer names short.
const LONGEST_NAME: usize = 63;
/// Any other is refused, so that a misspelt `sslmode` does not turn verification off.
const PARAMETERS: [&str; 14] = [
    "application_name",
    "connect_timeout",
    "connections",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "port",
    "schema",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

/// A `postgres://` URL.
#[derive(Clone, PartialEq)]
pub struct DatabaseUrl {
    /// All of it but the password.
    pub(crate) url: Url,
    password: Option<String>,
    pub(crate) schema: String,
    pub(crate) connections: u32,
}

impl DatabaseUrl {
    pub(crate) fn parse(text: &str) -> StoreResult<Self> {
        let wrong = |why: &str| store_error(format!("the state's `postgres://` URL {why}"));
        let encode = "write `/`, `?`, `#` and `@` in a password as %2F, %3F, %23 and %40, or set PGPASSWORD";
        let mut url = Url::parse(text).map_err(|error| wrong(&format!("cannot be read: {error}; {encode}")))?;
        // Part of a password with a bare `/` would be taken for the host or the database, and be shown.
        if url[url::Position::BeforePath..].contains('@') || url.fragment().is_some() {
            return Err(wrong(&format!("has a stray `@` or `#`; {encode}")));
        }
        let mut password = url.password().map(|password| percent_decode_str(password).decode_utf8_lossy().into_owned());
        let _ = url.set_password(None);
        let mut schema = DEFAULT_SCHEMA.to_owned();
        let mut connections = DEFAULT_CONNECTIONS;
        let mut kept = Vec::new();
        for (pair, (name, value)) in url.query().unwrap_or_default().split_terminator('&').zip(url.query_pairs()) {
            match &*name {
                "password" => {
                    password = Some(value.into_owned());
                    continue;
                }
                "schema" if is_plain_name(&value) => schema = value.into_owned(),
                "schema" => return Err(wrong("needs a `schema` of 1 to 63 lower-case letters, digits and `_`")),
                "connections" => {
                    let count = value.parse().ok().filter(|count| *count > 0);
                    connections = count.ok_or_else(|| wrong("needs a number above 0 for `connections`"))?;
                }
                name if PARAMETERS.contains(&name) => {}
                _ => return Err(wrong(&format!("has a parameter that is none of {}", PARAMETERS.join(", ")))),
            }
            kept.push(pair.to_owned());
        }
        url.set_query(Some(kept.join("&")).filter(|query| !query.is_empty()).as_deref());
        Ok(Self { url, password, schema, connections })
    }

    pub(crate) fn password(&self) -> Option<&str> {
        self.password.as_deref()
    }
}

fn is_plain_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
