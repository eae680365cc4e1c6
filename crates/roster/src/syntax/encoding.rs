//! Text as editors save it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use memchr::memchr;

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
    #[error("is not text: it is binary, or in an encoding other than UTF-8 and UTF-16")]
    NotText,
}

impl ReadError {
    pub(crate) fn at(&self, path: &Path) -> Diagnostic {
        let (code, help) = match self {
            Self::Io(_) | Self::Special => (Code::Unreadable, ""),
            Self::TooLarge { .. } => (Code::OverLimit, "split it into smaller files"),
            Self::NotText => (Code::InvalidEncoding, "save it as UTF-8"),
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
    Ok(decode(read_bytes(path)?)?.normalised())
}

/// A file's text, with its byte order mark and its line ends still in it.
pub(crate) struct Decoded {
    pub text: String,
    encoding: &'static encoding_rs::Encoding,
}

pub(crate) fn decode(bytes: Vec<u8>) -> Result<Decoded, ReadError> {
    let encoding = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let decoded = if encoding == UTF_8 {
        String::from_utf8(bytes).map(|text| Decoded { text, encoding }).or_else(|error| legacy(error.as_bytes()))?
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes).ok_or(ReadError::NotText)?;
        Decoded { text: text.into_owned(), encoding }
    };
    if memchr(0, decoded.text.as_bytes()).is_some() { Err(ReadError::NotText) } else { Ok(decoded) }
}

/// Windows-1252 decodes any bytes, so it is believed only when the text has no UTF-8 in it and no control codes.
fn legacy(bytes: &[u8]) -> Result<Decoded, ReadError> {
    let text = WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
    let has_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    if has_utf8 || text.contains(|character: char| character.is_control() && !character.is_whitespace()) {
        return Err(ReadError::NotText);
    }
    Ok(Decoded { text, encoding: WINDOWS_1252 })
}

impl Decoded {
    pub(crate) fn is_legacy(&self) -> bool {
        self.encoding == WINDOWS_1252
    }

    /// The text with no byte order mark, and with LF line ends.
    pub(crate) fn normalised(self) -> String {
        let text = self.text.trim_start_matches('\u{feff}');
        if memchr(b'\r', text.as_bytes()).is_some() {
            text.replace("\r\n", "\n").replace('\r', "\n")
        } else if text.len() < self.text.len() {
            text.to_owned()
        } else {
            self.text
        }
    }

    /// `text` in the encoding that this file had.
    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.encoding.encode(text).0.into_owned()
        }
    }
}
