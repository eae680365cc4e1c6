//! Text as editors save it.

use std::borrow::Cow;
use std::fs::{
    File, Metadata, {self},
};
use std::io::{
    Read, {self},
};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use crate::limits::MAX_FILE_BYTES;
use crate::{Code, Diagnostic, Place};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("is not a regular file")]
    Special,
    #[error("is over the limit of {} MiB for one file", .limit >> 20)]
    TooLarge { limit: usize },
    #[error(transparent)]
    NotText(#[from] NotText),
}

impl ReadError {
    pub(crate) fn at(&self, path: &Path) -> Diagnostic {
        let (code, help) = match self {
            Self::Io(_) | Self::Special => (Code::Unreadable, ""),
            Self::TooLarge { .. } => (Code::OverLimit, "split it into smaller files"),
            Self::NotText(_) => (Code::InvalidEncoding, "save it as UTF-8, which a spreadsheet calls \"CSV UTF-8\""),
        };
        Place::file(path).error(code, format!("this file {self}"), help)
    }
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    read_known(path, &fs::metadata(path)?, MAX_FILE_BYTES)
}

/// Checks the kind of file first, since opening a pipe would wait for ever.
pub(crate) fn read_known(path: &Path, metadata: &Metadata, limit: usize) -> Result<Vec<u8>, ReadError> {
    if !metadata.is_file() {
        return Err(ReadError::Special);
    }
    let size =
        usize::try_from(metadata.len()).ok().filter(|&size| size <= limit).ok_or(ReadError::TooLarge { limit })?;
    let mut bytes = Vec::with_capacity(size + 1);
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(ReadError::TooLarge { limit }) } else { Ok(bytes) }
}

pub(crate) fn read_text(path: &Path) -> Result<String, ReadError> {
    text_of(&read_bytes(path)?)
}

/// The text of a file, with LF line ends.
pub(crate) fn text_of(bytes: &[u8]) -> Result<String, ReadError> {
    let text = decode(bytes)?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

/// Bytes are not text that can be read for certain.
#[derive(Debug, thiserror::Error)]
#[error("is not UTF-8, or UTF-16 with a byte order mark (see line {line})")]
pub struct NotText {
    line: usize,
}

/// The text of `bytes`, which are UTF-8 unless a byte order mark says otherwise. Nothing is guessed.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    let is_unreadable = |character| character == '\0' || character == char::REPLACEMENT_CHARACTER;
    // A NUL is valid, but only a binary file, or UTF-16 with no mark, has one.
    if is_malformed || text.contains('\0') {
        return Err(NotText { line: text.split(is_unreadable).next().unwrap_or_default().split('\n').count() });
    }
    Ok(text)
}

/// `text` in the encoding of the `original` bytes, and with their byte order mark.
pub(crate) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut bytes = original[..mark].to_vec();
    if encoding == UTF_8 {
        bytes.extend(text.as_bytes());
    } else {
        let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        bytes.extend(text.encode_utf16().flat_map(to_bytes));
    }
    bytes
}
