//! Prices and context windows, as a run uses and shows them.

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider};

use crate::support::{binary, delegate, latest};

/// It costs 1 for a million tokens in and 5 for a million out, and has a window of 200,000.
const LISTED: &str = "anthropic/claude-haiku-4-5";

fn worker(config: &str, keys: &str, answers: Vec<Answer>) -> (Project, Provider, Binary) {
    let project = Project::new(&[("workforce.toml", config)]).worker("w", "Works.", keys);
    let provider = Provider::start(answers);
    let binary = provider.serving(binary(&project));
    (project, provider, binary)
}

#[test]
fn a_listed_model_has_a_price_with_no_settings_and_the_settings_win() {
    let own = format!("[prices.\"{LISTED}\"]\ninput = 1000\noutput = 0\n");
    for (config, cost) in [("", 0.00015), (own.as_str(), 0.1)] {
        let (_project, _provider, binary) = worker(config, "limits: {cost: 1}", vec![Answer::say("Hi.")]);
        let run = binary.run(&["run", "w", "Go", "--model", LISTED, "--json"]).exits(0).json();
        assert!((run["usage"]["cost"].as_f64().unwrap() - cost).abs() < 1e-12, "{run}");
    }
}

#[test]
fn an_unknown_price_is_shown_as_unknown() {
    let answers = vec![Answer::say("Hi."), delegate("aide"), Answer::say("Done."), Answer::say("Done.")];
    let (project, _provider, binary) = worker("[prices.\"openai/priced\"]\ninput = 1000\noutput = 0\n", "", answers);
    binary.run(&["run", "w", "Go"]).exits(0).says("cost unknown");
    let usage = latest(&binary)["usage"].take();
    assert_eq!([&usage["cost"], &usage["unpriced_calls"]], [&Value::Null, &json!(1)]);

    let _project = project.worker("aide", "Helps.", "model: openai/priced");
    binary.run(&["run", "w", "Go"]).exits(0).says("cost at least 0.1000");
}

#[test]
fn the_listed_window_decides_when_a_history_is_summarised() {
    // Together these are over three quarters of the default window, and under that of the listed one.
    let long = Answer::Say("word ".repeat(45_000));
    for (model, requests) in [(LISTED, 3), ("anthropic/unlisted", 4)] {
        let answers = vec![long.clone(), long.clone(), Answer::say("Short."), Answer::say("Short.")];
        let (_project, provider, binary) = worker("", "", answers);
        for task in ["One", "Two", "Three"] {
            binary.run(&["run", "w", task, "--model", model, "--conversation", "c"]).exits(0);
        }
        assert_eq!(provider.requests().len(), requests, "{model}");
    }
}
