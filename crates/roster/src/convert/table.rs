//! CSV and TSV, as spreadsheets save them.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use super::{Converted, empty, too_much_text};
use crate::limits::MAX_CONVERTED_BYTES;
use crate::summary::shorten;
use crate::syntax::encoding::text_of;
use crate::syntax::one_line;
use crate::{Code, Diagnostic, Place};

/// Of two that split the rows equally well, the earlier wins, since it is the rarer one inside a cell.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// How many rows from the top decide the delimiter and the header.
const SAMPLED_ROWS: usize = 100;

/// The text of a table, and how it is split into cells.
#[derive(Clone, Copy)]
struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    quoting: bool,
}

/// A row in which at least one cell is filled.
struct Row {
    cells: StringRecord,
    follows_empty_row: bool,
}

pub(super) fn convert(path: &Path, bytes: Vec<u8>, usual_delimiter: u8) -> Result<Converted, Diagnostic> {
    let mut text = text_of(&bytes).map_err(|error| error.at(path).into_warning())?;
    // With this line end, a last cell that holds one is a cell whose quote was never closed.
    text.push('\n');

    let mut table = Table::new(&text, usual_delimiter);
    if let Some(offset) = table.unclosed_quote() {
        if table.delimiter != b'\t' {
            let start = text.len() - table.text.len() + offset;
            let place = Place::within(&path.into(), &text, 1, start..start);
            let help = "close it, and write a quote inside a quoted cell twice";
            return Err(place.warning(Code::InvalidTable, "a quote in this row is never closed", help));
        }
        // Many programs write TSV with no quoting at all.
        table.quoting = false;
    }

    let sample: Vec<Row> = table.rows().take(SAMPLED_ROWS).collect();
    if sample.is_empty() {
        return Err(empty(path));
    }
    let header = header_index(&sample);
    let titles: Vec<String> = sample[..header].iter().map(|row| row.joined(" ")).collect();
    let columns = format!("Columns: {}", sample[header].joined(", "));
    let description = match titles.first() {
        Some(title) => format!("{}. {columns}", title.trim_start_matches(['#', ' ']).trim_end_matches(['.', ':'])),
        None => columns,
    };
    let markdown = table.markdown(&titles).ok_or_else(|| too_much_text(path))?;
    Ok(Converted { description: shorten(&description), markdown, note: None })
}

impl<'a> Table<'a> {
    fn new(text: &'a str, usual_delimiter: u8) -> Self {
        if let Some((first_line, rest)) = text.split_once('\n')
            && let Some(delimiter) = declared_delimiter(first_line)
        {
            return Self { text: rest, delimiter, quoting: true };
        }
        // The extension's own delimiter stays, unless another splits at least half of the rows.
        let mut best = Self { text, delimiter: usual_delimiter, quoting: true };
        let mut best_share = 0.5;
        for delimiter in DELIMITERS.into_iter().rev() {
            let candidate = Self { delimiter, ..best };
            let share = candidate.share_of_split_rows();
            if share >= best_share {
                best = candidate;
                best_share = share;
            }
        }
        best
    }

    /// It skips lines that are wholly empty. Reading cannot fail, since the text is in memory and is UTF-8.
    fn records(self) -> impl Iterator<Item = StringRecord> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter).quoting(self.quoting);
        builder.from_reader(self.text.as_bytes()).into_records().map_while(Result::ok)
    }

    fn rows(self) -> impl Iterator<Item = Row> {
        let mut follows_empty_row = false;
        self.records().filter_map(move |cells| {
            follows_empty_row |= self.text.as_bytes().get(offset_of(&cells)) == Some(&b'\n');
            let row = Row { cells, follows_empty_row };
            follows_empty_row = row.filled().next().is_none();
            (!follows_empty_row).then_some(row)
        })
    }

    fn share_of_split_rows(self) -> f64 {
        let widths: Vec<usize> = self.records().take(SAMPLED_ROWS).map(|cells| cells.len()).collect();
        let split_rows = widths.iter().filter(|&&width| width > 1).count();
        split_rows as f64 / widths.len().max(1) as f64
    }

    /// The offset of the row in which a quote opens that runs to the end of the text.
    fn unclosed_quote(self) -> Option<usize> {
        if !self.text.contains('"') || self.text.trim_end().ends_with('"') {
            return None;
        }
        let last = self.records().last()?;
        let row = self.text.get(offset_of(&last)..)?.trim_start_matches('\n');
        last.iter().next_back()?.ends_with('\n').then(|| self.text.len() - row.len())
    }

    /// The titles, then a pipe table of the rows below them. `None` means that it is over the limit.
    fn markdown(self, titles: &[String]) -> Option<String> {
        let mut markdown = String::with_capacity(self.text.len());
        for (index, title) in titles.iter().enumerate() {
            let mark = if index == 0 { "# " } else { "" };
            markdown += &format!("{mark}{}\n\n", title.trim_start_matches(['#', ' ']));
        }
        let rows = || self.rows().skip(titles.len());
        let columns = filled_columns(rows());
        for (index, row) in rows().enumerate() {
            push_row(&mut markdown, columns.iter().map(|&column| row.cells.get(column).unwrap_or_default()));
            if index == 0 {
                push_row(&mut markdown, columns.iter().map(|_| "---"));
            }
            if markdown.len() > MAX_CONVERTED_BYTES {
                return None;
            }
        }
        markdown.pop();
        Some(markdown)
    }
}

impl Row {
    /// The cells that are not blank, each after its column.
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty())
    }

    fn joined(&self, separator: &str) -> String {
        self.filled().map(|(_, cell)| one_line(cell)).collect::<Vec<_>>().join(separator)
    }

    /// The number of columns up to its last filled cell.
    fn width(&self) -> usize {
        self.filled().last().map_or(0, |(column, _)| column + 1)
    }
}

/// Where reading the record began, which is before any empty lines above it.
fn offset_of(record: &StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

/// The delimiter that a first line such as Excel's `sep=;` names.
fn declared_delimiter(line: &str) -> Option<u8> {
    let line = line.trim_matches('"').to_ascii_lowercase();
    let (&delimiter, padding) = line.strip_prefix("sep=")?.as_bytes().split_first()?;
    let is_padding = |byte: &u8| *byte == delimiter || *byte == b' ';
    padding.iter().all(is_padding).then_some(delimiter)
}

/// The index of the header. The rows above it are much narrower than the table, or narrower and set apart from it.
fn header_index(rows: &[Row]) -> usize {
    let usual_cells = median(rows.iter().map(|row| row.filled().count()));
    let usual_width = median(rows.iter().map(Row::width));
    let is_sparse = |row: &Row| {
        let cells = row.filled().count();
        // A header may lack its first name, as above a column of row labels.
        cells * 2 <= usual_cells && (row.width() < usual_width || cells * 2 < usual_cells)
    };
    let narrow_rows = rows.iter().take_while(|row| row.width() < usual_width).count();
    let below_gap = rows.iter().take(narrow_rows + 1).rposition(|row| row.follows_empty_row).unwrap_or(0);
    let is_header = |&index: &usize| !is_sparse(&rows[index]) || index + 1 == rows.len();
    (below_gap..rows.len()).find(is_header).unwrap_or(0)
}

fn median(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}

/// The columns that hold something in at least one row.
fn filled_columns(rows: impl Iterator<Item = Row>) -> Vec<usize> {
    let mut is_filled = Vec::new();
    for row in rows {
        is_filled.resize(is_filled.len().max(row.cells.len()), false);
        row.filled().for_each(|(column, _)| is_filled[column] = true);
    }
    (0..is_filled.len()).filter(|&column| is_filled[column]).collect()
}

/// A row of a pipe table is one line, so a line break in a cell becomes a space.
fn push_row<'a>(markdown: &mut String, cells: impl Iterator<Item = &'a str>) {
    for cell in cells {
        markdown.push_str("| ");
        for word in cell.split_whitespace() {
            if word.contains('|') {
                markdown.push_str(&word.replace('|', r"\|"));
            } else {
                markdown.push_str(word);
            }
            markdown.push(' ');
        }
    }
    markdown.push_str("|\n");
}
