//! What large catalogs and long inventories cost.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Instant;

use serde_json::json;
use sqlx::{ConnectOptions, Connection};
use workforce::InventoryKind;
use workforce::Query;
use workforce_tests::Project;

use crate::Row;
use crate::measure::*;
use crate::peers::peer;
use crate::trees::{mixed, tree, words};

static SHARED: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("WORKFORCE_SHARED")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared"), PathBuf::from)
});

pub(crate) fn check() -> Vec<Row> {
    let (folder, project) = (SHARED.join("corpus/skills"), Project::new(&[]));
    let Some(skills) = folder.to_str().filter(|_| folder.is_dir()) else {
        eprintln!("`check` is passed over: there is no {}", folder.display());
        return Vec::new();
    };
    let arguments = ["check", "--skills", skills, "--json"];
    let count = binary(&project).run(&arguments).json()["skills"].clone();
    let (ours, theirs) =
        (wall_millis(&mut binary(&project).command(&arguments), 31), figure(&mut peer(&["skills-ref", skills])));
    let (work, times) = (format!("`check` on a corpus of public skills ({count} load), whole process"), theirs / ours);
    vec![Row(
        work,
        format!("{ours:.1} ms, {times:.1} times faster"),
        format!("skills-ref, its loop alone, {theirs:.0} ms"),
        "20 times faster",
        times >= 20.0,
    )]
}

pub(crate) fn discover() -> Vec<Row> {
    let ((project, documents), mut random) = (mixed(100_000), fastrand::Rng::with_seed(2));
    let queries: Vec<String> = (0..300).map(|_| words(&mut random, 8)).collect();
    let ours = block_on(async {
        let (team, mut samples) = (project.builder().open().await.unwrap(), Vec::new());
        for query in &queries {
            let start = Instant::now();
            assert!(team.discover_as("t0.w0", &Query::search(query)).await.unwrap().entries().count() > 20);
            samples.push(millis_since(start));
        }
        median(samples)
    });
    let file = project.folder().join("bm25s.json");
    std::fs::write(&file, json!({"documents": documents, "queries": queries}).to_string()).unwrap();
    let theirs = figure(&mut peer(&["bm25s", file.to_str().unwrap()]));
    let ours_shown = format!("{ours:.2} ms, {:.1} times faster", theirs / ours);
    vec![Row(
        "lexical `discover` of 8 words as a worker, 100,000 entries".into(),
        ours_shown,
        format!("bm25s {theirs:.2} ms"),
        "3 times faster",
        theirs / ours >= 3.0,
    )]
}

pub(crate) fn load() -> Vec<Row> {
    let figures = [1000, 10_000, 100_000].map(|entries| {
        let project = mixed(entries).0;
        let mut command = binary(&project).command(&["discover", "kobababa", "--as", "t0.w0"]);
        (wall_millis(&mut command, 3), process_peak_mib(&mut command))
    });
    let shown = figures.map(|(millis, mib)| format!("{millis:.0} ms and {mib:.0} MiB")).join("; ");
    let met = figures[2].0 < 15.0 * figures[1].0 && figures[2].1 < 400.0;
    vec![Row(
        "load, index and `discover` at 1,000, 10,000 and 100,000 entries".into(),
        shown,
        String::new(),
        "linear; under 400 MiB",
        met,
    )]
}

pub(crate) fn reload() -> Vec<Row> {
    [false, true].map(reload_of).into()
}

fn reload_of(is_in_git: bool) -> Row {
    let project = tree(1, 10_000, 0).0;
    for command in ["init", "add .", "commit -m first"].iter().filter(|_| is_in_git) {
        binary(&project).git(command);
    }
    let (listed, ranked) = block_on(async {
        let (team, mut listed, mut ranked) = (project.builder().watch().open().await.unwrap(), Vec::new(), Vec::new());
        for save in 0..21 {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            let (word, start, mut generation) = (format!("zebra{save}x"), Instant::now(), team.generation());
            project.write("org/skills/s1/SKILL.md", &format!("---\ndescription: {word}\n---\nSaved."));
            let finds = async |query| {
                team.discover_as("t0.w0", &query).await.unwrap().entries().any(|entry| entry.purpose == word)
            };
            while !finds(Query::all()).await {
                generation = team.reloaded(generation).await;
            }
            listed.push(millis_since(start));
            assert!(finds(Query::search(&word)).await);
            ranked.push(millis_since(start));
        }
        let appended = team.inventory_of(Some(InventoryKind::Skill), 0, usize::MAX).await.unwrap().len();
        assert_eq!(appended, 10_000 + 21, "each save appends one event");
        (median(listed), median(ranked))
    });
    let ours = format!("{listed:.0} ms; {ranked:.0} ms with a query, which rebuilds the index");
    let work =
        format!("from a save until `discover` lists it, 10,000 skills{}", if is_in_git { " in git" } else { "" });
    Row(work, ours, String::new(), "100 ms", listed <= 100.0)
}

pub(crate) fn long_inventory() -> Vec<Row> {
    let project = mixed(1000).0;
    let mut command = binary(&project).command(&["discover", "kobababa"]);
    binary(&project).run(&["inventory", "sync"]).exits(0);
    let mut sync = binary(&project).command(&["inventory", "sync"]);
    let fresh = [&mut sync, &mut command].map(|command| wall_millis(command, 15));
    block_on(async {
        let mut state = sqlx::sqlite::SqliteConnectOptions::new().filename(project.state()).connect().await.unwrap();
        let again = "WITH RECURSIVE n(i) AS (SELECT 1002 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000), \
                       first AS MATERIALIZED (SELECT * FROM inventory) \
                     INSERT INTO inventory (seq, at, event, kind, worker, origin, digest) \
                     SELECT i, at + i, 'changed', kind, worker, origin, digest FROM n JOIN first ON seq = i % 1001 + 1";
        assert_eq!(sqlx::query(again).execute(&mut state).await.unwrap().rows_affected(), 1_000_000 - 1001);
        state.close().await.unwrap();
    });
    let long = [&mut sync, &mut command].map(|command| wall_millis(command, 15));
    let show = wall_millis(&mut binary(&project).command(&["inventory", "show", "t0.w0", "--at", "500000"]), 15);
    vec![
        Row(
            "`inventory sync`, and `discover`, with 1,000,000 inventory events".into(),
            format!("{:.1} ms and {:.1} ms", long[0], long[1]),
            format!("with 1,000 events, {:.1} ms and {:.1} ms", fresh[0], fresh[1]),
            "within 2 times",
            long[0] < 2.0 * fresh[0] && long[1] < 2.0 * fresh[1],
        ),
        Row(
            "`inventory show --at` in that log".into(),
            format!("{show:.1} ms"),
            String::new(),
            "under 100 ms",
            show < 100.0,
        ),
    ]
}

pub(crate) fn prompt_tokens() -> Vec<Row> {
    let [few, many] = [100, 10_000].map(|skills| {
        let project =
            tree(0, skills, 0).0.worker("auto", "One.", "").worker("listed", "Two.", "skills: {catalogContext: true}");
        ["auto", "listed"]
            .map(|worker| binary(&project).run(&["prompt", worker, "--json"]).json()["tokens"].as_u64().unwrap())
    });
    let work = "estimated prompt tokens for a step in `auto`, at 100 and 10,000 skills".into();
    vec![Row(
        work,
        format!("{} and {}", few[0], many[0]),
        format!("listing them all, {} and {}", few[1], many[1]),
        "constant",
        few[0] == many[0],
    )]
}
