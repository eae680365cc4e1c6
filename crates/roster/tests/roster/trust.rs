//! Records of trust, and the project's folder that they speak of.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use workforce_roster::{LoadOptions, digest};

use crate::project::*;

const SETTINGS: &str = include_str!("trusted-by-0.1/workforce.toml");
const OLD_RECORD: &str = include_str!("trusted-by-0.1/record");

/// A project with these settings and the record of release 0.1, moved to its root, and that record's file.
fn trusted_by_old_release(settings: &str) -> (Project, PathBuf) {
    let project = Project::new(&[(CONFIG, settings)]);
    let root = project.path("workforce");
    let file = format!("../user/trust/{}", digest(&json!(root.as_os_str().as_encoded_bytes())).replace(':', "-"));
    project.write(&file, OLD_RECORD.replace("/tmp/shop/workforce", root.to_str().unwrap()));
    let file = project.path(&file);
    (project, file)
}

#[cfg(unix)]
#[test]
fn a_record_of_release_0_1_still_counts_and_is_rewritten() {
    let (project, file) = trusted_by_old_release(SETTINGS);
    let old = fs::read_to_string(&file).unwrap();
    assert_eq!(project.load().roster.config.mcp.len(), 2);
    assert_ne!(fs::read_to_string(&file).unwrap(), old);
    assert!(project.load().roster.trust.trusted);
}

#[cfg(unix)]
#[test]
fn a_changed_or_added_setting_revokes_an_old_record_and_a_new_one() {
    let changed = [
        ("me:hunter2", "me:other"),
        ("LOCAL_KEY", "OTHER_KEY"),
        ("\"editFile\"", "\"writeFile\""),
        ("nonexistent/agents", "nonexistent/others"),
        ("local/vectors", "hf:local/vectors"),
        ("--token=hunter2", "--token=other"),
        ("cwd = \"tools\"", ""),
        ("\"PLANE\"", "\"OTHER\""),
        ("\"ARD\"", "\"OTHER\""),
        ("a.json", "c.json"),
        ("localhost:3", "localhost:4"),
        ("[providers.open]", "[providers.open]\nheaders = { X = \"${SECRET}\" }"),
        ("[tools]", "[tools]\nread = [\"~\"]"),
        ("[tools]", "[tools]\nsandbox.enabled = false"),
    ];
    for (from, to) in changed {
        let edited = SETTINGS.replace(from, to);
        let (project, file) = trusted_by_old_release(&edited);
        let old = fs::read_to_string(&file).unwrap();
        assert!(!project.load().roster.trust.trusted, "{to}");
        assert_eq!(fs::read_to_string(&file).unwrap(), old);

        project.write(CONFIG, SETTINGS);
        assert!(project.load().roster.trust.trusted);
        project.write(CONFIG, edited);
        assert!(!project.load().roster.trust.trusted, "{to}");
    }
}

#[test]
fn a_record_holds_the_digest_of_keys_and_values_alone() {
    let project = Project::new(&[(CONFIG, "[remotes.legal]\nurl = \"https://example.com\"\ntimeout = 5")]);
    let record = fs::read_to_string(project.load().roster.trust.record().unwrap()).unwrap();
    let settings = json!({"settings": [["remotes.legal", {"url": ["https://example.com"], "protocol": "a2a"}]]});
    assert_eq!(record.lines().next(), Some(&*digest(&settings)));
}

#[test]
fn the_project_ends_at_the_top_of_the_repository() {
    let imports = "[import]\nagents = [\"inside\", \"../beside\"]";
    let project = Project::new(&[(CONFIG, imports), ("workforce/inside/a.md", PLAIN), ("beside/b.md", PLAIN)]);
    project.write(".git/HEAD", "");
    assert_eq!(project.load().roster.project, project.path(""));

    // A worktree or a submodule has a file of that name.
    project.write("workforce/.git", "gitdir: elsewhere");
    let loaded = project.load();
    assert_eq!((&loaded.roster.project, worker_ids(&loaded)), (&project.path("workforce"), vec!["a"]));
    assert!(!loaded.roster.trust.trusted);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_move_the_project_to_another_repository() {
    let project = Project::new(&[("../other/.git/HEAD", "")]);
    project.link("team", "../other");
    let loaded = project.loader_with(LoadOptions { root: project.path("team"), ..project.options() }).load().unwrap();
    assert_eq!((&loaded.roster.project, loaded.roster.trust.trusted), (&project.path(""), false));
}
