//! Writing to the terminal: results to stdout, and progress to stderr.

use std::fmt::Display;
use std::io::{
    IsTerminal, Write, {self},
};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use workforce::Usage;
use workforce_core::text::one_line;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();

/// A reader that has gone, as `head` does, is no fault. Any other failure must not pass for success.
fn written(outcome: io::Result<()>) {
    if let Some(error) = outcome.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        progress(format_args!("{ERROR}error{ERROR:#}: cannot write to stdout: {error}"));
        std::process::exit(1);
    }
}

/// One line of a result. Styles are dropped where stdout is no terminal.
pub(crate) fn line(text: impl Display) {
    written(anstream::stdout().write_all(format!("{text}\n").as_bytes()));
}

/// Text of a model's or a file's, with no line end. A program gets it exactly, and a terminal gets it made safe.
pub(crate) fn verbatim(text: &str) {
    let mut stdout = io::stdout().lock();
    let shown = if stdout.is_terminal() { &safe(text) } else { text };
    written(stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()));
}

pub(crate) fn json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).map_err(io::Error::other);
    written(text.and_then(|text| writeln!(io::stdout(), "{text}")));
}

/// One of several JSON values, on a line of its own.
pub(crate) fn json_line(value: &impl Serialize) {
    let text = serde_json::to_string(value).map_err(io::Error::other);
    written(text.and_then(|text| writeln!(io::stdout(), "{text}")));
}

pub(crate) fn progress(text: impl Display) {
    let text = text.to_string();
    if took_as_json(&text) {
        return;
    }
    // There is nowhere left to report a failure to write here.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(crate) fn warn(text: impl Display) {
    progress(format_args!("{WARNING}warning{WARNING:#}: {}", safe(&text.to_string())));
}

/// `text` with nothing in it that could steer a terminal, or reorder what it shows.
pub(crate) fn safe(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").chars().map(|c| if steers(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// `text` on one safe line of at most `most` characters.
pub(crate) fn brief(text: &str, most: usize) -> String {
    safe(&one_line(text, most))
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn duration(millis: u64) -> String {
    if millis < 1000 { format!("{millis} ms") } else { format!("{:.1} s", millis as f64 / 1000.0) }
}

/// The time, tokens and cost of some work, leaving out what is nothing.
pub(crate) fn spent(millis: u64, usage: &Usage) -> String {
    let tokens = (usage.tokens() > 0).then(|| format!("{} tokens in, {} out", usage.input_tokens, usage.output_tokens));
    let amount = if usage.cost < 0.0001 { format!("{:.6}", usage.cost) } else { format!("{:.4}", usage.cost) };
    let cost = match usage.known_cost() {
        None => Some("cost unknown".to_owned()),
        Some(_) if usage.unpriced_calls > 0 => Some(format!("cost at least {amount}")),
        Some(cost) => (cost > 0.0).then(|| format!("cost {amount}")),
    };
    [Some(duration(millis)), tokens, cost].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub(crate) fn local_time(at: jiff::Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Rows in columns. The first is a name, and the last is cut to fit the terminal's line.
pub(crate) fn table<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [String; N]>) {
    const WIDEST_COLUMN: usize = 50;
    const NARROWEST_LAST_COLUMN: usize = 24;
    const LAST_COLUMN_IN_A_PIPE: usize = 400;
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    let widest =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN);
    let widths: [usize; N] = std::array::from_fn(widest);
    let screen = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    for row in &rows {
        let before = row[..N - 1].iter().zip(widths).map(|(cell, width)| width.max(cell.chars().count()) + 2);
        let taken = indent.len() + before.sum::<usize>();
        let room = screen.map_or(LAST_COLUMN_IN_A_PIPE, |width| width.saturating_sub(taken).max(NARROWEST_LAST_COLUMN));
        let cell = |(column, cell): (usize, &String)| match column {
            0 => format!("{NAME}{:1$}{NAME:#}", safe(cell), widths[0]),
            _ if column == N - 1 => brief(cell, room),
            _ => format!("{:1$}", safe(cell), widths[column]),
        };
        line(format_args!("{indent}{}", row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end()));
    }
}

/// The target of what a command would have said to a person.
pub(crate) const SAID: &str = "workforce::command";

pub(crate) static LOGS_JSON: AtomicBool = AtomicBool::new(false);

/// Logs `text`, which was styled for a person, if stderr is for JSON alone. It says whether it did.
pub(crate) fn took_as_json(text: &str) -> bool {
    if !LOGS_JSON.load(Ordering::Relaxed) {
        return false;
    }
    let plain = anstream::adapter::strip_str(text).to_string();
    let plain = plain.trim();
    if text.starts_with(&ERROR.to_string()) || plain.starts_with("error[") {
        tracing::error!(target: SAID, "{}", plain.trim_start_matches("error: "));
    } else if text.starts_with(&WARNING.to_string()) || plain.starts_with("warning[") {
        tracing::warn!(target: SAID, "{}", plain.trim_start_matches("warning: "));
    } else {
        tracing::info!(target: SAID, "{plain}");
    }
    true
}
