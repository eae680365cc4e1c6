//! The names of the built-in tools.

/// The built-in tools that change nothing.
pub(super) const READING_TOOLS: [&str; 3] = ["readFile", "listFiles", "searchFiles"];
/// The built-in tool that asks a person. It needs no trust, but is not granted by default.
pub(super) const ASK_USER: &str = "askUser";
/// The built-in tools that need trust.
pub(super) const ACTING_TOOLS: [&str; 8] =
    ["webFetch", "writeFile", "editFile", "shell", "hire", "fire", "remember", "forget"];

pub(super) fn built_in_tools() -> impl Iterator<Item = &'static str> + Clone {
    READING_TOOLS.into_iter().chain(ACTING_TOOLS).chain([ASK_USER])
}
