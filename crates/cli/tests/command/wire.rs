//! Whole runs against a provider, in both wire formats.

use serde_json::{Value, json};
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::{REFUND, binary, delegate, each, example, files, last_message, latest, latest_id, office, shell};

/// Runs one worker on `answers` in each format, and hands `test` what came of it.
fn in_both_formats(answers: &[Answer], test: impl Fn(Ran, &Provider, &Binary, &Project)) {
    for model in Provider::MODELS {
        let project = Project::new(&[]).worker("w", "Works.", "").skill("greet", "Greets.", "");
        let provider = Provider::start(answers.to_vec());
        let binary = provider.serving(binary(&project));
        test(binary.run(&["run", "w", "Hello", "--model", model]), &provider, &binary, &project);
    }
}

/// A cache mark moves with the end of the prompt, and is no part of what is cached. Text with a mark is sent as a block.
fn unmarked(value: &Value) -> Value {
    match value {
        Value::Array(blocks) if blocks.len() == 1 && blocks[0]["type"] == "text" => blocks[0]["text"].clone(),
        Value::Array(items) => items.iter().map(unmarked).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "cache_control")
            .map(|(name, value)| (name.clone(), unmarked(value)))
            .collect(),
        other => other.clone(),
    }
}

#[test]
fn the_prompt_only_grows_at_its_end_across_steps_and_processes() {
    for model in Provider::MODELS {
        let (_project, binary) = example();
        let provider = Provider::start([
            Answer::call("discover", json!({"query": "refund"})),
            Answer::call("loadSkill", json!({"name": "take-complaint"})),
            Answer::call("readResource", json!({"uri": "resource://contact"})),
            Answer::say("A week."),
            Answer::say("You are welcome."),
        ]);
        let binary = provider.serving(binary);
        for task in [REFUND, "Thanks"] {
            binary.run(&["run", "front-desk", task, "--conversation", "c", "--model", model]).exits(0);
        }
        let requests = provider.requests();
        assert_eq!(requests.len(), 5);
        for pair in requests.windows(2) {
            for part in ["system", "tools"] {
                assert_eq!(pair[0][part].to_string(), pair[1][part].to_string());
            }
            let [before, after] = [0, 1].map(|n| unmarked(&pair[n]["messages"]).as_array().unwrap().clone());
            assert!(after.len() > before.len());
            assert_eq!(before, after[..before.len()], "{model}");
        }
        let shown = binary.run(&["prompt", "front-desk", "--json"]).json();
        let sent = requests[0].get("system").unwrap_or(&requests[0]["messages"][0]["content"]);
        assert_eq!(unmarked(sent), shown["system"]);
    }
}

#[test]
fn a_429_a_500_and_a_cut_stream_are_tried_again() {
    let refuse = |status| Answer::Refuse(status, "later".to_owned());
    let answers = [refuse(429), refuse(500), Answer::Cut("Half an ans".to_owned()), Answer::say("Whole.")];
    in_both_formats(&answers, |ran, provider, _, _| {
        assert_eq!(ran.exits(0).says("trying again").stdout, "Whole.\n");
        let requests = provider.requests();
        assert!(requests.len() == 4 && requests.iter().all(|request| *request == requests[0]));
    });
}

#[test]
fn a_provider_that_stays_down_leaves_the_run_to_be_resumed_and_offline_does_not_stand_in() {
    in_both_formats(&vec![Answer::Refuse(500, "on fire".to_owned()); 4], |ran, _, binary, _| {
        assert_eq!(ran.exits(1).says("on fire").says("tried 4 times").stdout, "");
        assert_eq!(latest(binary)["status"], "interrupted");
    });
}

#[test]
fn malformed_arguments_are_told_to_the_model_and_never_sent_back() {
    let answers = [Answer::Call("loadSkill".to_owned(), "{\"name\": \"gre".to_owned()), Answer::say("Sorry.")];
    in_both_formats(&answers, |ran, provider, _, _| {
        ran.exits(0).prints("Sorry.");
        assert!(last_message(provider).contains("valid JSON"));
        let messages = provider.requests()[1]["messages"].take();
        let reply = messages.as_array().unwrap().iter().find(|message| message["role"] == "assistant").unwrap();
        assert!(
            reply["tool_calls"][0]["function"]["arguments"] == "{}" || reply["content"][0]["input"] == json!({}),
            "{reply}"
        );
    });
}

#[test]
fn a_missing_key_names_its_variable_and_starts_no_run() {
    let project = Project::new(&[]).worker("w", "Works.", "");
    let provider = Provider::start([]);
    let binary = provider.serving(binary(&project)).env("OPENAI_API_KEY", "").env("ANTHROPIC_API_KEY", "");
    for (model, variable) in Provider::MODELS.into_iter().zip(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]) {
        binary.run(&["run", "w", "Hello", "--model", model]).exits(1).says(variable);
    }
    assert!(provider.requests().is_empty() && latest(&binary).is_null());
}

#[test]
fn a_key_that_the_server_echoes_reaches_no_output_and_no_file() {
    let key = Provider::KEY;
    let failing = [
        Answer::Refuse(500, format!("retry {key}")),
        Answer::call("loadSkill", json!({"name": key})),
        Answer::Refuse(401, format!("bad key {key}")),
    ];
    for answers in [&failing[..], &[Answer::Say(format!("It is {key}."))]] {
        in_both_formats(answers, |ran, _, binary, project| {
            let shown = binary.run(&["runs", "show", &latest_id(binary), "--json"]).exits(0);
            for output in [ran.to_string(), shown.to_string()] {
                assert!(output.contains("[redacted]") && !output.contains(key), "{output}");
            }
            for (path, bytes) in files(project.folder()) {
                assert!(!String::from_utf8_lossy(&bytes).contains(key), "{path:?}");
            }
        });
    }
}

#[cfg(unix)]
#[test]
fn the_shell_is_given_no_key() {
    let (_project, provider, binary) = office("unattended = [\"shell\"]", [shell("env"), Answer::say("Done.")]);
    binary.run(&["run", "clerk", "List the variables"]).exits(0);
    let result = last_message(&provider);
    assert!(result.contains("PATH=") && !result.contains("API_KEY"), "{result}");
}

#[test]
fn the_flag_then_the_file_then_the_variable_then_the_config_names_the_model() {
    let project = Project::new(&[("workforce.toml", "model = \"alias\"\n[models]\nalias = \"openai/config\"\n")])
        .worker("plain", "Works.", "")
        .worker("picky", "Chooses.", "model: openai/file");
    let provider = Provider::start(vec![Answer::say("Hi."); 4]);
    let binary = provider.serving(binary(&project)).env("WORKFORCE_MODEL", "openai/variable");
    binary.run(&["run", "picky", "Hi", "--model", "openai/flag"]).exits(0);
    binary.run(&["run", "picky", "Hi"]).exits(0);
    binary.run(&["run", "plain", "Hi"]).exits(0);
    binary.env("WORKFORCE_MODEL", "").run(&["run", "plain", "Hi"]).exits(0);
    assert_eq!(each(&provider.requests().into(), "model"), ["flag", "file", "variable", "config"]);
}

#[test]
fn a_list_falls_back_to_the_next_model() {
    let (_project, provider, binary) = office("", [Answer::Refuse(400, "no".to_owned()), delegate("nobody")]);
    provider.then([Answer::say("Back.")]);
    binary.run(&["run", "desk", "Hi", "--model", "openai/a,anthropic/b"]).exits(0).says("falling back to anthropic/b");
    assert_eq!(each(&provider.requests().into(), "model"), ["a", "b", "a"]);
}

#[test]
fn a_gateways_secret_is_hidden_and_its_other_headers_are_not() {
    let provider = Provider::start([Answer::Say(format!("{} for support-team.", Provider::KEY))]);
    let headers = "{ X-Gateway = '${GATEWAY_SECRET}', X-Team = '${TEAM}' }";
    let config = format!("[providers.gateway]\nbase_url = '{}'\nheaders = {headers}\n", provider.address());
    let project = Project::new(&[("workforce.toml", &config)]).worker("w", "Works.", "model: gateway/m");
    let binary = binary(&project).env("GATEWAY_SECRET", Provider::KEY).env("TEAM", "support-team");
    binary.run(&["trust"]).exits(0);
    let run = binary.run(&["run", "w", "Hi", "--json"]).exits(0).json();
    assert_eq!(run["output"], "[redacted] for support-team.");
}
