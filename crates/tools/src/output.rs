//! A command's output of any length, as much of it as helps a model: its start, its end, and the errors in between.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;
use tokio::io::{AsyncRead, AsyncReadExt};

/// How much of each end is kept.
const END_BYTES: usize = 16 * 1024;
/// How much is kept of the lines in between that tell of a failure.
const NOTABLE_BYTES: usize = 12 * 1024;
/// How many lines after such a line are kept with it.
const NOTABLE_LINES: usize = 4;
/// A longer line is taken in pieces.
const PIECE_BYTES: usize = 2 * 1024;

static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(error|fail(ed|ure)?|fatal|panic(ked)?|exception|traceback|not ok)\b|Error\b").ok()
});

#[derive(Default)]
pub(crate) struct Output {
    /// The line that is being read.
    partial: Vec<u8>,
    /// The last whole line, and how often it has come again since.
    last: (String, usize),
    head: String,
    notable: String,
    /// How many more lines belong to the last notable one.
    following: usize,
    tail: VecDeque<String>,
    tail_bytes: usize,
    left_out: usize,
}

/// What keeps a program's output, within bounds.
pub(crate) trait Capture: Send {
    fn push(&mut self, bytes: &[u8]);

    fn into_text(self) -> String;

    fn read(&mut self, from: &mut (impl AsyncRead + Unpin + Send)) -> impl Future<Output = ()> + Send {
        async move {
            let mut buffer = vec![0; 8192];
            while let Ok(count @ 1..) = from.read(&mut buffer).await {
                self.push(&buffer[..count]);
            }
        }
    }
}

impl Capture for Output {
    fn push(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.push_byte(*byte));
    }

    fn into_text(mut self) -> String {
        self.end_line();
        let Self { head, notable, tail, left_out, .. } = self;
        let tail = String::from_iter(tail);
        let gap = format!("{left_out} bytes left out; send the output to a file to read it all");
        match (left_out, notable.is_empty()) {
            (0, _) => head + &notable + &tail,
            (_, true) => format!("{head}\n[{gap}]\n{tail}"),
            (_, false) => format!("{head}\n[{gap}. These lines of it tell of errors:]\n{notable}\n[The end:]\n{tail}"),
        }
    }
}

impl Output {
    fn push_byte(&mut self, byte: u8) {
        // A progress bar returns to the start of its line, and writes over it.
        if self.partial.last() == Some(&b'\r') && !matches!(byte, b'\r' | b'\n') {
            self.partial.clear();
        }
        let starts_character = byte & 0xC0 != 0x80;
        if self.partial.len() >= PIECE_BYTES + if starts_character { 0 } else { 3 } {
            self.end_line();
        }
        self.partial.push(byte);
        if byte == b'\n' {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.partial).replace('\r', "");
        let line = anstream::adapter::strip_str(&text).to_string();
        self.partial.clear();
        if line == self.last.0 && line.ends_with('\n') {
            self.last.1 += 1;
            return;
        }
        let (last, repeats) = std::mem::replace(&mut self.last, (line.clone(), 0));
        self.keep(if repeats > 3 { format!("[That line came {repeats} more times.]\n") } else { last.repeat(repeats) });
        self.keep(line);
    }

    fn keep(&mut self, line: String) {
        if self.head.len() < END_BYTES || line.is_empty() {
            return self.head += &line;
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > END_BYTES
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_bytes -= oldest.len();
            self.pass(&oldest);
        }
    }

    /// Drops a line from the middle, unless it is about a failure.
    fn pass(&mut self, line: &str) {
        let has_room = self.notable.len() < NOTABLE_BYTES;
        if has_room && FAILURE.as_ref().is_some_and(|failure| failure.is_match(line)) {
            self.following = NOTABLE_LINES + 1;
        }
        if has_room && self.following > 0 {
            self.following -= 1;
            self.notable += line;
        } else {
            self.left_out += line.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(printed: &str) -> String {
        let mut output = Output::default();
        printed.bytes().for_each(|byte| output.push_byte(byte));
        output.into_text()
    }

    #[test]
    fn noise_goes_and_the_rest_stays_as_it_was() {
        let long = "é".repeat(5000);
        for (printed, expected) in [
            ("\x1b[1;31mred\x1b[0m\tok\r\n\x1b]0;title\x07end", "red\tok\nend"),
            ("10%\r50%\r100%\ndone\n", "100%\ndone\n"),
            ("a\na\nb\nb\nb\nb\nb\nb\n", "a\na\nb\n[That line came 5 more times.]\n"),
            (&long, &long),
        ] {
            assert_eq!(shown(printed), expected);
        }
    }

    #[test]
    fn an_error_in_the_middle_of_a_long_output_is_kept() {
        let noise: String = (0..20_000).map(|number| format!("compiled {number}\n")).collect();
        let text = shown(&format!("start\n{noise}error[E0308]: wrong type\n --> src/a.rs:3\n{noise}end\n"));
        assert!(text.starts_with("start\n") && text.ends_with("end\n") && text.len() < 40_000);
        assert!(text.contains("error[E0308]: wrong type\n --> src/a.rs:3\n"));
    }
}
