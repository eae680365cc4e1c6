//! The tools of an MCP server: which of them wait, the names that restrictions bind on, and the server's secrets.

use serde_json::json;
use workforce::{Builder, EventKind, Status, Workforce};
use workforce_tests::Project;

use crate::support::*;

const SERVER: &str = r#"
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"},"annotations":{"%s":true}}' "$1" "$2"; }
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"server/discover"'*) answer '"error":{"code":-32601,"message":"no such method"}' ;;
    *'"initialize"'*)
      answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*)
      answer "\"result\":{\"tools\":[$(tool files.read readOnlyHint),$(tool files.wipe destructiveHint),$(tool send idempotentHint)]}" ;;
    *'"tools/call"'*) answer "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$GIVEN $SHOP_TOKEN $REGION\"}]}" ;;
  esac
done
"#;

/// A worker with these `keys`, and the server `s` with these `settings` after its own.
fn served(keys: &str, settings: &str) -> Project {
    let project = solo(&format!("discover: []\n{keys}"));
    project.write("../server.sh", SERVER);
    project.write("workforce.toml", &format!("[mcp.s]\ncommand = 'sh'\nargs = ['server.sh']\n{settings}"));
    project
}

/// The tools that the worker holds, without their server's prefix and hash, each with `!` if a call of it waits.
async fn held(builder: Builder) -> String {
    let team = open(builder.trust()).await;
    let mut held = Vec::new();
    for name in tool_names(&team, "solo").await {
        let outcome = team.run("solo", &script(&[&[(&name, json!({}))]])).await.unwrap();
        let short = ["read", "wipe", "send"].into_iter().find(|short| name.contains(short)).unwrap();
        held.push(format!("{short}{}", if outcome.status == Status::Waiting { "!" } else { "" }));
    }
    team.close().await;
    held.join(" ")
}

#[tokio::test]
async fn a_servers_tool_waits_unless_it_only_reads_or_is_unattended_and_restrictions_bind_on_its_own_name() {
    let whole_server = "[tools]\nunattended = ['mcp__s']";
    let cases = [
        ("tools: mcp__s", "", "read wipe! send!"),
        ("tools: mcp__s", whole_server, "read wipe send"),
        ("tools: mcp__s", "[tools]\nunattended = ['mcp__s__files.wipe']", "read wipe send!"),
        ("tools: mcp__s", "approve = ['files.*']\n[tools]\nunattended = ['*']", "read! wipe! send"),
        ("tools: mcp__s\napprove: mcp__s__files.wipe", whole_server, "read wipe! send"),
        ("tools: mcp__s\napprove: mcp__s__files_read*", "", "read! wipe! send!"),
        ("tools: mcp__s\ndisallowedTools: mcp__s__files.wipe", whole_server, "read send"),
        ("tools: mcp__s__files.read", "", "read"),
        ("tools: mcp__s\npermissionMode: plan", whole_server, "read"),
        ("tools: mcp__s\npermission: {s_send: deny, 's_*wipe': ask}", whole_server, "read wipe!"),
    ];
    for (keys, settings, expected) in cases {
        assert_eq!(held(staged(&served(keys, settings))).await, expected, "{keys} with {settings}");
    }
    let project = served("tools: mcp__s", "");
    assert_eq!(held(staged(&project).unattended(["mcp__s"]).approve(["mcp__s__files.*"])).await, "read! wipe! send");
}

async fn notices(team: &Workforce) -> String {
    let (mut run, mut notices) = (team.stream("solo", "Hi").await.unwrap(), String::new());
    while let Some(event) = run.next_event().await {
        if let EventKind::Notice { message, .. } = event.kind {
            notices += &message;
        }
    }
    notices
}

#[tokio::test]
async fn in_process_a_restriction_that_matches_nothing_is_a_warning() {
    let keys =
        "tools: mcp__s\napprove: [mcp__s__files.wipes, mcp__t__send]\ndisallowedTools: [mcp__s__x*, shell, juggle]";
    let project = served(keys, "approve = ['sned', 'send']");
    let team = open(staged(&project).trust()).await;
    assert_eq!(codes(&team), ["restriction-matches-nothing"; 2]);
    let said = notices(&team).await;
    for pattern in
        ["`mcp__s__files.wipes` in `approve`", "`mcp__s__x*` in `disallowedTools`", "`sned` in its `approve`"]
    {
        assert_says(&said, pattern);
    }
    assert_eq!((said.matches("restricts nothing").count(), notices(&team).await.as_str()), (3, ""));
}

#[tokio::test]
async fn a_secret_that_a_server_was_given_is_hidden_in_what_it_returns() {
    if !in_environment(&[("SHOP_PAT", "value-of-a-variable")]) {
        return;
    }
    let env = "env = { GIVEN = '${SHOP_PAT}', SHOP_TOKEN = 'value-in-the-file', REGION = 'europe-west' }";
    let project = served("tools: mcp__s__files.read", env);
    let team = open(staged(&project).trust()).await;
    let tool = tool_names(&team, "solo").await.remove(0);
    assert_eq!(call(&team, "solo", &tool, json!({})).await.content, "[redacted] [redacted] europe-west");
}
