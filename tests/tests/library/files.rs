//! The file tools, and where they may go.

use std::fs;
use std::path::Path;

use serde_json::json;
use workforce::{Builder, Status, Workforce};
use workforce_tests::Project;

use crate::support::*;

const FILE_TOOLS: [&str; 5] = ["readFile", "listFiles", "searchFiles", "writeFile", "editFile"];

fn unattended(project: &Project) -> Builder {
    project.builder().model(puppet()).grant(FILE_TOOLS).unattended(["writeFile", "editFile"])
}

fn write(path: &str, content: &str) -> Call<'static> {
    ("writeFile", json!({"path": path, "content": content}))
}

/// Every file tool refuses `path`, for the reason `why`.
async fn assert_off_limits(team: &Workforce, path: &str, why: &str) {
    let calls = [
        ("readFile", json!({"path": path})),
        ("listFiles", json!({"path": path})),
        ("searchFiles", json!({"path": path, "pattern": "."})),
        ("editFile", json!({"path": path, "old": "marker", "new": "changed"})),
        write(path, "changed"),
    ];
    call_all(team, "solo", &calls).await.iter().for_each(|answer| assert_refused(answer, why));
}

#[tokio::test]
async fn a_worker_writes_edits_reads_lists_and_searches_the_project() {
    let project = solo("tools: '*'");
    project.write("../.gitignore", "built/\n");
    project.write("../built/out.txt", "three");
    let team = open(unattended(&project)).await;
    let edit = |old: &str, new: &str| ("editFile", json!({"path": "src/a.txt", "old": old, "new": new}));
    let looks = [
        ("readFile", json!({"path": "src/a.txt"})),
        ("listFiles", json!({})),
        ("searchFiles", json!({"pattern": "thr.e", "glob": "*.txt"})),
        edit("missing", ""),
        edit("e", ""),
        ("readFile", json!({"path": "src"})),
        ("searchFiles", json!({"pattern": "("})),
    ];
    let task = script(&[&[write("src/a.txt", "1\r\n2\r\n3")], &[edit("1\n2", "one\ntwo"), edit("3", "three")], &looks]);
    let answers = results(&team.run("solo", &task).await.unwrap());
    let said: Vec<_> = answers[3..6].iter().map(|answer| answer.content.as_str()).collect();
    // The settings' folder is protected, and so is the state's, if that is a file.
    let protected = 1 + usize::from(project.folder().join(".workforce").exists());
    let passed_over = format!("\n[Passed over: {protected} protected, 1 ignored by git.]");
    assert_eq!(said[0], "one\r\ntwo\r\nthree");
    assert_eq!(said[1..], [".gitignore\nsrc/a.txt", "src/a.txt:3: three"].map(|found| format!("{found}{passed_over}")));
    for (answer, why) in answers[6..].iter().zip(["does not hold", "3 times", "not a file", "regular expression"]) {
        assert_refused(answer, why);
    }
}

#[tokio::test]
async fn paths_cannot_leave_the_project() {
    let (project, elsewhere) = (solo("tools: '*'"), tempfile::tempdir().unwrap());
    let file = elsewhere.path().join("file.txt");
    fs::write(&file, "marker").unwrap();
    let sibling = Path::new("..").join(elsewhere.path().file_name().unwrap());
    let mut paths =
        vec![file.clone(), sibling.join("file.txt"), sibling.join("new.txt"), Path::new("a/..").join(&sibling)];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(elsewhere.path(), project.folder().join("folder")).unwrap();
        std::os::unix::fs::symlink(&file, project.folder().join("file")).unwrap();
        paths.extend(["file", "folder", "folder/file.txt", "folder/new/deep.txt", "folder/file.txt/x"].map(Into::into));
    }
    let team = open(unattended(&project)).await;
    for path in paths {
        assert_off_limits(&team, path.to_str().unwrap(), "outside the project").await;
    }
    assert_eq!(found_in(&call(&team, "solo", "searchFiles", json!({"pattern": "marker"})).await), "No matches.");
    assert_eq!((fs::read_to_string(file).unwrap(), fs::read_dir(&elsewhere).unwrap().count()), ("marker".into(), 1));
}

#[tokio::test]
async fn state_git_env_files_declarations_and_imports_are_off_limits() {
    let project = solo("tools: '*'");
    let existing = [
        ".git/config",
        "vendor/.git/config",
        ".env",
        "app/.env.local",
        ".mcp.json",
        ".vscode/mcp.json",
        ".claude/agents/scout.md",
        "kit/skills/greet/SKILL.md",
        "crew/scout.md",
        "workforce/org/resources/facts.md",
    ];
    existing.iter().for_each(|path| project.write(&format!("../{path}"), "marker"));
    project.write("../src/main.txt", "marker");
    project.write("workforce.toml", "[import]\nskills = ['kit/skills', 'later']");
    let mut paths = existing.to_vec();
    paths.extend([
        "data/runs.db",
        "data/runs.db-wal",
        "workforce/workforce.toml",
        "src/../.env",
        ".ENV",
        ".git/hooks/new",
    ]);
    paths.extend(["workforce/org/workers/new/WORKER.md", "crew/new.md", "later/new/SKILL.md"]);
    #[cfg(unix)]
    for (link, target) in [("innocent", ".env"), ("shortcut", "workforce")] {
        std::os::unix::fs::symlink(target, project.folder().join(link)).unwrap();
        paths.push(link);
    }
    let builder = unattended(&project).state(project.folder().join("data/runs.db"));
    let team = open(builder.agents(project.folder().join("crew"))).await;
    for path in paths {
        assert_off_limits(&team, path, "is protected").await;
    }
    assert_eq!(found_in(&call(&team, "solo", "listFiles", json!({})).await), "src/main.txt");
    let found = call(&team, "solo", "searchFiles", json!({"pattern": "marker"})).await;
    assert_eq!(found_in(&found), "src/main.txt:1: marker");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_cannot_be_used_to_reach_a_declaration_or_to_create_a_file_outside() {
    let (project, elsewhere) = (solo("tools: '*'"), tempfile::tempdir().unwrap());
    project.write("../shared/greet/SKILL.md", "---\ndescription: Greet.\n---\nmarker");
    fs::create_dir(project.root().join("org/skills")).unwrap();
    std::os::unix::fs::symlink("../../../shared/greet", project.root().join("org/skills/greet")).unwrap();
    std::os::unix::fs::symlink(elsewhere.path().join("new.txt"), project.folder().join("dangling")).unwrap();
    let team = open(unattended(&project)).await;
    assert_off_limits(&team, "shared/greet/SKILL.md", "is protected").await;
    assert_off_limits(&team, "dangling", "dangling").await;
    assert_eq!(fs::read_dir(&elsewhere).unwrap().count(), 0);
}

#[tokio::test]
async fn writing_needs_a_trusted_grant_and_then_an_approval() {
    let project = solo("tools: '*'\ndiscover: []");
    assert_eq!(tool_names(&open(staged(&project)).await, "solo").await, ["listFiles", "readFile", "searchFiles"]);
    project.write("workforce.toml", "[tools]\ngrant = ['readFile', 'writeFile', 'shell']");
    let untrusted = open(staged(&project)).await;
    assert_eq!(tool_names(&untrusted, "solo").await, ["readFile"]);
    assert!(codes(&untrusted).contains(&"needs-trust"));

    let (team, file) = (open(staged(&project).trust()).await, project.folder().join("note.txt"));
    let waiting = team.run("solo", &script(&[&[write("note.txt", "Hi"), ("shell", json!({"command": "echo"}))]])).await;
    let waiting = waiting.unwrap();
    assert_eq!((waiting.approvals.len(), file.exists()), (1, false));
    finish(team.approve(&waiting.approvals[0].id).await).await;
    assert_eq!(fs::read_to_string(file).unwrap(), "Hi");

    project.write("workforce.toml", "[tools]\ngrant = ['writeFile']\nunattended = ['writeFile']");
    let task = script(&[&[write("note.txt", "Again")]]);
    assert_eq!(open(staged(&project).trust()).await.run("solo", &task).await.unwrap().status, Status::Completed);
    let by_app = open(staged(&project).trust().grant(["writeFile"])).await;
    assert_eq!(by_app.run("solo", &task).await.unwrap().status, Status::Waiting);
}

#[tokio::test]
async fn an_imported_agent_calls_the_tools_by_their_claude_code_names() {
    let project = solo("");
    project.write("../crew/scout.md", "---\nname: scout\ndescription: Scouts.\ntools: Read, Edit\n---\nScout.");
    project.write("../note.txt", "old");
    let team = open(unattended(&project).agents(project.folder().join("crew"))).await;
    let edit = ("Edit", json!({"file_path": "note.txt", "old_string": "old", "new_string": "new"}));
    let rest = [("Read", json!({"file_path": "note.txt"})), ("Write", json!({"file_path": "x", "content": ""}))];
    let answers = results(&team.run("scout", &script(&[&[edit], &rest])).await.unwrap());
    assert_eq!(answers[1].content, "new");
    assert_refused(&answers[2], "no tool");
}

#[tokio::test]
async fn credentials_are_off_limits_until_the_settings_open_them_for_reading() {
    let (project, elsewhere) = (solo("tools: '*'"), tempfile::tempdir().unwrap());
    let credentials = [".npmrc", ".netrc", ".aws/credentials", "a/.ssh/config", ".git-credentials", "tls/site.key"];
    credentials.iter().for_each(|path| project.write(&format!("../{path}"), "marker"));
    project.write("../.env.example", "marker");
    let team = open(unattended(&project)).await;
    for path in credentials {
        assert_off_limits(&team, path, "keys or credentials").await;
    }
    let read = |path: &str| ("readFile", json!({"path": path}));
    let search = |path: &str| ("searchFiles", json!({"pattern": "marker", "path": path}));
    let answers = call_all(&team, "solo", &[read(".npmrc"), search(""), ("listFiles", json!({}))]).await;
    assert_refused(&answers[0], "put `read = [\".npmrc\"]` under [tools]");
    assert_eq!([found_in(&answers[1]), found_in(&answers[2])], [".env.example:1: marker", ".env.example"]);
    team.close().await;

    let outside = |name: &str| elsewhere.path().join(name).display().to_string();
    ["guide.txt", ".netrc"].iter().for_each(|name| fs::write(outside(name), "marker").unwrap());
    project.write("workforce.toml", &format!("[tools]\nread = ['.npmrc', 'tls', '{}']", outside("")));
    let team = open(unattended(&project).trust()).await;
    let calls =
        [read(".npmrc"), search(""), search(&outside("")), write(".npmrc", ""), write(&outside("guide.txt"), "")];
    let answers = call_all(&team, "solo", &calls).await;
    assert_eq!(answers[0].content, "marker");
    assert_eq!(found_in(&answers[1]), ".env.example:1: marker\n.npmrc:1: marker\ntls/site.key:1: marker");
    assert_eq!(found_in(&answers[2]), format!("{}:1: marker", outside("guide.txt")));
    assert_refused(&answers[3], "is protected");
    assert_refused(&answers[4], "outside the project");
}

#[tokio::test]
async fn a_search_finds_what_matters_and_says_what_it_passed_over() {
    let wide = format!("{}needle{}", "x".repeat(5000), "y".repeat(5000));
    let project = solo("tools: [searchFiles, listFiles]");
    for (path, text) in [("a.lock", &*"needle\n".repeat(500)), ("b.bin", "needle\0"), ("wide.js", &wide), (".env", "")]
    {
        project.write(&format!("../src/{path}"), text);
    }
    project.write("../keys/tls.key", "needle");
    std::fs::write(project.folder().join("src/latin.txt"), b"caf\xe9 needle").unwrap();
    std::fs::File::create(project.folder().join("src/huge.log")).unwrap().set_len(17 << 20).unwrap();
    let team = open(staged(&project)).await;
    let found = call(&team, "solo", "searchFiles", json!({"pattern": "needle", "path": "src"})).await.content;
    for part in
        ["[480 more in src/a.lock", "latin.txt:1: caf", "xneedley", "1 protected", "b.bin (it is binary)", "16 MiB"]
    {
        assert_says(&found, part);
    }
    let listed = call(&team, "solo", "listFiles", json!({"path": "keys"})).await.content;
    assert_eq!(listed, "No files.\n[Passed over: 1 protected.]");
}
