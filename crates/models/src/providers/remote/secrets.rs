//! Makes what a server said fit to show.

use super::Endpoint;

const MAX_CHARACTERS: usize = 400;
/// A shorter key is a placeholder such as `x`, and is hidden only where it stands as a word.
const SHORTEST_REAL_SECRET: usize = 8;
const HIDDEN: &str = "[redacted]";

/// `text` as one short line, without the key, or the values of headers' variables and of the address's query.
pub(super) fn printable(text: &str, endpoint: &Endpoint) -> String {
    let decoded = endpoint.url.query_pairs().map(|(_, value)| value.into_owned());
    let pairs = endpoint.url.query().unwrap_or_default().split('&');
    let encoded = pairs.filter_map(|pair| Some(pair.split_once('=')?.1.to_owned()));
    let in_query = decoded.chain(encoded).filter(|value| value.len() >= SHORTEST_REAL_SECRET);
    // Hiding comes before shortening, which could leave half a key.
    let text = endpoint.secrets.iter().cloned().chain(in_query).fold(text.to_owned(), |text, secret| {
        spellings(&secret).iter().fold(text, |text, spelling| hide(&text, spelling))
    });
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.take(MAX_CHARACTERS).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(MAX_CHARACTERS) {
        line.replace_range(end.., "…");
    }
    line
}

/// A secret as it is, and as JSON and URLs escape it.
fn spellings(secret: &str) -> Vec<String> {
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let in_url = secret.replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
    let mut spellings = vec![secret.to_owned(), in_json.replace('/', "\\/"), in_json, in_url];
    spellings.sort();
    spellings.dedup();
    spellings
}

fn hide(text: &str, secret: &str) -> String {
    let mut hidden = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let in_a_word =
            text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= SHORTEST_REAL_SECRET || !in_a_word {
            hidden.extend([&text[copied..start], HIDDEN]);
            copied = end;
        }
    }
    hidden + &text[copied..]
}
