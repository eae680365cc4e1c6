//! Refusing a write whose file has changed since the run read it, or since the call was put to a person.

use std::collections::VecDeque;
use std::io;

use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use workforce_core::tool::ToolContext;
use workforce_roster::digest;

use super::access::Place;

/// How many writes are remembered. Only those of calls that run side by side matter.
const REMEMBERED_WRITES: usize = 1024;

static WRITES: Mutex<VecDeque<Write>> = Mutex::new(VecDeque::new());

/// A write that may not be in its run's journal yet.
struct Write {
    run: String,
    file: String,
    before: String,
    after: String,
}

pub(super) fn version_of_text(text: &str) -> String {
    digest(&json!(text))
}

/// The version of the file at `place`, which was just read with the outcome `text`.
pub(super) fn version_of(place: &Place, text: &io::Result<String>) -> String {
    match (text, place.dir.metadata(&place.path)) {
        (Ok(text), _) => version_of_text(text),
        (Err(_), Ok(file)) => digest(&json!([file.len(), format!("{:?}", file.modified().ok())])),
        (Err(_), Err(_)) => "absent".to_owned(),
    }
}

/// The turn to write. Calls in parallel often edit one file, and each must see the other's change.
pub(super) struct Writer<'a> {
    writes: MutexGuard<'static, VecDeque<Write>>,
    context: &'a ToolContext,
    file: String,
}

impl<'a> Writer<'a> {
    pub(super) fn wait_for_turn(context: &'a ToolContext, file: String) -> Self {
        Self { writes: WRITES.lock(), context, file }
    }

    /// Says why the file, whose version is `present`, must not be written.
    pub(super) fn check(&self, present: &str) -> Result<(), String> {
        let files = &self.context.files;
        let expectations =
            [(&files.when_held, "this call was put to a person"), (&files.last_seen, "you last read it")];
        for (versions, since) in expectations {
            if versions.get(&self.file).is_some_and(|expected| !self.follows_from(expected, present)) {
                let file = &self.file;
                return Err(format!("{file} has changed since {since}, so nothing was written; read it again first"));
            }
        }
        Ok(())
    }

    /// Whether `present` is `expected`, or what this run's own writes made of it.
    fn follows_from(&self, expected: &str, present: &str) -> bool {
        let own = self.writes.iter().filter(|write| write.run == self.context.run && write.file == self.file);
        let latest = own.fold(expected, |version, write| if write.before == version { &write.after } else { version });
        present == expected || present == latest
    }

    pub(super) fn wrote(mut self, before: String, after: String) {
        self.context.files.record(&self.file, &after);
        if self.writes.len() == REMEMBERED_WRITES {
            self.writes.pop_front();
        }
        self.writes.push_back(Write { run: self.context.run.clone(), file: self.file, before, after });
    }
}
