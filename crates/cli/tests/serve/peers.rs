//! Other people's clients, against the real binary.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use workforce_tests::peers;

use crate::support::*;

#[track_caller]
pub(crate) fn passes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

/// Runs a script of `tests/peers` against the example team, behind a token.
fn client(environment: &str, script: &str) {
    let project = example();
    let binary = binary(&project).env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    let server = Process::start(&binary, "serve");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers").join(script);
    let said = passes(binary.program(peers().join(environment).join("bin/python")).arg(script).args([
        &server.site.url,
        &caller_token(),
        env!("CARGO_BIN_EXE_workforce"),
    ]));
    assert!(said.contains("5 to 7 business days"), "{said}");
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_agentfield_sdk_discovers_and_executes() {
    client("python", "agentfield_client.py");
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_a2a_sdk_sends_streams_gets_and_lists() {
    client("python", "a2a_client.py");
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_mcp_client_uses_the_team_over_http_and_stdio() {
    client("python", "mcp_client.py");
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_openai_client_talks_to_workers_as_models() {
    client("models", "openai_client.py");
}

#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_hf_discover_validates_a_search() {
    let project = example();
    let binary = binary(&project).env("KEY", "11".repeat(32));
    project.write("workforce.toml", "[serve]\nsigning_key_env = \"KEY\"\npublic = ['ard']");
    let server = Process::start(&binary, "serve");
    let arguments =
        ["search", "--registry-url", &format!("{}/ard", server.site.url), "--federation", "none", "--json", "refund"];
    let found: Value =
        serde_json::from_str(&passes(binary.program(peers().join("ard/bin/hf-discover")).args(arguments))).unwrap();
    assert!(each(&found["results"], "displayName").contains(&"billing.refunds"), "{found}");
}

/// The other scenarios need their own fixture tools, prompts and resources, or capabilities that this server lacks.
#[test]
#[ignore = "needs .ci/install-peers"]
fn peer_mcp_conformance_scenarios_that_apply() {
    let project = example();
    project.write("workforce.toml", "serve.public = ['mcp']");
    let server = Process::start(&binary(&project), "serve");
    let legacy = [
        "server-initialize",
        "ping",
        "tools-list",
        "resources-list",
        "prompts-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let modern = [
        "tools-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
        "caching",
        "resources-list",
        "prompts-list",
        "sep-2164-resource-not-found",
    ];
    for (suite, scenarios, more) in [
        ("@modelcontextprotocol/conformance", &legacy[..], &[][..]),
        ("conformance-next", &modern, &["--spec-version", "2026-07-28"]),
    ] {
        for scenario in scenarios {
            let mut node = binary(&project).program(peers().join("node/bin/node"));
            node.arg(peers().join("node_modules").join(suite).join("dist/index.js"));
            passes(
                node.args(["server", "--url", &format!("{}/mcp", server.site.url), "--scenario", scenario]).args(more),
            );
        }
    }
}
