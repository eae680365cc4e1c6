//! The text of a PDF, page by page.

use std::cell::Cell;
use std::fmt::Write;
use std::panic;
use std::path::Path;
use std::sync::{Once, mpsc};
use std::time::Duration;

use pdf_inspector::{PdfError, extract_pages_markdown_mem, extract_text_in_regions_mem};
use rayon::ThreadPoolBuilder;
use serde::{Deserialize, Serialize};

use super::cache::CacheEntry;
use super::{Converted, too_much_text};
use crate::limits::{MAX_CONVERTED_BYTES, MAX_PDF_SECONDS};
use crate::summary::first_heading_or_paragraph;
use crate::{Code, Diagnostic, Place};

/// The parser recurses over nested objects, and an overflow of the stack would end the process.
const STACK_BYTES: usize = 32 * 1024 * 1024;
/// A region, in points, that holds any page.
const WHOLE_PAGE: [f32; 4] = [-20_000.0, -20_000.0, 20_000.0, 20_000.0];
/// How many page numbers a note lists.
const LISTED_PAGES: usize = 10;

/// What the bytes of a PDF come to. It depends on nothing else, so it can be cached.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Extraction {
    Pages(Vec<Page>),
    Encrypted,
    Broken(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Page {
    Text(String),
    Blank,
    /// It shows a picture, or letters whose font does not say what they are.
    Unreadable,
}

/// Why a contained job gave no result.
#[derive(Debug, PartialEq)]
enum Interruption {
    Panic,
    Timeout,
    NoThread(String),
}

pub(super) fn convert(path: &Path, bytes: Vec<u8>, cache: Option<&Path>) -> Result<Converted, Diagnostic> {
    let entry = cache.map(|folder| CacheEntry::new(folder, path, &bytes));
    let extraction = match entry.as_ref().and_then(CacheEntry::read) {
        Some(cached) => Ok(cached),
        None => contained(Duration::from_secs(MAX_PDF_SECONDS), move || {
            let extraction = extract(&bytes);
            if let Some(entry) = entry {
                entry.write(&extraction);
            }
            extraction
        }),
    };
    let broken = |cause: &str| {
        let help = "save or print it as a PDF again, or put its text in a `.md` file";
        (Code::InvalidPdf, format!("this PDF cannot be read: {cause}"), help)
    };
    let (code, message, help) = match extraction {
        Ok(Extraction::Pages(pages)) => return assemble(path, &pages),
        Ok(Extraction::Encrypted) => {
            (Code::EncryptedPdf, "this PDF needs a password".to_owned(), "save a copy that opens without one")
        }
        Ok(Extraction::Broken(cause)) | Err(Interruption::NoThread(cause)) => broken(&cause),
        Err(Interruption::Panic) => broken("the parser failed on it"),
        Err(Interruption::Timeout) => {
            let message = format!("reading this PDF is over the limit of {MAX_PDF_SECONDS} seconds");
            (Code::OverLimit, message, "split it into smaller files")
        }
    };
    Err(Place::file(path).warning(code, message, help))
}

fn extract(bytes: &[u8]) -> Extraction {
    match pages(bytes) {
        Ok(pages) => Extraction::Pages(pages),
        Err(PdfError::Encrypted) => Extraction::Encrypted,
        Err(error) => Extraction::Broken(error.to_string()),
    }
}

fn pages(bytes: &[u8]) -> Result<Vec<Page>, PdfError> {
    let mut pages = Vec::new();
    let mut withheld = Vec::new();
    for page in extract_pages_markdown_mem(bytes, None)?.pages {
        if page.needs_ocr {
            withheld.push((page.page, vec![WHOLE_PAGE]));
            pages.push(if page.ocr_reason.is_some() { Page::Unreadable } else { Page::Blank });
        } else {
            pages.push(Page::Text(page.markdown));
        }
    }
    if withheld.is_empty() {
        return Ok(pages);
    }
    // A page with a large picture gets no Markdown. It may still have text: on a letterhead, or from OCR.
    for result in extract_text_in_regions_mem(bytes, &withheld)? {
        let readable = result.regions.into_iter().find(|region| !region.needs_ocr);
        if let Some((page, region)) = pages.get_mut(result.page as usize).zip(readable) {
            // The library names each picture on a line of its own.
            let lines: Vec<&str> = region.text.lines().filter(|line| !line.starts_with("[Image: ")).collect();
            let text = lines.join("\n");
            *page = if text.trim().is_empty() { Page::Unreadable } else { Page::Text(text) };
        }
    }
    Ok(pages)
}

fn assemble(path: &Path, pages: &[Page]) -> Result<Converted, Diagnostic> {
    let help = "add a text layer with an OCR program, or put the text in a `.md` file";
    let mut markdown = String::new();
    let mut description = None;
    let mut unreadable = Vec::new();
    for (page, number) in pages.iter().zip(1_usize..) {
        match page {
            Page::Text(text) => {
                description.get_or_insert_with(|| first_heading_or_paragraph(text));
                push_page(&mut markdown, number, text);
            }
            Page::Unreadable => unreadable.push(number.to_string()),
            Page::Blank => {}
        }
    }
    let Some(description) = description else {
        let message = "this PDF has no text that can be read: it may be a scan";
        return Err(Place::file(path).warning(Code::ScannedPdf, message, help));
    };
    if markdown.len() > MAX_CONVERTED_BYTES {
        return Err(too_much_text(path));
    }
    markdown.truncate(markdown.trim_end().len());
    let note = (!unreadable.is_empty()).then(|| {
        let more = if unreadable.len() > LISTED_PAGES { " and more" } else { "" };
        unreadable.truncate(LISTED_PAGES);
        let message = format!("these pages have no text that can be read: {}{more}", unreadable.join(", "));
        Place::file(path).note(Code::ScannedPdf, message, help)
    });
    Ok(Converted { description, markdown, note })
}

/// The page's own headings go below that of the page, so that every passage names its page.
fn push_page(markdown: &mut String, number: usize, text: &str) {
    writeln!(markdown, "## Page {number}\n").ok();
    let mut in_code = false;
    for line in text.trim().lines() {
        in_code ^= line.starts_with("```");
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        if level > 0 && title.starts_with(' ') && !in_code {
            markdown.push_str(&"#".repeat((level + 2).min(6)));
            markdown.push_str(title);
        } else {
            markdown.push_str(line);
        }
        markdown.push('\n');
    }
    markdown.push_str(if in_code { "```\n\n" } else { "\n" });
}

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job` on a thread of its own, where a panic prints nothing. A job that is late is left to end alone.
///
/// The thread is a pool of one, since the parser uses rayon, and the shared pool's threads are the ones that wait here.
fn contained<T: Send + 'static>(limit: Duration, job: impl FnOnce() -> T + Send + 'static) -> Result<T, Interruption> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                previous(panic);
            }
        }));
    });
    let pool = ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(STACK_BYTES)
        .start_handler(|_| IS_CONTAINED.set(true))
        .panic_handler(drop)
        .build()
        .map_err(|error| Interruption::NoThread(error.to_string()))?;
    let (sender, receiver) = mpsc::channel();
    pool.spawn(move || drop(sender.send(job())));
    receiver.recv_timeout(limit).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Interruption::Timeout,
        mpsc::RecvTimeoutError::Disconnected => Interruption::Panic,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_panics_or_never_ends_is_contained() {
        assert_eq!(contained(Duration::MAX, || 7), Ok(7));
        assert_eq!(contained::<()>(Duration::MAX, || panic!("a bad font")), Err(Interruption::Panic));
        let (_held, never) = mpsc::channel::<()>();
        assert_eq!(contained(Duration::ZERO, move || never.recv()), Err(Interruption::Timeout));
    }
}
