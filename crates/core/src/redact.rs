//! Taking secrets out of what another program said.

use std::cmp::Reverse;

use crate::text::REDACTED;

/// A shorter secret is a placeholder such as `x`, and is hidden only where it stands as a word.
pub const SHORTEST_REAL_SECRET: usize = 8;

/// `text` without any of `secrets`, whether one stands as it is or as JSON and URLs escape it.
pub fn redact(text: &str, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut spellings: Vec<String> = secrets.into_iter().flat_map(|secret| spellings(secret.as_ref())).collect();
    spellings.retain(|spelling| !spelling.is_empty());
    // One may hold another, and replacing the shorter first would leave the rest of the longer.
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    spellings.dedup();
    let mut text = text.to_owned();
    for spelling in &spellings {
        text = replace(&text, spelling);
    }
    text
}

fn spellings(secret: &str) -> [String; 4] {
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let in_url = secret.replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
    [secret.to_owned(), in_json.replace('/', "\\/"), in_json, in_url]
}

fn replace(text: &str, secret: &str) -> String {
    let mut redacted = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let in_a_word =
            text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= SHORTEST_REAL_SECRET || !in_a_word {
            redacted.extend([&text[copied..start], REDACTED]);
            copied = end;
        }
    }
    redacted + &text[copied..]
}
