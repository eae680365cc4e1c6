//! Images and PDFs. A message holds their names and digests, and the store keeps their bytes.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use bytes::Bytes;
use imagesize::ImageType;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use workforce_roster::digest_of_bytes;

use crate::text::one_line;

/// The most bytes of one attachment.
pub const MAX_ATTACHMENT_BYTES: usize = 20 * 1024 * 1024;
/// The most attachments of one message.
pub const MAX_ATTACHMENTS: usize = 20;
const MAX_PIXELS: u64 = 8000 * 8000;
const MAX_NAME_CHARS: usize = 100;
const PDF: &str = "application/pdf";

// Providers count in their own ways. These come near the dearest of them.
const PIXELS_IN_A_TOKEN: u64 = 750;
/// A larger image is scaled down.
const MAX_IMAGE_TOKENS: u64 = 4800;
const TOKENS_IN_A_PAGE: u64 = 2000;
/// For a PDF whose list of pages is compressed.
const BYTES_IN_A_PAGE: usize = 100 * 1024;

/// Why some bytes cannot be attached.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the attachment `{name}` {why}")]
pub struct AttachmentError {
    name: String,
    why: String,
}

fn refusal(name: &str, why: impl Into<String>) -> AttachmentError {
    AttachmentError { name: one_line(name, MAX_NAME_CHARS), why: why.into() }
}

fn too_large(name: &str) -> AttachmentError {
    refusal(name, format!("is over the limit of {} MiB", MAX_ATTACHMENT_BYTES >> 20))
}

/// A PNG, JPEG, GIF or WebP image, or a PDF.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attachment {
    /// What a model knows it by.
    pub name: String,
    /// Its type, by its content.
    pub media_type: String,
    /// The digest of its bytes.
    pub digest: String,
    /// About how many tokens a model reads for it.
    pub tokens: u64,
    /// The run that it is stored and pruned with.
    #[doc(hidden)]
    #[serde(default)]
    pub run: String,
    #[serde(skip)]
    data: Bytes,
}

impl PartialEq for Attachment {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.digest == other.digest
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("name", &self.name).field("digest", &self.digest).finish_non_exhaustive()
    }
}

fn media_type_of(data: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(data) {
        _ if data.starts_with(b"%PDF-") => Some(PDF),
        Ok(ImageType::Png) => Some("image/png"),
        Ok(ImageType::Jpeg) => Some("image/jpeg"),
        Ok(ImageType::Gif) if data.starts_with(b"GIF87a") || data.starts_with(b"GIF89a") => Some("image/gif"),
        Ok(ImageType::Webp) => Some("image/webp"),
        _ => None,
    }
}

fn pages_in(pdf: &[u8]) -> u64 {
    static PAGE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)/Type\s*/Page\b").ok());
    let listed = PAGE.as_ref().map_or(0, |page| page.find_iter(pdf).count());
    (if listed > 0 { listed } else { pdf.len().div_ceil(BYTES_IN_A_PAGE) }) as u64
}

impl Attachment {
    /// Checks the type and the size of `data`, by its first bytes. Nothing is decoded.
    pub fn new(name: &str, data: impl Into<Vec<u8>>) -> Result<Self, AttachmentError> {
        let data = data.into();
        if data.len() > MAX_ATTACHMENT_BYTES {
            return Err(too_large(name));
        }
        let media_type =
            media_type_of(&data).ok_or_else(|| refusal(name, "is not a PNG, JPEG, GIF or WebP image, or a PDF"))?;
        let tokens = if media_type == PDF {
            pages_in(&data) * TOKENS_IN_A_PAGE
        } else {
            let size = imagesize::blob_size(&data).map_err(|_| refusal(name, "is damaged: its size cannot be read"))?;
            let pixels = (size.width as u64).saturating_mul(size.height as u64);
            if pixels > MAX_PIXELS {
                let why = format!("has {} by {} pixels, and the limit is 64 million", size.width, size.height);
                return Err(refusal(name, why));
            }
            pixels.div_ceil(PIXELS_IN_A_TOKEN).min(MAX_IMAGE_TOKENS)
        };
        let name = match one_line(name.rsplit(['/', '\\']).next().unwrap_or_default(), MAX_NAME_CHARS) {
            name if name.is_empty() => media_type.replace("application", "document").replace('/', "."),
            name => name,
        };
        let digest = digest_of_bytes(&data);
        Ok(Self { name, media_type: media_type.to_owned(), digest, tokens, run: String::new(), data: data.into() })
    }

    /// As [`new`](Self::new), from a file. One that is too large is not read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, AttachmentError> {
        let path = path.as_ref();
        let name = path.to_string_lossy();
        let unreadable = |error: std::io::Error| refusal(&name, format!("cannot be read: {error}"));
        let file = std::fs::File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        if size > MAX_ATTACHMENT_BYTES as u64 {
            return Err(too_large(&name));
        }
        let mut data = Vec::with_capacity(size as usize);
        file.take(MAX_ATTACHMENT_BYTES as u64 + 1).read_to_end(&mut data).map_err(unreadable)?;
        Self::new(&name, data)
    }

    /// As [`new`](Self::new), from base64 or from a `data:` URL.
    pub fn from_base64(name: &str, text: &str) -> Result<Self, AttachmentError> {
        let in_url = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
        let mut encoded = in_url.map_or(text, |(_, encoded)| encoded).as_bytes().to_vec();
        encoded.retain(|byte| !byte.is_ascii_whitespace());
        if encoded.len() / 4 * 3 > MAX_ATTACHMENT_BYTES + 2 {
            return Err(too_large(name));
        }
        let data = STANDARD_PAD_INDIFFERENT.decode(encoded);
        Self::new(name, data.map_err(|_| refusal(name, "is not base64; an address is never fetched"))?)
    }

    /// Whether a file that starts with `data` is of a type that can be attached.
    #[doc(hidden)]
    pub fn recognises(data: &[u8]) -> bool {
        media_type_of(data).is_some()
    }

    /// Its bytes. A [`Model`](crate::model::Model) is always given them, and a message that was read from the journal has none.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Its bytes in base64.
    pub fn base64(&self) -> impl fmt::Display {
        Base64Display::new(&self.data, &STANDARD)
    }

    /// Whether it is a PDF, and not an image.
    pub fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }

    /// Swaps its bytes for `data`, as they go to the store or come from it.
    #[doc(hidden)]
    pub fn replace_data(&mut self, data: Bytes) -> Bytes {
        std::mem::replace(&mut self.data, data)
    }
}

/// Numbers the names that another file in `new` or in `earlier` has, so that a name means one file.
pub fn name_apart(new: &mut [Attachment], earlier: &[Attachment]) {
    for position in 0..new.len() {
        let (before, [attachment, ..]) = new.split_at_mut(position) else { continue };
        let given = attachment.name.clone();
        for number in 2.. {
            let clashes = |other: &Attachment| other.name == attachment.name && other.digest != attachment.digest;
            if !earlier.iter().chain(&*before).any(clashes) {
                break;
            }
            attachment.name = format!("{number}-{given}");
        }
    }
}
