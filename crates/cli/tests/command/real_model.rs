//! The default prompts, on a real language model.

use crate::support::{REFUND, example};

#[test]
#[ignore = "needs an OpenAI-compatible server: set WORKFORCE_REAL_BASE_URL and WORKFORCE_REAL_MODEL"]
fn real_model_discovers_and_then_delegates_or_loads_a_skill() {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}"));
    let (project, binary) = example();
    let address = variable("WORKFORCE_REAL_BASE_URL");
    let provider = format!("base_url = {address:?}\napi_key_env = \"REAL_API_KEY\"\nparallel_tool_calls = false\n");
    let config = format!("[providers.real]\n{provider}temperature = 0\nmax_tokens = 400\n[limits.tree]\nsteps = 10\n");
    project.write("workforce.toml", &config);
    let binary = binary
        .env("REAL_API_KEY", std::env::var("WORKFORCE_REAL_API_KEY").unwrap_or_else(|_| "none".to_owned()))
        .env("WORKFORCE_MODEL", format!("real/{}", variable("WORKFORCE_REAL_MODEL")));

    let run = binary.run(&["run", "front-desk", REFUND, "--trust", "--json"]).json();
    let id = run["run"].as_str().unwrap();
    println!("{}", binary.run(&["runs", "show", id]).stdout);
    let events = binary.run(&["runs", "show", id, "--json"]).json()["events"].take();
    let own = events.as_array().unwrap().iter().filter(|event| event["run"] == id && event["is_error"] == false);
    let tools: Vec<&str> = own.filter_map(|event| event["tool"].as_str()).collect();
    let mut after_discover = tools.iter().skip_while(|tool| **tool != "discover");
    assert!(
        after_discover.any(|tool| ["delegate", "loadSkill"].contains(tool)),
        "the calls that went through: {tools:?}"
    );
    assert_eq!(run["status"], "completed");
}
