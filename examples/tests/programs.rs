//! Each program runs with no key, and prints what it sets out to show.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use reqwest::Method;
use serde_json::{Value, json};
use workforce_tests::{Process, Site, send};

/// `program` succeeds, and prints `expected` in that order.
#[track_caller]
fn assert_prints(program: &str, expected: &[&str]) {
    let output = Command::new(program).env_remove("WORKFORCE_MODEL").output().expect("the program starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8_lossy(&output.stdout);
    expected.iter().fold(&*printed, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("{part:?} is missing from:\n{printed}"),
    });
}

#[test]
fn the_first_app_delegates_and_answers() {
    let steps = ["front-desk calls delegate", "  billing.refunds calls readResource", "5 to 7 business days"];
    assert_prints(env!("CARGO_BIN_EXE_first_app"), &steps);
}

#[test]
fn the_typed_tool_gives_a_typed_answer() {
    assert_prints(env!("CARGO_BIN_EXE_typed_tool"), &["Order 881 is in Rotterdam, and arrives in 2 days."]);
}

#[test]
fn the_custom_capability_adds_a_section_a_domain_and_a_tool() {
    assert_prints(env!("CARGO_BIN_EXE_custom_capability"), &["call the database team.", "reload the proxy"]);
}

#[test]
fn the_door_alone_filters_and_ranks() {
    assert_prints(env!("CARGO_BIN_EXE_door_alone"), &["orders: ", "refunds: ", r#""entries":[{"id":"customers""#]);
}

#[test]
fn skills_move_from_the_prompt_to_the_door() {
    let before_and_after = ["system context", "request-refund", "Call discover first", "lists 0", "request-refund"];
    assert_prints(env!("CARGO_BIN_EXE_skills_behind_the_door"), &before_and_after);
}

#[tokio::test]
async fn the_shop_keeps_customers_apart_hides_cards_and_holds_a_refund() {
    let home = workforce_tests::Project::new(&[]);
    let mut shop = Command::new(env!("CARGO_BIN_EXE_shop"));
    let mut child = shop.env("XDG_CONFIG_HOME", home.folder()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let shop = Process { site: Site::at(url).with_token(None), child };
    let post = async |session: &str, path: &str, body: Value| {
        let request = shop.site.request(Method::POST, &format!("/v1/runs{path}?wait=true"));
        send(request.header("x-session", session).json(&body)).await
    };
    let ask = async |session: &str, task: &str| post(session, "", json!({"worker": "desk", "task": task})).await;

    ask("nobody", "Where is 881").await.is(401);
    assert_eq!(ask("first", "Where is 881").await.is(200)["output"], "Order 881 is a kettle.");
    assert!(ask("second", "Where is 881").await.text.contains("You have no order 881."));
    assert_eq!(ask("first", "Use 4111 1111 1111 1111.").await.is(200)["output"], "You wrote: Use [card].");

    let run = format!("/{}", ask("first", "Refund 881").await.is(200)["run"].as_str().unwrap());
    post("first", &format!("{run}/approve"), json!({})).await.is(403);
    post("office", &format!("{run}/approve"), json!({})).await.is(200);
    let read = shop.site.request(Method::GET, &format!("/v1/runs{run}")).header("x-session", "first");
    assert_eq!(send(read).await.is(200)["output"], "We have refunded a kettle.");
}
