//! Each program runs with no key, and prints what it sets out to show.

use std::process::Command;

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
