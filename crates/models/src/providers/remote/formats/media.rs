//! Images and PDFs in a request. Their base64 goes straight into the body, and is never held beside it.

use serde::{Serialize, Serializer};
use workforce_core::model::{Attachment, Request};

/// Room for the rest of a request that has attachments.
const TEXT_BYTES: usize = 1024 * 1024;

pub(super) struct Base64<'a>(pub(super) &'a Attachment);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0.base64())
    }
}

pub(super) struct DataUrl<'a>(pub(super) &'a Attachment);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.media_type, self.0.base64()))
    }
}

/// `body` as JSON, in a buffer that need not grow for the attachments of `request`.
pub(super) fn to_json(request: &Request, body: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let attachments = request.messages.iter().flat_map(|message| message.attachments());
    let encoded: usize = attachments.map(|attachment| attachment.data().len().div_ceil(3) * 4).sum();
    let mut json = Vec::with_capacity(if encoded > 0 { encoded + TEXT_BYTES } else { 0 });
    serde_json::to_writer(&mut json, body)?;
    Ok(json)
}
