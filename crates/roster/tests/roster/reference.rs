//! The schemas and the reference pages agree with the code.

use std::{env, fs};

use workforce_roster::{Code, SchemaKind, read_cases, schema};

use crate::project::*;

#[test]
fn the_page_of_diagnostics_lists_every_code() {
    let rows: String =
        Code::ALL.iter().map(|code| format!("| `{}` | {} |\n", code.as_str(), code.explanation())).collect();
    let page = format!(
        "# Diagnostics\n\n\
        Each problem that `workforce check` reports has a stable code, a file, a line and a column. It is an `error` when it\n\
        keeps a declaration out, and otherwise a `warning` or a `note`. `check --strict` fails on a warning, and ignores a note.\n\
        [Files](files.md) describes the formats.\n\n\
        This page is generated from `crates/roster/src/diagnostic/code.rs`, by\n\
        `UPDATE_DOCS=1 cargo test --workspace --test roster`.\n\n\
        | code | meaning |\n|---|---|\n{rows}"
    );
    let path = repository().join("docs/reference/diagnostics.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap().replace("\r\n", "\n"), page, "set UPDATE_DOCS=1 to write it");
}

#[test]
fn each_key_of_a_schema_is_described_documented_and_known_to_the_loader() {
    let page = fs::read_to_string(repository().join("docs/reference/files.md")).unwrap();
    for (kind, path, pointer) in [
        (SchemaKind::Worker, WORKER, "/properties"),
        (SchemaKind::Team, "workforce/teams/t/TEAM.md", "/properties"),
        (SchemaKind::Skill, SKILL, "/properties"),
        (SchemaKind::Resource, "workforce/org/resources/r.md", "/properties"),
        (SchemaKind::Config, CONFIG, "/properties"),
        (SchemaKind::Cases, "cases.yaml", "/definitions/Case/properties"),
    ] {
        for (key, property) in schema(kind).pointer(pointer).unwrap().as_object().unwrap() {
            assert!(property["description"].is_string(), "{key}");
            assert!(
                [format!("`{key}`"), format!("`{key}."), format!("[{key}")].iter().any(|form| page.contains(form)),
                "{key}"
            );
            // Only a known key is reported for being given twice, or in TOML for its value.
            let project = Project::new(&[]);
            let (problems, code) = match kind {
                SchemaKind::Config => {
                    project.write(path, format!("{key} = 1"));
                    (project.loader().load().unwrap_err().diagnostics, "invalid-value")
                }
                SchemaKind::Cases => {
                    project.write(path, format!("- {key}: a\n  {key}: a"));
                    (read_cases(&project.path(path)).unwrap_err(), "duplicate-key")
                }
                _ => {
                    project.write(path, fenced(&format!("{key}: a\n{key}: a")));
                    (project.load().diagnostics, "duplicate-key")
                }
            };
            assert!(codes(&problems).contains(code), "{key}");
        }
    }
}
