//! The `{name}` placeholders in a declared tool's command, address and headers.

/// The placeholder of the run's user.
pub const USER: &str = "user";

/// One part of a template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// What the author wrote.
    Text(&'a str),
    /// The place of the value with this name.
    Value(&'a str),
}

/// Splits `template` at each `{name}` that `is_known`. Other braces are text, and so is `${NAME}`.
pub fn pieces(template: &str, is_known: impl Fn(&str) -> bool) -> Vec<Piece<'_>> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|next| next.is_alphanumeric() || "_-".contains(next));
    let mut pieces = Vec::new();
    let mut copied = 0;
    for (open, _) in template.match_indices('{').filter(|(open, _)| !template[..*open].ends_with('$')) {
        let name = template[open + 1..].split_once('}').map(|(name, _)| name);
        if let Some(name) = name.filter(|name| is_name(name) && is_known(name)) {
            pieces.extend([Piece::Text(&template[copied..open]), Piece::Value(name)]);
            copied = open + name.len() + 2;
        }
    }
    pieces.push(Piece::Text(&template[copied..]));
    pieces.retain(|piece| *piece != Piece::Text(""));
    pieces
}
