//! A tool's result as the text that a model reads.

use serde_json::Value;

pub(crate) fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut parts: Vec<String> = blocks.iter().map(block).collect();
    // A server that gives both is meant to say the same in each.
    if !result["structuredContent"].is_null() && !blocks.iter().any(|block| block["type"] == "text") {
        parts.push(result["structuredContent"].to_string());
    }
    Some(parts.join("\n")).filter(|text| !text.is_empty()).unwrap_or_else(|| "[no output]".to_owned())
}

fn block(block: &Value) -> String {
    let resource = &block["resource"];
    match field(block, "type") {
        "text" => field(block, "text").to_owned(),
        kind @ ("image" | "audio") => format!("[{kind}: {}]", binary(block, "data")),
        "resource" if resource["text"].is_string() => {
            format!("[resource {}]\n{}", field(resource, "uri"), field(resource, "text"))
        }
        "resource" => format!("[resource {}: {}]", field(resource, "uri"), binary(resource, "blob")),
        "resource_link" => {
            let link =
                format!("[link {}: {}] {}", field(block, "name"), field(block, "uri"), field(block, "description"));
            link.trim_end().to_owned()
        }
        other => format!("[content of the type `{other}`, not shown]"),
    }
}

fn binary(holder: &Value, key: &str) -> String {
    let bytes = field(holder, key).trim_end_matches('=').len() * 3 / 4;
    format!("{}, {bytes} bytes, not shown", holder["mimeType"].as_str().unwrap_or("binary"))
}

fn field<'a>(holder: &'a Value, key: &str) -> &'a str {
    holder[key].as_str().unwrap_or_default()
}
