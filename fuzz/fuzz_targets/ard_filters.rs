//! `AND` only narrows, a quoted value stays one value, and a search's paths keep what has their values.
#![no_main]

#[path = "../../crates/server/src/ard/filter.rs"]
mod filter;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};

use crate::filter::{Paths, clauses, values};

/// Stands in for the server's.
mod entries {
    pub const REGISTRY_TYPE: &str = "application/ai-registry+json";
}

/// Likewise.
mod problem {
    pub type ApiResult<T> = Result<T, Problem>;
    pub struct Problem(pub String);

    impl Problem {
        pub fn invalid(message: String) -> Self {
            Self(message)
        }
    }
}

fn keeps(expression: &str, entry: &Value) -> Option<bool> {
    let parsed = clauses(expression).map_err(|problem| assert!(problem.0.len() < 500, "{}", problem.0)).ok()?;
    assert_eq!(parsed.is_empty(), expression.trim().is_empty());
    Some(parsed.iter().all(|clause| clause.keeps(entry)))
}

fuzz_target!(|text: &str| {
    let entry =
        json!({"identifier": "urn:air:a:b", "displayName": text, "type": "t", "updatedAt": "2020-01-01T00:00Z"});
    // An expression that ends at its operator takes the next word for its value.
    if let Some(kept) = keeps(text, &entry).filter(|_| text.trim_end().ends_with(char::is_alphanumeric)) {
        assert_eq!(keeps(&format!("{text} AND type = t"), &entry), Some(kept));
    }
    if let Some(kept) = keeps(text, &entry).filter(|_| !text.trim().is_empty()) {
        assert_eq!(keeps(&format!("publisherId = 'a' and {text}"), &entry), Some(kept));
        assert_ne!(keeps(&format!("{text} AND type = other"), &entry), Some(true));
    }
    if !text.contains('\'') {
        assert_eq!(keeps(&format!("displayName = '{text}'"), &entry), Some(true));
        assert_eq!(keeps(&format!("displayName = '{text}!'"), &entry), Some(false));
    }

    let Some((path, Ok(entry))) = text.split_once(' ').map(|(path, json)| (path, serde_json::from_str(json))) else {
        return;
    };
    let filter = |wanted: Value| serde_json::from_value::<Paths>(json!({path: wanted})).unwrap().keeps(&entry);
    assert!(values(&entry, path).iter().all(|value| filter(json!(value))));
    assert!(!filter(json!([])) && !filter(json!(text)));
});
