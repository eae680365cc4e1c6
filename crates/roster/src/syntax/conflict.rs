//! What git leaves in a file when a merge is not finished.

use std::path::Path;
use std::sync::Arc;

use memchr::memmem;

use super::fence::prose_lines;
use crate::{Code, Diagnostic, Place};

const MARKERS: [&str; 2] = ["<<<<<<<", ">>>>>>>"];

/// Refuses a text that holds a conflict marker. One in a block of code is taken for an example.
pub(crate) fn check(path: &Arc<Path>, text: &str) -> Result<(), Diagnostic> {
    if MARKERS.iter().all(|marker| memmem::find(text.as_bytes(), marker.as_bytes()).is_none()) {
        return Ok(());
    }
    let is_marker = |line: &str| {
        let mut labels = MARKERS.iter().filter_map(|marker| line.strip_prefix(marker));
        labels.any(|label| label.is_empty() || label.starts_with(' '))
    };
    match prose_lines(text).find(|(_, line)| is_marker(line)) {
        Some((at, line)) => Err(Place::within(path, text, 1, at..at + line.len()).error(
            Code::MergeConflict,
            "this is a conflict marker, so a merge was left unfinished",
            "keep one side, and remove the lines with `<<<<<<<`, `=======` and `>>>>>>>`",
        )),
        None => Ok(()),
    }
}
