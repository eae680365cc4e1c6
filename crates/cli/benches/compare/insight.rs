//! What it costs a team to explain itself.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Instant;

use futures::{StreamExt, stream};
use sqlx::{ConnectOptions, Connection};
use workforce::Query;
use workforce_tests::{OPERATOR_TOKEN, Process, Project, peers};

use crate::Row;
use crate::measure::*;
use crate::trees::{mixed, words};

const REAL_RUNS: usize = 500;
const COPIES: usize = 200;

pub(crate) fn diff() -> Vec<Row> {
    let project = mixed(10_000).0;
    for command in ["init", "add .", "commit -m first"] {
        binary(&project).git(command);
    }
    project.write("org/skills/new/SKILL.md", "---\ndescription: New.\n---\nNew.");
    let changed = binary(&project).run(&["diff", "--json"]).json()["workers"].as_array().unwrap().len();
    assert_eq!(changed, 1000);
    let millis = wall_millis(&mut binary(&project).command(&["diff"]), 3);
    let work = "`diff` on 10,000 entries, whose 1,000 workers all reach each other and gain a skill".into();
    vec![Row(work, format!("{millis:.0} ms"), String::new(), "under 2 s", millis < 2000.0)]
}

/// Fills the state with 100,000 distinct requests to `t0.w0`: some are run, and then copied.
fn with_many_runs(project: &Project) {
    let mut random = fastrand::Rng::with_seed(3);
    let requests: Vec<String> = (0..REAL_RUNS).map(|_| format!("{} COPY", words(&mut random, 8))).collect();
    block_on(async {
        let team = project.builder().open().await.unwrap();
        let run = async |request: &String| drop(team.run("t0.w0", request).await.unwrap());
        stream::iter(&requests).for_each_concurrent(16, run).await;
        let mut state = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
        // The steps go in before their runs, whose rows would otherwise count them twice.
        let copy = "CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS \
                      (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1) SELECT i, printf('%02x', i) AS x FROM n; \
                    CREATE TEMP TABLE s AS SELECT steps.*, i, x FROM n, steps ORDER BY i, position; \
                    UPDATE s SET position = NULL, run = x || run, step = replace(step, 'COPY', i), at = at - i * 9000000; \
                    ALTER TABLE s DROP COLUMN i; ALTER TABLE s DROP COLUMN x; INSERT INTO steps SELECT * FROM s; \
                    CREATE TEMP TABLE r AS SELECT runs.*, x FROM n, runs ORDER BY i, number; \
                    UPDATE r SET number = NULL, id = x || id, top = x || top; \
                    ALTER TABLE r DROP COLUMN x; INSERT INTO runs SELECT * FROM r";
        sqlx::query(copy).bind(COPIES as i64).execute(&mut state).await.unwrap();
        let tops: i64 =
            sqlx::query_scalar("SELECT count(*) FROM runs WHERE id = top").fetch_one(&mut state).await.unwrap();
        assert_eq!(tops, 100_000);
        state.close().await.unwrap();
    });
}

pub(crate) fn reports() -> Vec<Row> {
    let project = mixed(1000).0;
    with_many_runs(&project);
    let row = |name: &str| {
        let mut command = binary(&project).command(&[name, "--since", "90d"]);
        let (millis, mib) = (wall_millis(&mut command, 3), process_peak_mib(&mut command));
        let work = format!("`{name}` on 100,000 requests, with their delegates' runs");
        let met = millis < 2000.0 && mib < 200.0;
        Row(work, format!("{millis:.0} ms and {mib:.0} MiB"), String::new(), "under 2 s and 200 MiB", met)
    };
    ["usage", "gaps"].map(row).into()
}

pub(crate) fn saved_examples() -> Vec<Row> {
    let (project, mut random) = (Project::new(&[]), fastrand::Rng::with_seed(4));
    let mut save = |number: usize, description: &str| {
        let examples: Vec<String> = (0..10).map(|_| words(&mut random, 8)).collect();
        let file = format!("---\ndescription: {description}\nexamples: {examples:?}\n---\nWork.");
        project.write(&format!("org/workers/w{number}/WORKER.md"), &file);
    };
    (0..1000).for_each(|number| save(number, "Works."));
    let millis = block_on(async {
        let (team, mut samples) = (project.builder().watch().open().await.unwrap(), Vec::new());
        for number in 0..7 {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            let (word, start, mut generation) = (format!("zebra{number}x"), Instant::now(), team.generation());
            save(1, &word);
            loop {
                generation = team.reloaded(generation).await;
                let found = team.discover_as("w0", &Query::search(&word)).await.unwrap();
                if found.entries().any(|entry| entry.purpose == word) {
                    break;
                }
            }
            samples.push(millis_since(start));
        }
        median(samples)
    });
    let work = "from a save of new examples until a search finds it, 1,000 workers with ten each".into();
    vec![Row(work, format!("{millis:.0} ms"), String::new(), "100 ms", millis <= 100.0)]
}

pub(crate) fn console() -> Vec<Row> {
    let project = mixed(10_000).0;
    with_many_runs(&project);
    let server = Process::start(&binary(&project), "serve");
    let mut python = binary(&project).program(peers().join("browser/bin/python"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/compare/console.py"));
    let printed = python.args([&server.site.url, OPERATOR_TOKEN]).stderr(Stdio::inherit()).output().unwrap().stdout;
    let pages: BTreeMap<String, (f64, usize)> = serde_json::from_slice(&printed).unwrap();
    let shown: Vec<_> = pages.iter().map(|(page, (millis, _))| format!("{page} {millis:.0} ms")).collect();
    let largest = pages.values().map(|(_, bytes)| bytes / 1024).max().unwrap();
    let ours = format!("{}; the largest answer has {largest} KiB", shown.join(", "));
    let work = "each page of the console in Chromium, with 10,000 entries and 100,000 requests".into();
    vec![Row(work, ours, String::new(), "1 s", pages.values().all(|(millis, _)| *millis < 1000.0))]
}
