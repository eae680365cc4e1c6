//! Reading another party's JSON, and quoting its words.

/// The items of `value` if it is a list, and otherwise none.
pub(crate) fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of `value` if it is a string, and otherwise none.
pub(crate) fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Another party's words, short enough to quote in an error.
pub(crate) fn quote(words: &str) -> String {
    format!("`{}`", workforce_core::text::one_line(words, 160))
}
