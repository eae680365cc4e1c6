//! `workforce state copy`.

use serde_json::json;
use workforce_tests::{Servers, unique_name};

use crate::nodes::{binary, everything, model, office};

#[tokio::test]
#[ignore = "needs servers"]
async fn a_copy_is_whole_and_its_runs_go_on_in_postgres() {
    let (servers, model, schema) = (Servers::shared(), model(), unique_name());
    let (project, url) = (office().worker("scribe", "Writes.", ""), servers.state(&schema));
    let before = model.serving(binary(&project));
    let after = before.clone().env("WORKFORCE_STATE", &url);
    before.run(&["state", "copy", &url]).exits(1).says("there is no state file");
    before.run(&["hire", "temp", "--description", "Helps.", "--instructions", "Help."]).exits(0);
    before.run(&["run", "desk", "scribe ü \\u0000 'x'", "--conversation", "c"]).exits(0);
    let waiting = before.run(&["run", "desk", "clerk 7", "--trust", "--json"]).exits(3).json();
    let original = everything(&before);

    // A copy that does not read back the same leaves nothing behind.
    after.run(&["state", "copy", &url]).exits(1).says("goes from a SQLite file");
    workforce_store::Location::parse(url.as_ref()).unwrap().open().await.unwrap().close().await;
    let meddle = "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.at = 1; RETURN new; END'; \
                  CREATE TRIGGER meddle BEFORE INSERT ON steps FOR EACH ROW EXECUTE FUNCTION meddle()";
    servers.sql(&schema, meddle).await.unwrap();
    before.run(&["state", "copy", &url]).exits(1).says("differently at row 1 of `steps`");
    servers.sql(&schema, "DROP FUNCTION meddle CASCADE").await.unwrap();

    let copied = after.run(&["state", "copy", ".workforce/state.db", &url, "--json"]).exits(0);
    let rows = &copied.json()["rows"];
    assert_eq!((&rows["runs"], &rows["steps"]), (&json!(4), &json!(17)));
    assert!(["definitions", "inventory", "lifetimes"].iter().all(|table| rows[table].as_u64() > Some(3)), "{rows}");
    let to = url.replace(&format!(":{}", servers.password()), "");
    assert_eq!(copied.json(), json!({"from": ".workforce/state.db", "to": to, "rows": rows}));
    assert!(!copied.to_string().contains(&servers.password()));
    assert_eq!(everything(&after), original);
    for report in [&["usage", "--by", "day"][..], &["usage", "--by", "model"], &["usage"], &["gaps", "--trust"]] {
        let [on_sqlite, on_postgres] =
            [&before, &after].map(|it| it.run(&[report, &["--json"]].concat()).exits(0).json());
        assert_ne!(on_sqlite, json!([]));
        assert_eq!(on_sqlite, on_postgres);
    }
    before.run(&["state", "copy", &url]).exits(1).says("is in use already");

    after.run(&["runs", "approve", waiting["run"].as_str().unwrap(), "--trust"]).exits(0).prints("paid 7");
    after.run(&["run", "desk", "scribe more", "--conversation", "c"]).exits(0);
    assert!(model.requests().last().unwrap().to_string().contains("scribe did ü"));
    after.run(&["discover", "--domain", "workers"]).exits(0).prints("hired.temp");
    assert_eq!(everything(&before), original);
}
