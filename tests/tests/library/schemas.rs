//! Typed input and output.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use workforce::Error;
use workforce::model::Scripted;

use crate::support::*;

const DAYS: &str = "{type: object, required: [days], properties: {days: {type: integer}}}";

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Wait {
    days: u32,
}

#[tokio::test]
async fn input_is_validated_before_a_run_starts_for_people_and_for_workers() {
    let team = open(staged(&solo(&format!("input: {DAYS}")).worker("boss", "Leads.", ""))).await;
    for (worker, task, why) in
        [("solo", "soon", "not JSON"), ("solo", r#"{"days": "x"}"#, "/days"), ("boss", " ", "empty")]
    {
        let Err(Error::Invalid(fault)) = team.run(worker, task).await else { panic!("{task} was taken") };
        assert_says(fault, why);
    }
    assert!(team.runs(10).await.unwrap().is_empty());
    let answers = call_all(&team, "boss", &[delegate("solo", "soon"), delegate("solo", r#"{"days": 2}"#)]).await;
    assert_refused(&answers[0], r#""required":["days"]"#);
    assert_eq!((&*answers[1].content, team.runs(10).await.unwrap().len()), ("solo answers", 2));
}

#[tokio::test]
async fn a_wrong_answer_is_shown_its_mistake_and_the_right_one_deserialises() {
    let model = Scripted::new().say(r#"{"days": "five"}"#).say("```json\n{\"days\": 5}\n```");
    let outcome = open(staged(&solo(&format!("output: {DAYS}"))).model(model.clone())).await.run("solo", "Go").await;
    let outcome = outcome.unwrap();
    assert_eq!((&outcome.output, outcome.parse::<Wait>().unwrap()), (&Some(json!({"days": 5})), Wait { days: 5 }));
    assert_says(outcome.parse::<Vec<u8>>().unwrap_err(), "is not a");
    assert_says(last_message(&model.requests()[1]), "at /days");
}

#[tokio::test]
async fn the_retry_is_bounded() {
    let model = puppet();
    let team = open(staged(&solo("")).model(model.clone())).await;
    assert_says(team.ask::<Wait>("solo", "Go").await.unwrap_err(), "after 3 tries");
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn ask_holds_the_model_to_the_callers_type_even_across_an_approval() {
    let model = Scripted::new().say(r#"{"days": 2}"#).say("42").call("discover", json!({})).say("Soon.").say("[1]");
    let team = open(staged(&solo("approve: discover")).model(model.clone())).await;
    assert_eq!(team.ask::<Wait>("solo", "Go").await.unwrap(), Wait { days: 2 });
    assert_says(&model.requests()[0].system, r#""required":["days"]"#);
    assert_eq!(team.ask::<String>("solo", "Go").await.unwrap(), "42");
    let Err(Error::Run(waiting)) = team.ask::<Vec<u8>>("solo", "Go").await else { panic!("it did not wait") };
    assert_eq!(finish(team.approve(&waiting.run).await).await.parse::<Vec<u8>>().unwrap(), [1]);
}

#[tokio::test]
async fn a_schema_that_is_invalid_or_points_outside_itself_keeps_its_worker_out() {
    for schema in ["{type: integre}", "{$ref: other.json}"] {
        assert_eq!(codes(&open(staged(&solo(&format!("output: {schema}")))).await), ["invalid-schema"]);
    }
}
