//! Environment variables in the texts of `workforce.toml`.

/// `text` with each `${NAME}`, `${env:NAME}` and `${NAME:-default}` filled in. Any other use of `$` stays as it is.
///
/// # Errors
///
/// The name of a variable that has neither a value nor a default.
pub fn expand_variables(mut text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> Result<String, &str> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${")
        && let Some((inside, rest)) = after.split_once('}')
    {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, or)| (name, Some(or)));
        expanded += before;
        text = rest;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            expanded += "${";
            text = after;
        } else if let Some(value) = lookup(name).filter(|value| !value.is_empty() || default.is_none()) {
            expanded += &value;
        } else {
            expanded += default.ok_or(name)?;
        }
    }
    Ok(expanded + text)
}

/// Whether an option or a variable with this name is likely to hold a secret.
pub fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "passw", "auth", "credential"].iter().any(|part| name.contains(part))
}
