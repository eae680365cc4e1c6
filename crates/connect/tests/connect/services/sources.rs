//! The built-in providers, at their paths on Linux.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use workforce_connect::services::{Record, ServiceDiscovery};

use super::Machine;

fn one(name: &str) -> Value {
    json!({name: {"command": "npx", "args": [name]}})
}

#[tokio::test]
async fn every_file_is_read_at_its_real_path() {
    let machine = Machine::new();
    let project = machine.path("project").display().to_string();
    let projects = json!({project: {"mcpServers": one("local")}, "/other": {"mcpServers": one("foreign")}});
    machine
        .write("home/.ares/mcp-registry.json", json!({"servers": [{"name": "a", "command": "npx", "args": ["user"]}]}));
    machine.write("home/.claude.json", json!({"mcpServers": one("user"), "projects": projects}));
    machine
        .write("project/.mcp.json", json!({"mcpServers": {"shared": {"type": "sse", "url": "https://a.example/sse"}}}));
    machine.write("home/.config/Claude/claude_desktop_config.json", json!({"mcpServers": one("desktop")}));
    machine.write("home/.cursor/mcp.json", json!({"mcpServers": one("cursor")}));
    machine.write("project/.cursor/mcp.json", json!({"mcpServers": {"near": {"command": "npx", "args": ["cursor"]}}}));
    machine.write(
        "home/.config/Code/User/mcp.json",
        json!({"servers": {"off": {"command": "x", "disabled": true}, "code": {"url": "https://b.example"}}}),
    );
    machine.write(
        "project/.vscode/mcp.json",
        "\u{feff}// note\n{\"servers\": {\"space\": {\"command\": \"x\", \"env\": {\"A\": 1, \"B\": null},},},}",
    );

    let discovery = ServiceDiscovery::standard(&machine.places());
    assert_eq!(discovery.cycle().await.unwrap().problems, []);
    let services = discovery.list().await.unwrap();
    let mut found: Vec<_> = services
        .iter()
        .map(|it| {
            format!(
                "{} {} {} {}",
                it.name(),
                it.best().transport(),
                it.sources().join("+"),
                it.best().confidence().percent()
            )
        })
        .collect();
    found.sort();
    let expected = [
        "a stdio ares+claude-code 100",
        "code http vscode 95",
        "desktop stdio claude-desktop 95",
        "local stdio claude-code 95",
        "near stdio cursor 95",
        "shared sse claude-code 95",
        "space stdio vscode 95",
    ];
    assert_eq!(found, expected);
}

#[tokio::test]
async fn editors_variables_are_filled_and_inputs_are_unresolved() {
    let machine = Machine::new();
    let servers = json!({
        "asks": {"command": "a", "env": {"KEY": "${input:key}"}},
        "files": {"command": "b", "args": ["${workspaceFolder}/x", "${userHome}", "${env:MODE}"]},
    });
    machine.write("project/.vscode/mcp.json", json!({"servers": servers}));
    let discovery = ServiceDiscovery::standard(&machine.places());
    discovery.cycle().await.unwrap();
    let services = discovery.list().await.unwrap();
    assert!(services[0].best().unresolved().unwrap().contains("editor"));
    let [project, home] = ["project/x", "home"].map(|path| machine.path(path).display().to_string());
    assert_eq!(services[1].best().digest(), Record::program("", "b", [&project, &home, "${MODE}"]).digest());
}

#[tokio::test]
async fn a_broken_file_or_entry_is_reported_and_costs_nothing() {
    let machine = Machine::new();
    machine.write("project/.cursor/mcp.json", json!({"mcpServers": one("a")}));
    machine.write("home/.cursor/mcp.json", json!({"mcpServers": {"b": {"command": "b"}, "c": {"command": "c"}}}));
    let discovery = ServiceDiscovery::standard(&machine.places());
    discovery.cycle().await.unwrap();

    machine.write("project/.cursor/mcp.json", "{\n\"mcpServers\": hunter2 }");
    machine.write(
        "home/.cursor/mcp.json",
        json!({"mcpServers": {"b": {"command": "b", "args": "hunter2"}, "d": {"command": "d"}}}),
    );
    machine.write("project/.mcp.json", "[".repeat(100_000));
    std::fs::create_dir_all(machine.path("home/.claude.json")).unwrap();
    let report = discovery.cycle().await.unwrap();
    let said: Vec<_> = report.problems.iter().map(|problem| problem.to_string()).collect();
    assert_eq!(said.len(), 4, "{said:?}");
    assert!(said[2].contains("project/.cursor/mcp.json: it is not valid JSON at line 2"), "{said:?}");
    assert!(said[3].ends_with("server `b`: its `args` must be a list of texts") && !said.concat().contains("hunter2"));
    assert_eq!((report.added.len(), report.updated.len(), report.removed.len()), (1, 0, 1));
    let services = discovery.list().await.unwrap();
    assert_eq!(services.iter().map(|service| service.name()).collect::<Vec<_>>(), ["a", "b", "d"]);
}

#[tokio::test]
async fn programs_on_path_are_found_by_name_and_not_run() {
    let machine = Machine::new();
    for (name, mode) in [("mcp-server-git", 0o755), ("notes-mcp", 0o755), ("mcp-server-text", 0o644), ("other", 0o755)]
    {
        machine.write(&format!("bin/{name}"), format!("#!/bin/sh\n: >{}", machine.path("ran").display()));
        std::fs::set_permissions(machine.path(&format!("bin/{name}")), PermissionsExt::from_mode(mode)).unwrap();
    }
    machine.write("project/.mcp.json", json!({"mcpServers": {"git": {"command": "mcp-server-git"}}}));
    let discovery = ServiceDiscovery::standard(&machine.places());
    discovery.cycle().await.unwrap();
    let services = discovery.list().await.unwrap();
    let found: Vec<_> = services.iter().map(|service| (service.name(), service.sources())).collect();
    assert_eq!(found, [("git", vec!["claude-code", "path"]), ("notes-mcp", vec!["path"])]);
    assert!(!machine.path("ran").exists());
}

#[tokio::test]
async fn an_id_survives_any_number_of_shells_and_a_new_password() {
    let machine = Machine::new();
    let mut args = ["/c", "cmd"].repeat(50_000);
    args.extend(["/c", "notes-mcp"]);
    let url = |password: &str| format!("https://me:{password}@host:${{PORT}}/mcp#{password}");
    let servers = json!({"a": {"command": "cmd", "args": args}, "b": {"url": url("old")}});
    machine.write("project/.mcp.json", json!({"mcpServers": servers}));
    let discovery = ServiceDiscovery::standard(&machine.places());
    discovery.cycle().await.unwrap();
    let services = discovery.list().await.unwrap();
    assert_eq!(services[0].best().service_id(), Record::program("", "notes-mcp", [""; 0]).service_id());
    assert_eq!(services[1].best().service_id(), Record::url("", &url("new")).service_id());
}
