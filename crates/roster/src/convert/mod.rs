//! Resources that are not text files, turned into Markdown.
//!
//! A fault in one is never an error: a folder of resources may hold files that nobody meant a model to read.

mod cache;
mod pdf;
mod table;

use std::path::Path;

pub use self::cache::cache_folder;
use crate::limits::{MAX_CONVERTED_BYTES, MAX_PDF_BYTES, MAX_TABLE_BYTES};
use crate::{Code, Diagnostic, Place};

/// The format of a resource that has to be converted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Conversion {
    Csv,
    Tsv,
    Pdf,
}

/// A file as Markdown.
pub(crate) struct Converted {
    pub description: String,
    pub markdown: String,
    /// What its author may want to know, though the file is loaded.
    pub note: Option<Diagnostic>,
}

impl Conversion {
    pub(crate) fn of_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            "pdf" => Some(Self::Pdf),
            _ => None,
        }
    }

    pub(crate) fn max_bytes(self) -> usize {
        match self {
            Self::Csv | Self::Tsv => MAX_TABLE_BYTES,
            Self::Pdf => MAX_PDF_BYTES,
        }
    }

    /// Converts the bytes of the file at `path`. The text of a PDF is kept below `cache`, for other processes.
    pub(crate) fn convert(self, path: &Path, bytes: Vec<u8>, cache: Option<&Path>) -> Result<Converted, Diagnostic> {
        if bytes.is_empty() {
            return Err(empty(path));
        }
        match self {
            Self::Csv => table::convert(path, bytes, b','),
            Self::Tsv => table::convert(path, bytes, b'\t'),
            Self::Pdf => pdf::convert(path, bytes, cache),
        }
    }
}

fn empty(path: &Path) -> Diagnostic {
    Place::file(path).warning(Code::EmptyFile, "this file is empty", "write it, or remove it")
}

fn too_much_text(path: &Path) -> Diagnostic {
    let message = format!("the text of this file is over the limit of {} MiB", MAX_CONVERTED_BYTES >> 20);
    Place::file(path).warning(Code::OverLimit, message, "split it into smaller files")
}

/// The text of a PDF that is in no file, as Markdown.
pub fn pdf_text(bytes: Vec<u8>) -> Result<String, String> {
    let converted = Conversion::Pdf.convert(Path::new(""), bytes, None);
    converted.map(|pdf| pdf.markdown).map_err(|fault| fault.message().to_owned())
}
