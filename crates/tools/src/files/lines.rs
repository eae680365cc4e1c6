//! Reading a text by its lines, and replacing in it whatever they end in.

use workforce_core::text::MAX_TOOL_RESULT_BYTES;

/// What a page may hold, with room for the note after it.
const PAGE_BYTES: usize = MAX_TOOL_RESULT_BYTES - 256;

/// Up to `limit` lines of `text`, from the line `first` and the byte `column` of it, with a note on how to read on.
pub(super) fn page(text: &str, first: usize, column: usize, limit: Option<usize>) -> Result<String, String> {
    let first = first.max(1);
    let total = text.split_inclusive('\n').count();
    if first > total.max(1) {
        return Err(format!("offset {first} is past the end: the file has {total} lines"));
    }
    let mut page = String::new();
    let mut last = first - 1;
    for line in text.split_inclusive('\n').skip(last).take(limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX)) {
        let start = if last < first { line.floor_char_boundary(column) } else { 0 };
        if page.len() + line.len() - start <= PAGE_BYTES {
            page += &line[start..];
            last += 1;
        } else if last < first {
            let end = line.floor_char_boundary(start + PAGE_BYTES);
            let note = format!("Line {first} goes on. To read on, call readFile with offset {first} and column {end}.");
            return Ok(format!("{}\n\n[{note}]", &line[start..end]));
        } else {
            break;
        }
    }
    if last < total {
        page += &format!("\n[Lines {first} to {last} of {total}. To read on, call readFile with offset {}.]", last + 1);
    }
    Ok(page)
}

/// `text` with `new` in place of each `old`, and how many that was. Models write LF whatever a file has, so CRLF matches
/// LF, and the new lines end as those that they replace.
pub(super) fn replace(text: &str, old: &str, new: &str) -> (String, usize) {
    if (old.contains('\r') || new.contains('\r')) && text.contains(old) {
        return (text.replace(old, new), text.matches(old).count());
    }
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    // The places in `plain` of the line ends that lost their CR.
    let shortened: Vec<usize> = text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |at: usize| at + shortened.partition_point(|end| *end < at);
    let ends: Vec<usize> = plain.match_indices('\n').map(|(at, _)| at).collect();
    let mut edited = String::new();
    let mut copied = 0;
    let mut count = 0;
    for (start, _) in plain.match_indices(&old) {
        let nearest_end = ends.get(ends.partition_point(|end| *end < start)).or(ends.last());
        let is_crlf = nearest_end.is_some_and(|end| shortened.binary_search(end).is_ok());
        edited += &text[copied..in_text(start)];
        edited += &new.replace('\n', if is_crlf { "\r\n" } else { "\n" });
        copied = in_text(start + old.len());
        count += 1;
    }
    (edited + &text[copied..], count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_matches_whatever_the_line_ends_and_changes_no_other() {
        for (text, old, new, expected) in [
            ("a\r\nb\nc\nd\n", "b\nc", "x\ny", "a\r\nx\ny\nd\n"),
            ("a\r\nb\nc\r\n", "a\nb", "x\ny", "x\r\ny\nc\r\n"),
            ("a\r\nb\r\nc", "\nb", "", "a\r\nc"),
            ("a\r\nb", "b", "x\ny", "a\r\nx\r\ny"),
            ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ] {
            assert_eq!(replace(text, old, new), (expected.to_owned(), 1), "{text:?}");
        }
    }

    #[test]
    fn a_page_is_of_lines_and_says_how_to_read_on() {
        let text = "one\ntwo\nthree\nfour";
        assert_eq!(page(text, 0, 0, None).unwrap(), text);
        assert!(page(text, 2, 0, Some(2)).unwrap().starts_with("two\nthree\n\n[Lines 2 to 3 of 4."));
        assert!(page(text, 5, 0, None).unwrap_err().contains("4 lines"));
        let long = "x".repeat(PAGE_BYTES) + "end";
        assert!(page(&long, 1, 0, None).unwrap().ends_with(&format!("offset 1 and column {PAGE_BYTES}.]")));
        assert_eq!(page(&long, 1, PAGE_BYTES, None).unwrap(), "end");
    }
}
