//! A large API, and large attachments.

use std::time::Duration;

use serde_json::{Value, json};
use workforce_tests::{Answer, Project, Provider, png};

use crate::Row;
use crate::measure::{binary, process_peak_mib, wall_millis};

pub(crate) fn large_api() -> Vec<Row> {
    let project = Project::new(&[("workforce.toml", "[openapi.api]\nspec = 'api.json'\nurl = 'http://127.0.0.1:1'")]);
    let project = project.worker("clerk", "Calls.", "tools: ['api__*']");
    let fields: Value = (0..12).map(|number| (format!("field{number}"), json!({"type": "string"}))).collect();
    let prompt = ["prompt", "clerk", "--trust", "--json"];
    let tokens_with = |count: usize| {
        let body = json!({"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}});
        let post =
            |number| json!({"post": {"operationId": format!("add{number}"), "summary": "Adds.", "requestBody": body}});
        let paths: Value = (0..count).map(|number| (format!("/things{number}"), post(number))).collect();
        let components = json!({"schemas": {"Thing": {"type": "object", "properties": fields}}});
        project.write("api.json", &json!({"openapi": "3.1.0", "paths": paths, "components": components}).to_string());
        binary(&project).run(&prompt).exits(0).json()["tokens"].clone()
    };
    let (few, many) = (tokens_with(100), tokens_with(1000));
    let millis = wall_millis(&mut binary(&project).command(&prompt), 5);
    vec![Row(
        "`prompt` with an API of 1,000 operations".into(),
        format!("{millis:.0} ms, {many} tokens"),
        format!("with 100, {few} tokens"),
        "under 1 s, and the same tokens",
        millis < 1000.0 && few == many,
    )]
}

pub(crate) fn images() -> Vec<Row> {
    let project = Project::new(&[]).worker("eyes", "Looks.", "");
    let provider = Provider::answering(Duration::ZERO, |_| Answer::say("Ten cats."));
    let mut command = provider.serving(binary(&project)).command(&["run", "eyes", "What are these?"]);
    for number in 0..10 {
        let file = project.folder().join(format!("{number}.png"));
        std::fs::write(&file, png(2000 + number, 1500, 5 << 20)).unwrap();
        command.arg("--attach").arg(file);
    }
    let peak = process_peak_mib(&mut command);
    assert_eq!(provider.requests().len(), 1);
    vec![Row(
        "a run with ten images of 5 MiB".into(),
        format!("{peak:.0} MiB"),
        String::new(),
        "under 250 MiB",
        peak < 250.0,
    )]
}
