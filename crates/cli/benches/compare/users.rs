//! What other users cost one user.

use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::json;
use sqlx::{ConnectOptions, Connection};
use workforce::model::{Message, Reply, Scripted, ToolCall};
use workforce::{Query, Server, Task};
use workforce_tests::{Project, Site};

use crate::Row;
use crate::measure::{block_on, median, millis_since};

const USERS: u32 = 10_000;
const MEMORIES: usize = 100;

async fn median_millis(work: impl AsyncFn()) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..201 {
        let start = Instant::now();
        work().await;
        samples.push(millis_since(start));
    }
    median(samples)
}

pub(crate) fn many_users() -> Vec<Row> {
    let project = Project::new(&[]).worker("clerk", "Remembers.", "tools: remember");
    let model = Scripted::with(|request| match request.messages.last() {
        Some(Message::User(user)) if user.text != "Hi" => {
            Reply::calls([ToolCall::new("", "remember", json!({"text": user.text}))])
        }
        _ => Reply::text("Noted."),
    });
    let (alone, among_many) = block_on(async {
        let team = project.builder().model(model).grant(["remember"]).open().await.unwrap();
        let say = async |user: &str, text: &str| {
            team.start(Task::new("clerk", text).user(user)).await.unwrap().outcome().await.unwrap();
        };
        for number in 0..MEMORIES {
            say("5000", &format!("Ordered item{number} last week.")).await;
        }
        let site = Site::serving(Server::new(&team)).await;
        let list = async || assert_eq!(site.get("/v1/runs?user=5000").await.is(200).as_array().unwrap().len(), 50);
        let search = async || {
            let query = Query::search("item7").domain("memories");
            let found = team.discover_for(&Task::new("clerk", "").user("5000"), &query).await.unwrap();
            assert!(found.entries().next().unwrap().purpose.contains("item7"));
        };
        let alone = [median_millis(list).await, median_millis(search).await];

        let others = stream::iter((1..USERS).map(|user| format!("{user}-other")));
        others.for_each_concurrent(64, async |user| say(&user, "Hi").await).await;
        let mut state = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
        let copy = "INSERT INTO user_items SELECT runs.user_id, kind, first.id, item \
                    FROM runs, (SELECT * FROM user_items) AS first WHERE runs.user_id != '5000'";
        let copied = sqlx::query(copy).execute(&mut state).await.unwrap().rows_affected();
        assert_eq!(copied, u64::from(USERS - 1) * MEMORIES as u64);
        state.close().await.unwrap();
        (alone, [median_millis(list).await, median_millis(search).await])
    });
    vec![Row(
        "listing a user's runs, and searching their memories, among 10,000 users of 100 memories".into(),
        format!("{:.1} ms and {:.1} ms", among_many[0], among_many[1]),
        format!("with one user, {:.1} ms and {:.1} ms", alone[0], alone[1]),
        "within 2 times",
        among_many[0] <= 2.0 * alone[0] && among_many[1] <= 2.0 * alone[1],
    )]
}
