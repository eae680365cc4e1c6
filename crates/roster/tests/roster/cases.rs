//! `cases.yaml`.

use workforce_roster::{Case, Diagnostic, read_cases};

use crate::project::*;

fn read(text: &str) -> Result<Vec<Case>, Vec<Diagnostic>> {
    read_cases(&Project::new(&[("cases.yaml", text)]).path("cases.yaml"))
}

#[test]
fn cases_are_read_in_any_spelling() {
    let list = "- request: Refund?\n  delegatedTo: a, b\n  answer-contains: yes, 5 days\n- name: Two\n  request: {order: 881}\n  tool_not_called: [shell]\n  answer_lacks: [5, no]\n";
    for text in [list.to_owned(), format!("cases:\n{list}")] {
        let cases = read(&text).unwrap();
        assert_eq!(
            (&*cases[0].name, cases[0].delegated_to.join("|"), cases[0].answer_contains.join("|")),
            ("Refund?", "a|b".into(), "yes, 5 days".into())
        );
        assert_eq!(
            (&*cases[1].name, &*cases[1].request, cases[1].answer_lacks.join("|")),
            ("Two", r#"{"order":881}"#, "5|no".into())
        );
    }
}

#[test]
fn a_case_that_would_not_run_as_written_is_an_error() {
    for (text, code, line) in [
        ("", "!invalid-cases", 1),
        ("\n- request: Hi", "!invalid-cases", 2),
        ("- tool-called: a", "!invalid-cases", 1),
        ("- request: Hi\n  delegated-too: a", "!unknown-key", 2),
        ("- request: Hi\n  answer-contains: ''", "!invalid-value", 2),
        ("- request: Order #881\n  tool-called: a", "!cut-by-comment", 1),
        ("- request: a: b", "!invalid-yaml", 1),
    ] {
        let problems = read(text).unwrap_err();
        assert_eq!((&*codes(&problems), problems[0].line()), (code, line), "{text}");
    }
}
