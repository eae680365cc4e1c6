//! Keeping what a server was given out of what is said about it.

use std::cmp::Reverse;

use url::Url;

/// A value from the environment is hidden from this length. A shorter one would match all over a sentence.
const SHORTEST_VARIABLE: usize = 4;
/// Text that is written in a file is more often a word such as `true`, so it must be longer.
const SHORTEST_LITERAL: usize = 8;
const HIDDEN: &str = "[hidden]";

/// Values to hide, longest first, each with what stands in for it.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(super) fn add_variable(&mut self, name: &str, value: &str) {
        self.add(value, SHORTEST_VARIABLE, &format!("${{{name}}}"));
    }

    /// Hides `text`, and its parts: the token after `Bearer`, the value after `--key=`, and those of an address.
    pub(super) fn add_literal(&mut self, text: &str) {
        self.add(text, SHORTEST_LITERAL, HIDDEN);
        text.split([' ', '=']).skip(1).for_each(|part| self.add(part, SHORTEST_LITERAL, HIDDEN));
        if let Ok(url) = Url::parse(text) {
            self.add_address(&url);
        }
    }

    /// Any argument may be a key, but an option's name or a path explains more failures than it gives away.
    pub(super) fn add_argument(&mut self, argument: &str) {
        let is_option_name = argument.starts_with('-') && !argument.contains(['=', ' ']);
        if !is_option_name && !argument.starts_with(['/', '.', '@']) {
            self.add_literal(argument);
        }
    }

    pub(super) fn add_address(&mut self, url: &Url) {
        self.add(url.password().unwrap_or_default(), SHORTEST_VARIABLE, HIDDEN);
        let parts = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
        parts.chain([url.username()]).for_each(|part| self.add(part, SHORTEST_LITERAL, HIDDEN));
        url.query_pairs().for_each(|(_, value)| self.add(&value, SHORTEST_LITERAL, HIDDEN));
    }

    fn add(&mut self, value: &str, shortest: usize, stand_in: &str) {
        // Line by line, since only some lines of a program's output are kept.
        for line in value.lines().map(str::trim).filter(|line| line.len() >= shortest) {
            self.0.push((line.to_owned(), stand_in.to_owned()));
        }
        self.0.sort_by_key(|(value, _)| Reverse(value.len()));
    }

    pub(super) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (value, stand_in)| text.replace(value, stand_in))
    }
}
