//! Schedules, on a clock that the tests turn.

use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use workforce::{FiringOutcome, Outcome, Run, Status, Task, Workforce};
use workforce_runtime::triggers::Timetable;
use workforce_tests::{Project, eventually};

use crate::support::*;

fn duty(schedule: &str, task: &str) -> Project {
    let trigger = json!([{"name": "daily", "schedule": schedule, "timezone": "Europe/Berlin", "task": task}]);
    let project = solo(&format!("tools: [pay]\napprove: [pay]\ntriggers: {trigger}"));
    project.write("workforce.toml", "[triggers]\nallow = ['solo']");
    project
}

async fn node(project: &Project) -> (Workforce, Timetable) {
    let team = open(project.builder().trust().model(puppet()).tool(Probe::new("pay"))).await;
    let timetable = team.host().triggers.timetable(None);
    (team, timetable)
}

/// Tells `timetable` the time, and waits for the runs that it starts.
async fn tick(timetable: &mut Timetable, now: Timestamp) -> Vec<Outcome> {
    let runs: Mutex<Vec<Run>> = Mutex::default();
    timetable.tick(now, &|run| runs.lock().unwrap().push(run)).await.unwrap();
    futures::future::join_all(runs.into_inner().unwrap().into_iter().map(|run| finish(Ok(run)))).await
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn three_nodes_and_a_restart_fire_each_sunday_of_a_year_once() {
    // In Berlin, 02:30 does not exist on one of these Sundays, and comes twice on another.
    let project = duty("30 2 * * 0", "Report.");
    let mut nodes = vec![node(&project).await, node(&project).await, node(&project).await];
    let mut now = time("2031-01-01T00:00Z");
    while now < time("2032-01-01T00:00Z") {
        futures::future::join_all(nodes.iter_mut().map(|(_, timetable)| tick(timetable, now))).await;
        if now == time("2031-06-01T01:00Z") {
            nodes.remove(0).0.close().await;
            nodes.push(node(&project).await);
        }
        now += SignedDuration::from_mins(30);
    }
    let team = &nodes[0].0;
    let runs = team.runs(100).await.unwrap();
    assert_eq!(runs.len(), 52);
    assert!(runs.iter().all(|run| run.status == Status::Completed && run.trigger.as_deref() == Some("daily")));
    let firings = team.triggers().await.unwrap().remove(0).firings;
    assert!(firings.iter().all(|firing| firing.outcome == FiringOutcome::Started), "{firings:?}");
    for change in ["2031-03-30T01:00Z", "2031-10-26T00:30Z"] {
        assert!(firings.iter().any(|firing| firing.at == time(change)), "{change}");
    }
}

#[tokio::test]
async fn downtime_runs_the_latest_and_an_unfinished_run_or_a_pause_skips() {
    let project = duty("0 8 * * *", &script(&[&[("pay", json!({}))]]));
    let (team, mut timetable) = node(&project).await;
    assert!(tick(&mut timetable, time("2031-01-01T00:00Z")).await.is_empty());
    team.close().await;

    let (team, mut timetable) = node(&project).await;
    let waiting = tick(&mut timetable, time("2031-01-04T12:00Z")).await.remove(0);
    assert!(tick(&mut timetable, time("2031-01-05T07:00Z")).await.is_empty());
    let firings = team.triggers().await.unwrap().remove(0).firings;
    let told: Vec<_> = firings.iter().map(|it| (it.outcome, it.at, it.count)).collect();
    let wanted = [
        (FiringOutcome::Skipped, time("2031-01-05T07:00Z"), None),
        (FiringOutcome::Started, time("2031-01-04T07:00Z"), None),
        (FiringOutcome::Missed, time("2031-01-01T07:00Z"), Some(3)),
    ];
    assert_eq!(told, wanted);

    finish(team.approve(&waiting.run).await).await;
    team.pause_trigger("solo").await.unwrap();
    assert!(tick(&mut timetable, time("2031-01-06T07:00Z")).await.is_empty());
    team.resume_trigger("solo/daily").await.unwrap();
    assert!(tick(&mut timetable, time("2031-01-06T08:00Z")).await.is_empty());
    assert_eq!(tick(&mut timetable, time("2031-01-07T07:00Z")).await.len(), 1);

    assert_says(team.pause_trigger("solo/dayly").await.unwrap_err(), "solo/daily");
    let stolen = team.start(Task::new("solo", "Hi.").key("trigger:solo/daily@2031-01-08T07:00:00Z")).await;
    assert_says(stolen.err().unwrap(), "is a trigger's");
}

#[tokio::test]
async fn an_app_fires_by_the_clock_what_an_edit_adds() {
    let project = duty("0 0 29 2 *", "Report.");
    let team = open(staged(&project).tool(Probe::new("pay")).trust().watch().triggers()).await;
    let _project = project.worker("solo", "Works.", "triggers: [{name: often, schedule: '* * * * * *', task: Go.}]");
    eventually("it has fired", async || team.runs(1).await.unwrap().pop()).await;
    team.close().await;
}

#[test]
fn check_explains_a_bad_trigger() {
    for (trigger, said) in [
        ("{name: a, task: Go., schedule: '61 * * * *'}", "not a cron expression"),
        ("{name: a, task: Go., schedule: 'every day'}", "not a cron expression"),
        ("{name: a, task: Go., schedule: '0 0 30 2 *'}", "no day matches"),
        ("{name: a, task: Go., schedule: '0 8 * * *', timezone: Europe/Berln}", "Europe/Berlin"),
        ("{name: a, task: Go.}", "either a schedule or a webhook"),
        ("{name: a, webhook: true}", "no `task`"),
        ("{name: a/b, task: Go., webhook: true}", "needs a `name`"),
        ("{name: a, task: Go., webhook: true, wen: x}", "`when`"),
        ("{name: a, task: Go., webhook: true}", "is off"),
    ] {
        let found = solo(&format!("triggers: [{trigger}]")).builder().check().unwrap();
        assert_says(format!("{} {:?}", found[0], found[0].help()), said);
    }
}
