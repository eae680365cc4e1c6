//! Keeping what a server was given out of what it returns, and out of what is said about it.

use std::cmp::Reverse;
use std::path::Path;

use url::Url;
use workforce_core::redact::redact;
use workforce_roster::names_secret;

/// A value from the environment is hidden from this length. A shorter one would match all over a sentence.
const SHORTEST_VARIABLE: usize = 4;
/// Text that is written in a file is more often a word such as `true`, so it must be longer.
const SHORTEST_LITERAL: usize = 8;
const HIDDEN: &str = "[hidden]";

/// Values to hide.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Whatever might be one, longest first, with what stands in for it in an error.
    suspected: Vec<(String, String)>,
    /// Those that are hidden in results too. A model works with a result, so ordinary settings must stay in it.
    likely: Vec<String>,
}

fn names_credential(name: &str) -> bool {
    names_secret(name) || name.eq_ignore_ascii_case("cookie")
}

/// Line by line, since only some lines of a program's output are kept.
fn lines_of(value: &str, shortest: usize) -> impl Iterator<Item = &str> {
    value.lines().map(str::trim).filter(move |line| line.len() >= shortest)
}

/// `text`, the token after `Bearer`, and the value after `--key=`.
fn parts_of(text: &str) -> impl Iterator<Item = &str> {
    [text].into_iter().chain(text.split([' ', '=']).skip(1))
}

impl Secrets {
    pub(crate) fn add_variable(&mut self, name: &str, value: &str) {
        self.suspect(value, SHORTEST_VARIABLE, &format!("${{{name}}}"));
        let is_path = Path::new(value).is_absolute() && Path::new(value).exists();
        if !is_path {
            self.add_likely(value, if names_credential(name) { SHORTEST_VARIABLE } else { SHORTEST_LITERAL });
        }
    }

    /// Hides the value of a variable or a header that the settings give.
    pub(crate) fn add_named(&mut self, name: &str, value: &str) {
        self.add_literal(value);
        if names_credential(name) {
            parts_of(value).for_each(|part| self.add_likely(part, SHORTEST_LITERAL));
        }
    }

    /// Any argument may be a key, but an option's name or a path explains more failures than it gives away.
    pub(crate) fn add_arguments(&mut self, arguments: &[String]) {
        let mut option = "";
        for argument in arguments {
            let is_option_name = argument.starts_with('-') && !argument.contains(['=', ' ']);
            if !is_option_name && !argument.starts_with(['/', '.', '@']) {
                self.add_named(option, argument);
                if let Some((name, value)) = argument.split_once(['=', ':']).filter(|(name, _)| names_credential(name))
                {
                    self.add_named(name, value);
                }
            }
            option = if is_option_name { argument } else { "" };
        }
    }

    fn add_literal(&mut self, text: &str) {
        parts_of(text).for_each(|part| self.suspect(part, SHORTEST_LITERAL, HIDDEN));
        if let Ok(url) = Url::parse(text) {
            self.add_address(&url);
        }
    }

    pub(crate) fn add_address(&mut self, url: &Url) {
        let password = url.password().unwrap_or_default();
        self.suspect(password, SHORTEST_VARIABLE, HIDDEN);
        // A password such as `postgres` is also an ordinary word of results.
        if password != url.username() {
            self.add_likely(password, SHORTEST_LITERAL);
        }
        let parts = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
        parts.chain([url.username()]).for_each(|part| self.suspect(part, SHORTEST_LITERAL, HIDDEN));
        for (name, value) in url.query_pairs() {
            self.suspect(&value, SHORTEST_LITERAL, HIDDEN);
            if names_credential(&name) {
                self.add_likely(&value, SHORTEST_LITERAL);
            }
        }
    }

    fn suspect(&mut self, value: &str, shortest: usize, stand_in: &str) {
        self.suspected.extend(lines_of(value, shortest).map(|line| (line.to_owned(), stand_in.to_owned())));
        self.suspected.sort_by_key(|(value, _)| Reverse(value.len()));
    }

    fn add_likely(&mut self, value: &str, shortest: usize) {
        self.likely.extend(lines_of(value, shortest).map(str::to_owned));
    }

    /// An error, without anything that might be a secret.
    pub(crate) fn hide(&self, text: &str) -> String {
        let text = self.suspected.iter().fold(text.to_owned(), |text, (value, stand_in)| text.replace(value, stand_in));
        self.hide_in_result(&text)
    }

    pub(crate) fn hide_in_result(&self, text: &str) -> String {
        redact(text, &self.likely)
    }
}
