//! How a reply can end: no non-answer passes as a success.

use serde_json::json;
use workforce::model::{Message, ModelError, Purpose, Reply, Scripted};
use workforce::{Budget, Failure, Outcome, Status, Task, Workforce};
use workforce_tests::Project;

use crate::support::*;

fn cut(mut reply: Reply) -> Reply {
    reply.truncated = true;
    reply
}

fn refused(mut reply: Reply, words: &str) -> Reply {
    reply.refusal = Some(words.to_owned());
    reply
}

fn saying(replies: impl IntoIterator<Item = Reply>) -> Scripted {
    replies.into_iter().fold(Scripted::new(), Scripted::reply)
}

async fn outcome_of(project: &Project, model: &Scripted) -> Outcome {
    let team = open(staged(project).model(model.clone())).await;
    finish(team.start(Task::new("solo", "Go")).await).await
}

async fn say(team: &Workforce, text: &str) -> Outcome {
    finish(team.start(Task::new("solo", text).conversation("chat")).await).await
}

fn pair() -> Project {
    solo("").worker("aide", "Helps.", "")
}

/// What `solo` is told when it delegates to an `aide` that gives these replies.
async fn told_to_parent(project: &Project, replies: Vec<Reply>) -> workforce::model::ToolResult {
    let model = Scripted::new().reply(calling(&[delegate("aide", "Go")])).say("Over.").for_worker("aide");
    let model = replies.into_iter().fold(model, Scripted::reply);
    assert_eq!(outcome_of(project, &model).await.text(), "Over.");
    results_in(&model.requests().pop().unwrap().messages)[0].clone()
}

#[tokio::test]
async fn an_empty_reply_is_asked_again_twice_and_then_fails_the_run() {
    let mut unreadable = Reply::text("Let me look that up.");
    unreadable.has_unreadable_call = true;
    let non_answers = [
        Reply::text(""),
        Reply::text(" \n"),
        Reply::text("<think>Hm.</think>"),
        cut(Reply::text("<think>First I should")),
        Reply::text("<tool_call>{\"name\": \"nothing\", \"arguments\": {}}</tool_call>"),
        Reply::text("<tool_call>{\"name\": \"delegate\", \"arguments\": {\"worker\": \"ai"),
        unreadable,
    ];
    for reply in non_answers {
        let recovers = saying([reply.clone(), reply.clone(), Reply::text("Here.")]);
        let outcome = outcome_of(&pair(), &recovers).await;
        assert_eq!((&*outcome.text(), outcome.truncated, outcome.failure), ("Here.", false, None), "{reply:?}");
        assert_says(last_message(&recovers.requests()[1]), "<system-note>\nYour reply");

        let outcome = outcome_of(&pair(), &saying(vec![reply.clone(); 4])).await;
        assert_eq!((outcome.failure, outcome.usage.steps), (Some(Failure::Model), 3), "{reply:?}");
        let told = told_to_parent(&pair(), vec![reply; 3]).await;
        assert_eq!((told.is_error, told.failure), (true, Some(Failure::Model)));
    }
}

#[tokio::test]
async fn a_cut_reply_is_continued_twice_and_is_then_marked() {
    let whole = outcome_of(&pair(), &saying([cut(Reply::text("Step 2: do not")), Reply::text(" stir.")])).await;
    assert_eq!((&*whole.text(), whole.truncated), ("Step 2: do not stir.", false));

    let pieces = || ["One,", " two,", " thr"].map(|piece| cut(Reply::text(piece)));
    let outcome = outcome_of(&pair(), &saying(pieces())).await;
    assert_eq!((outcome.status, &*outcome.text(), outcome.truncated), (Status::Completed, "One, two, thr", true));
    assert_eq!(json!(outcome)["truncated"], true);

    let told = told_to_parent(&pair(), pieces().into()).await;
    assert!(told.truncated && !told.is_error);
    assert_says(&told.content, "cut short");
    assert_says(&told.content, "One, two, thr");
}

#[tokio::test]
async fn a_refusal_runs_none_of_its_calls_and_the_next_model_is_tried() {
    let (project, pay) = (solo("tools: pay\nmodel: [first, second]"), Probe::new("pay"));
    let refusal = || refused(calling(&[("pay", json!({}))]), "I will not help with that.");
    for (second, expected) in [(Reply::text("Gladly."), None), (refusal(), Some(Failure::Refusal))] {
        let builder = project.fresh_builder().tool(pay.clone());
        let builder =
            builder.register_model(saying([refusal()]).named("first")).register_model(saying([second]).named("second"));
        let outcome = finish(open(builder).await.start(Task::new("solo", "Go")).await).await;
        assert_eq!(outcome.failure, expected);
        assert_says(&outcome, if expected.is_some() { "I will not help with that." } else { "Gladly." });
    }
    assert!(pay.calls().is_empty());
}

#[tokio::test]
async fn a_failed_run_names_the_kind_of_its_failure() {
    let typed = solo("output: {type: object, required: [a]}");
    let cases = [
        (typed, saying(vec![Reply::text("Words."); 3]), Failure::Output),
        (solo(""), Scripted::new().fail(ModelError::Failed("down".into())), Failure::Model),
        (
            solo("limits: {steps: 1}").skill("a", "A.", ""),
            saying([calling(&[("discover", json!({}))])]),
            Failure::Budget,
        ),
    ];
    for (project, model, failure) in cases {
        let outcome = outcome_of(&project, &model).await;
        assert_eq!((outcome.status, outcome.failure), (Status::Failed, Some(failure)));
        assert_eq!(json!(outcome)["failure"], failure.to_string());
    }

    let project = solo("flow: coordinator\nrouting: round-robin\napprove: delegate").worker("aide", "Helps.", "");
    let team = open(staged(&project)).await;
    let waiting = team.run("solo", "Go").await.unwrap();
    assert_eq!(finish(team.deny(&waiting.approvals[0].id, "").await).await.failure, Some(Failure::Denied));
}

#[tokio::test]
async fn a_model_that_repeats_itself_is_told_and_a_failing_loop_ends_at_six() {
    let looping = Scripted::with(|_| calling(&[("nothing", json!({}))]));
    let outcome = outcome_of(&solo(""), &looping).await;
    assert_eq!((outcome.failure, outcome.usage.steps), (Some(Failure::Loop), 6));
    assert_says(&outcome, "the same call to `nothing` 6 times running, and it failed each time: You have no tool");
    let is_told = |request| last_message(request).contains("the same call to nothing");
    let requests = looping.requests();
    assert_eq!(requests.iter().map(is_told).collect::<Vec<_>>(), [false, false, false, true, true, true]);

    // A call that succeeds may be polling.
    let polling = saying(vec![calling(&[("discover", json!({}))]); 8]).say("Ready.");
    assert_eq!(outcome_of(&pair(), &polling).await.text(), "Ready.");
}

#[tokio::test]
async fn a_looping_parent_over_a_looping_delegate_ends_soon_and_says_why() {
    let model = Scripted::with(|request| match &*request.caller.worker {
        "solo" => calling(&[delegate("aide", "Go")]),
        _ => calling(&[("nothing", json!({}))]),
    });
    let outcome = outcome_of(&pair(), &model).await;
    assert_eq!((outcome.failure, outcome.usage.steps), (Some(Failure::Loop), 6 + 6 * 6));
    assert!(!outcome.to_string().contains("raise"), "{outcome}");
}

#[tokio::test]
async fn a_delegate_at_its_limit_of_steps_sums_up_and_its_caller_is_told() {
    let project = solo("").worker("aide", "Helps.", "limits: {steps: 2}");
    let search = |query: &str| calling(&[("discover", json!({"query": query}))]);
    let told = told_to_parent(&project, vec![search("a"), search("b"), Reply::text("Found one of two.")]).await;
    assert!(told.truncated && !told.is_error, "{told:?}");
    assert_says(&told.content, "Found one of two.");

    // The limit of the whole tree allows no step more.
    let model = Scripted::new().reply(calling(&[delegate("aide", "Go")])).for_worker("aide").reply(search("a"));
    let team = open(staged(&project).model(model).tree_budget(Budget::new().steps(2))).await;
    let outcome = finish(team.start(Task::new("solo", "Go")).await).await;
    assert_eq!((outcome.failure, outcome.usage.steps), (Some(Failure::Budget), 2));
}

#[tokio::test]
async fn a_bad_summary_never_replaces_the_history() {
    let project = solo("");
    project.write("workforce.toml", "[context]\nscripted = 1000");
    for bad in [Reply::text(""), cut(Reply::text("They spoke of")), calling(&[("discover", json!({}))])] {
        let model = Scripted::with(move |request| match request.purpose {
            Purpose::Summary => bad.clone(),
            _ => Reply::text("Noted."),
        });
        let team = open(staged(&project).model(model.clone())).await;
        say(&team, "My code word is heron.").await;
        for _ in 0..3 {
            assert_eq!(say(&team, &"More words. ".repeat(100)).await.text(), "Noted.");
        }
        let requests = model.requests();
        assert!(requests.iter().filter(|request| request.purpose == Purpose::Summary).count() > 1, "it tries again");
        assert_says(json!(requests.last().unwrap().messages[0]), "heron");
    }
}

#[tokio::test]
async fn a_turn_that_was_refused_failed_or_cancelled_is_not_left_open() {
    let model = Scripted::with(|request| match this_turn(request) {
        _ if json!(request.messages).to_string().contains("Forbidden") => refused(Reply::text(""), "No."),
        ("Pay", []) => calling(&[("pay", json!({}))]),
        _ => Reply::text("Hello."),
    });
    let project = solo("tools: pay\napprove: pay");
    let team = open(staged(&project).tool(Probe::new("pay")).model(model.clone())).await;
    assert_eq!(say(&team, "Forbidden").await.failure, Some(Failure::Refusal));
    let waiting = say(&team, "Pay").await;
    team.cancel(&waiting.run).await.unwrap();
    assert_eq!(say(&team, "Hi").await.text(), "Hello.");

    let messages = model.requests().pop().unwrap().messages;
    let [Message::User(first), Message::Assistant(_), Message::Tool(result), Message::Assistant(mark), _] =
        &messages[..]
    else {
        panic!("{messages:?}");
    };
    assert_eq!((&*first.text, &*result.content), ("Pay", "This call never ran."));
    assert_says(&mark.text, "cancelled");
}
