//! A tool's result as what a model reads: text, and the images and PDFs that come with it.

use serde_json::Value;
use workforce_core::model::{Attachment, MAX_ATTACHMENTS};

pub(crate) fn read(result: &Value) -> (String, Vec<Attachment>) {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut attachments = Vec::new();
    let mut parts: Vec<String> = blocks.iter().map(|each| block(each, &mut attachments)).collect();
    let structured = &result["structuredContent"];
    if !structured.is_null() && !says_the_same(structured, &parts) {
        parts.push(structured.to_string());
    }
    let text = Some(parts.join("\n")).filter(|text| !text.is_empty()).unwrap_or_else(|| "[no output]".to_owned());
    (text, attachments)
}

/// The SDKs wrap a value that is not an object as `{"result": value}`, and give a list as one text for each item.
fn says_the_same(structured: &Value, texts: &[String]) -> bool {
    let is_written = |value: &Value| {
        texts.iter().any(|text| value == text || serde_json::from_str::<Value>(text).is_ok_and(|read| read == *value))
    };
    let only_field = structured.as_object().filter(|fields| fields.len() == 1).and_then(|it| it.values().next());
    let has_each_item = |list: &Value| list.as_array().is_some_and(|it| !it.is_empty() && it.iter().all(is_written));
    is_written(structured) || only_field.is_some_and(|value| is_written(value) || has_each_item(value))
}

fn block(block: &Value, attachments: &mut Vec<Attachment>) -> String {
    let resource = &block["resource"];
    match field(block, "type") {
        "text" => field(block, "text").to_owned(),
        kind @ ("image" | "audio") => format!("[{kind}: {}]", binary(block, "data", attachments)),
        "resource" if resource["text"].is_string() => {
            format!("[resource {}]\n{}", field(resource, "uri"), field(resource, "text"))
        }
        "resource" => format!("[resource {}: {}]", field(resource, "uri"), binary(resource, "blob", attachments)),
        "resource_link" => {
            let link =
                format!("[link {}: {}] {}", field(block, "name"), field(block, "uri"), field(block, "description"));
            link.trim_end().to_owned()
        }
        other => format!("[content of the type `{other}`, not shown]"),
    }
}

/// Attaches what can be attached, and says what it was.
fn binary(holder: &Value, key: &str, attachments: &mut Vec<Attachment>) -> String {
    let data = field(holder, key);
    match Attachment::from_base64(field(holder, "uri"), data) {
        Ok(attachment) if attachments.len() < MAX_ATTACHMENTS => {
            let media_type = attachment.media_type.clone();
            attachments.push(attachment);
            media_type
        }
        _ => {
            let bytes = data.trim_end_matches('=').len() * 3 / 4;
            format!("{}, {bytes} bytes, not shown", holder["mimeType"].as_str().unwrap_or("binary"))
        }
    }
}

fn field<'a>(holder: &'a Value, key: &str) -> &'a str {
    holder[key].as_str().unwrap_or_default()
}
