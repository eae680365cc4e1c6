//! Passing a reply's text on as it comes, less what may turn out to be reasoning or a tool call.

use super::text_calls::MARKUP_OPENERS;
use super::{THINK_CLOSE, THINK_OPEN};

/// How a call that is written as bare JSON starts, in a code block or not.
const JSON_OPENERS: [&str; 6] = ["{\"name\"", "[{\"name\"", "{\"tool", "{\"function\"", "{\n", "```json"];

/// Decides how much of a reply can be shown before the reply is whole.
#[derive(Debug, Default)]
pub struct StreamFilter {
    /// Text that has come, and has been neither shown nor dropped.
    pending: String,
    shown: String,
    state: State,
}

#[derive(Debug, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Reasoning,
    Answer,
    /// Something that may be a call has begun, so the rest waits for the end.
    Holding,
}

impl StreamFilter {
    /// Takes the next piece, and gives what can be shown now, which may be nothing.
    pub fn push(&mut self, piece: &str) -> String {
        // Only the end of a long block can hold a new closing tag.
        let searched = self.pending.floor_char_boundary(self.pending.len().saturating_sub(THINK_CLOSE.len()));
        self.pending += piece;
        if self.state == State::Start {
            let start = self.pending.trim_start();
            if THINK_OPEN.starts_with(start) {
                return String::new();
            }
            self.state = if start.starts_with(THINK_OPEN) { State::Reasoning } else { State::Answer };
        }
        if self.state == State::Reasoning {
            let Some(close) = self.pending[searched..].find(THINK_CLOSE) else { return String::new() };
            self.pending.drain(..searched + close);
            let answer = self.pending[THINK_CLOSE.len()..].trim_start();
            if answer.is_empty() {
                self.pending.truncate(THINK_CLOSE.len());
                return String::new();
            }
            self.pending = answer.to_owned();
            self.state = State::Answer;
        }
        if self.state == State::Holding {
            return String::new();
        }
        let safe: String = self.pending.drain(..self.safe_length()).collect();
        if openers().any(|opener| self.pending.starts_with(opener)) {
            self.state = State::Holding;
        }
        self.shown += &safe;
        safe
    }

    /// How many pending bytes come before anything that is, or may grow into, the start of a call.
    fn safe_length(&self) -> usize {
        let may_open = |rest: &str| openers().any(|opener| rest.starts_with(opener) || opener.starts_with(rest));
        let starts = self.pending.match_indices(['<', '[', '{', '`']).map(|(at, _)| at);
        starts.into_iter().find(|&at| may_open(&self.pending[at..])).unwrap_or(self.pending.len())
    }

    /// What is left to show of the reply's final `text`.
    pub fn finish<'a>(&self, text: &'a str) -> &'a str {
        if self.state == State::Start && self.pending.is_empty() {
            return "";
        }
        text.strip_prefix(&self.shown).unwrap_or_default()
    }
}

fn openers() -> impl Iterator<Item = &'static str> {
    MARKUP_OPENERS.into_iter().chain(JSON_OPENERS)
}
