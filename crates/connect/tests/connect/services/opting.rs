//! Nothing that was found runs before it is chosen.

use serde_json::json;
use workforce_connect::services::{McpHealthChecker, Places, Record, ServiceDiscovery, checker_of_chosen, pin};
use workforce_core::remote::Health;
use workforce_roster::McpServer;

use super::Machine;
use crate::mcp::{Rig, SCRIPT, pairs};

fn define(machine: &Machine, given: &str) -> String {
    let server = json!({"command": "sh", "args": ["server.sh"], "env": {"GIVEN": given}});
    machine.write("project/.mcp.json", json!({"mcpServers": {"my notes!": server}}));
    machine.write("project/server.sh", SCRIPT);
    Record::program("", "sh", ["server.sh"]).service_id().to_owned()
}

#[tokio::test]
async fn health_starts_only_what_is_allowed_and_finds_a_bare_command_on_path() {
    let machine = Machine::new();
    let id = define(&machine, "a");
    let places = Places::with_variables(machine.path("project"), pairs(&[("PATH", &std::env::var("PATH").unwrap())]));
    let check = async |allowed: bool| {
        let checker = McpHealthChecker::new(places.clone(), move |record| allowed && record.name() == "my notes!");
        let discovery = ServiceDiscovery::standard(&machine.places()).health_checker(checker);
        discovery.cycle().await.unwrap();
        discovery.check_health().await.unwrap();
        let checkup = discovery.get(&id).await.unwrap().checkup().unwrap().clone();
        (checkup.health, checkup.message)
    };
    assert_eq!(check(false).await, (Health::Unknown, "not checked: it has not been opted into".to_owned()));
    assert!(!machine.path("project/starts").exists());
    assert_eq!(check(true).await, (Health::Active, "5 tools".to_owned()));
    machine.write("project/broken", "");
    let (health, message) = check(true).await;
    assert!(health == Health::Inactive && message.contains("cannot open the database"), "{message}");
}

#[tokio::test]
async fn a_reference_runs_until_what_it_points_at_changes() {
    let machine = Machine::new();
    let id = define(&machine, "first");
    let digest = pin("", &id, None, &machine.places()).await.unwrap().record.digest().to_owned();
    let server = McpServer { service: Some(id.clone()), digest: Some(digest), ..McpServer::default() };
    let rig = |server: &McpServer| {
        let rig = Rig::new(McpServer::default(), &[]);
        rig.servers.configure(&[("s".to_owned(), server.clone())].into(), &machine.path("project"), &[]);
        rig
    };
    let running = rig(&server);
    assert_eq!(running.ensure().await, [""; 0]);
    assert_eq!(running.call("env", json!({})).await.unwrap(), "first unset ");

    define(&machine, "second");
    for server in [&server, &McpServer { digest: None, ..server.clone() }] {
        let problems = rig(server).ensure().await.concat();
        assert!(problems.contains(&format!("`workforce services use {id} --name s`")), "{problems}");
    }
    assert_eq!(std::fs::read_to_string(machine.path("project/starts")).unwrap().lines().count(), 1);
}

#[tokio::test]
async fn pinning_adds_or_renews_a_reference_and_changes_nothing_else() {
    let (machine, before) = (Machine::new(), "# mine\r\nmodel  =  'x'   # kept");
    let (id, places) = (define(&machine, "hunter2"), machine.places());
    let first = pin(before, &id, None, &places).await.unwrap();
    let digest = first.record.digest();
    assert_eq!(
        first.text,
        format!("{before}\r\n\r\n[mcp.my_notes]\r\nservice = \"{id}\"\r\ndigest = \"{digest}\"\r\n")
    );
    assert_eq!(pin(&first.text, &id, None, &places).await.unwrap().text, first.text);

    define(&machine, "changed");
    let edited = first.text.replace("my_notes", "mine") + "timeout = 5 # kept\r\n";
    let second = pin(&edited, &id, None, &places).await.unwrap();
    assert_ne!(second.record.digest(), digest);
    assert_eq!(second.text, edited.replace(digest, second.record.digest()));
    let bare = format!("[mcp.a]\nservice = '{id}'\n");
    assert_eq!(
        pin(&bare, &id, None, &places).await.unwrap().text,
        format!("{bare}digest = \"{}\"\n", second.record.digest())
    );

    for (config, id, name, cause) in [
        ("", "my notes!", None, "did you mean `sh-"),
        ("", &id, Some("a__b"), "try `a_b`"),
        ("[mcp.my_notes]\ncommand = 'x'", &id, None, "--name"),
        ("mcp = {}", &id, None, "cannot be added to"),
        ("\nkey = hunter2", &id, None, "line 2"),
    ] {
        let fault = pin(config, id, name, &places).await.unwrap_err();
        assert!(fault.contains(cause) && !fault.contains("hunter2"), "{fault}");
    }
}

#[tokio::test]
async fn a_chosen_service_is_checked_with_its_settings_until_it_changes() {
    let machine = Machine::new();
    let id = define(&machine, "first");
    let digest = pin("", &id, None, &machine.places()).await.unwrap().record.digest().to_owned();
    // The machine's own PATH has no `sh`, so the check passes only with this one.
    let env = pairs(&[("PATH", &std::env::var("PATH").unwrap())]);
    let chosen = McpServer { service: Some(id.clone()), digest: Some(digest), env, ..McpServer::default() };
    let discovery =
        ServiceDiscovery::standard(&machine.places()).health_checker(checker_of_chosen(machine.places(), vec![chosen]));
    for (given, health) in [("first", Health::Active), ("second", Health::Unknown)] {
        define(&machine, given);
        discovery.cycle().await.unwrap();
        discovery.check_health().await.unwrap();
        assert_eq!(discovery.get(&id).await.unwrap().health(), health);
    }
    assert_eq!(std::fs::read_to_string(machine.path("project/starts")).unwrap().lines().count(), 1);
}
