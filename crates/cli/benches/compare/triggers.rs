//! Schedules that are idle, and delegates that work side by side.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use workforce::async_trait;
use workforce::model::{Model, ModelError, OnProgress, Reply, Request, ToolCall};
use workforce_tests::Project;

use crate::Row;
use crate::measure::{block_on, cpu_millis, millis_since};

const DELEGATE_TIME: Duration = Duration::from_secs(5);

pub(crate) fn idle_schedules() -> Vec<Row> {
    let triggers: Value =
        (0..10).map(|it| json!({"name": format!("t{it}"), "schedule": "0 8 29 2 *", "task": "Go."})).collect();
    let project = Project::new(&[("workforce.toml", "[triggers]\nallow = ['*']")]);
    let project = (0..1000)
        .fold(project, |it, number| it.worker(&format!("w{number}"), "Works.", &format!("triggers: {triggers}")));
    let share = block_on(async {
        let team = project.fresh_builder().trust().triggers().open().await.unwrap();
        assert_eq!(team.triggers().await.unwrap().iter().filter(|it| it.next.is_some()).count(), 10_000);
        tokio::time::sleep(Duration::from_secs(10)).await;
        let (start, cpu) = (Instant::now(), cpu_millis());
        tokio::time::sleep(Duration::from_secs(10)).await;
        (cpu_millis() - cpu) / start.elapsed().as_secs_f64() / 10.0
    });
    vec![Row("10,000 idle schedules".into(), format!("{share:.2}% of a core"), String::new(), "under 1%", share < 1.0)]
}

/// A lead that starts 100 helpers at once, each of which takes its time.
struct Slow;

#[async_trait]
impl Model for Slow {
    fn name(&self) -> &str {
        "slow"
    }

    async fn reply(&self, request: &Request, _: OnProgress<'_>) -> Result<Reply, ModelError> {
        if request.caller.worker == "helper" {
            tokio::time::sleep(DELEGATE_TIME).await;
        } else if request.messages.len() == 1 {
            let call = ToolCall::new("", "delegate", json!({"worker": "helper", "task": "Go.", "background": true}));
            return Ok(Reply::calls(vec![call; 100]));
        }
        Ok(Reply::text("Done."))
    }
}

pub(crate) fn background_delegates() -> Vec<Row> {
    let project = Project::new(&[]).worker("lead", "Leads.", "background: true").worker("helper", "Helps.", "");
    let millis = block_on(async {
        let team = project.builder().model(Slow).open().await.unwrap();
        let start = Instant::now();
        assert_eq!(team.run("lead", "Go.").await.unwrap().usage.steps, 103);
        millis_since(start)
    });
    let ratio = millis / 1000.0 / DELEGATE_TIME.as_secs_f64();
    vec![Row(
        "a lead with 100 background delegates".into(),
        format!("{millis:.0} ms, {ratio:.2} times"),
        "each takes 5 s".into(),
        "at most 1.2 times",
        ratio <= 1.2,
    )]
}
