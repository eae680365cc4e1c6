//! Putting a model's value into a request. It arrives as that same text, or is refused.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderValue;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) fn escaped(value: &str) -> String {
    utf8_percent_encode(value, RESERVED).to_string()
}

/// No escaping keeps a segment of dots from being read as a step up, and many servers decode a slash before they route.
pub(crate) fn in_path(name: &str, value: &str) -> Result<String, String> {
    if matches!(value, "" | "." | "..") || value.contains(['/', '\\']) {
        return Err(format!("`{name}` needs a value other than `.` and `..`, with no slash"));
    }
    Ok(escaped(value))
}

/// Servers trim a header, and differ on what is not ASCII.
pub(crate) fn in_header(name: &str, value: &str) -> Result<HeaderValue, String> {
    let is_plain = value.trim() == value && value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    HeaderValue::try_from(value).ok().filter(|_| is_plain).ok_or_else(|| format!("`{name}` cannot be sent as a header"))
}
