//! Tools whose schemas providers refuse as they are written.

use serde_json::{Value, json};
use workforce_core::tool::ToolSpec;

use super::mock::Mock;
use super::{PROVIDERS, request, says, step};

/// A schema, and what is sent for it.
pub(super) fn awkward_schemas() -> Vec<(Value, Value)> {
    let text = json!({"type": "string"});
    let by_id = json!({"properties": {"kind": {"const": "id"}, "id": text}, "required": ["kind", "id"]});
    let by_name = json!({"properties": {"kind": {"const": "name"}, "name": text}, "required": ["kind", "name"]});
    let either = json!({"kind": {"anyOf": [{"const": "id"}, {"const": "name"}]}, "id": text, "name": text});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let cyclic = json!({"a": {"$ref": "#/$defs/a"}});
    vec![
        (json!({"type": "object"}), object(json!({}))),
        (json!({"anyOf": [by_id, by_name]}), json!({"type": "object", "properties": either, "required": ["kind"]})),
        (object(json!({"tags": {"type": "array"}})), object(json!({"tags": {"type": "array", "items": {}}}))),
        (object(json!({"type": true})), object(json!({"type": {}}))),
        (json!({"$ref": "#/$defs/a", "$defs": cyclic}), json!({"type": "object", "properties": {}, "$defs": cyclic})),
    ]
}

#[tokio::test]
async fn every_format_sends_a_plain_object_whose_arrays_have_items() {
    let places = [
        "/tools/0/parameters",
        "/tools/0/function/parameters",
        "/tools/0/input_schema",
        "/tools/0/functionDeclarations/0/parametersJsonSchema",
        "/tools/0/function/parameters",
    ];
    for (provider, place) in PROVIDERS.into_iter().zip(places) {
        for (written, expected) in awkward_schemas() {
            let mock = Mock::start([says(provider, "Hi")]).await;
            let mut request = request();
            request.tools = vec![ToolSpec::new("find", "Finds.", written)];
            step(&*mock.model(&format!("{provider}/m")), &mut request).await;
            assert_eq!(mock.sent()[0].body.pointer(place), Some(&expected), "{provider}");
        }
    }
}
