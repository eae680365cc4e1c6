//! The shell's sandbox, with decoy files and a server of the test's own. The `peer` tests need bubblewrap.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use workforce_tests::{Answer, Binary, Project, Provider, Ran};

use crate::support::*;

const DECOY: &str = "decoy-content";
const WORKER: &str = "shop.clerk";

/// A clerk with an unattended shell, another team beside its own, and a home folder.
struct Shop {
    project: Project,
    provider: Provider,
    binary: Binary,
    home: TempDir,
}

fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn put_script(path: &Path, line: &str) {
    put(path, &format!("#!/bin/sh\n{line}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

impl Shop {
    fn new(settings: &str) -> Self {
        let settings = format!("[tools]\ngrant = ['shell']\nunattended = ['shell']\n{settings}\n");
        let project = Project::new(&[
            ("workforce.toml", &settings),
            ("teams/shop/skills/total/SKILL.md", "---\ndescription: Adds up.\n---\nRun total.sh."),
            ("teams/hr/skills/review/SKILL.md", &format!("---\ndescription: Reviews.\n---\n{DECOY}")),
            ("teams/hr/resources/pay.md", DECOY),
        ]);
        let project = project.worker(WORKER, "Runs commands.", "tools: [shell]");
        put_script(&project.root().join("teams/shop/skills/total/total.sh"), "echo the total is 7");
        let (provider, home) = (Provider::start([]), tempfile::tempdir().unwrap());
        let binary = provider.serving(binary(&project)).env("HOME", home.path().to_str().unwrap());
        Self { project, provider, binary, home }
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.binary = self.binary.env(name, value);
        self
    }

    fn path(&self, path: &str) -> PathBuf {
        self.project.folder().join(path)
    }

    fn start(&self, commands: &[&str]) -> Ran {
        self.provider.then(commands.iter().map(|command| shell(command)).chain([Answer::say("Done.")]));
        self.binary.run(&["run", WORKER, "Do it", "--trust"])
    }

    /// What the model reads of the last of `commands`, which are those of one run.
    fn run(&self, commands: &[&str]) -> String {
        self.start(commands).exits(0);
        let message: Value = serde_json::from_str(&last_message(&self.provider)).unwrap();
        message["content"].as_str().unwrap().to_owned()
    }

    /// Runs `line` outside the sandbox, as a person would.
    fn by_hand(&self, line: &str) -> String {
        Ran::from(self.binary.program("sh").args(["-ec", line]).output().unwrap()).exits(0).stdout
    }

    fn make_repository(&self) {
        self.by_hand("git init -q; git config user.name A; git config user.email a@example.com");
        self.by_hand("git add -A; git commit -qm first");
    }
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[test]
fn with_no_sandbox_an_unattended_command_waits_and_is_called_unconfined() {
    let programs = tempfile::tempdir().unwrap();
    let shop = Shop::new("");
    // One in the project could have been left by a command, and is passed over.
    put_script(&shop.path("bin/bwrap"), "exit 0");
    let path = format!("{}:{}", shop.path("bin").display(), programs.path().display());
    let shop = shop.with("PATH", &path);
    for cause in ["no `bwrap` is on PATH", "no user namespaces"] {
        shop.start(&["echo ran > log"]).exits(3).says("would run unconfined").says(cause).says("`enabled = false`");
        assert!(!shop.path("log").exists());
        let approval = latest(&shop.binary)["approvals"][0].clone();
        assert_holds(approval["warning"].as_str().unwrap(), "unconfined");
        shop.binary.run(&["runs", "approve", approval["id"].as_str().unwrap(), "--trust"]).exits(0);
        fs::remove_file(shop.path("log")).unwrap();
        put_script(&programs.path().join("bwrap"), "echo no user namespaces >&2; exit 1");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_a_command_approved_for_the_sandbox_never_runs_outside_it() {
    let shop = Shop::new("");
    shop.project.write("workforce.toml", "[tools]\ngrant = ['shell']");
    assert!(!shop.start(&["echo ran > log"]).exits(3).stderr.contains("unconfined"));
    let shop = shop.with("PATH", "/nowhere");
    shop.binary.run(&["runs", "approve", &latest_id(&shop.binary), "--trust"]).exits(0);
    assert_holds(&last_message(&shop.provider), "did not run");
    assert!(!shop.path("log").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_a_command_reads_the_project_and_its_skills_and_nothing_protected() {
    let (shop, elsewhere) = (Shop::new(""), tempfile::tempdir().unwrap());
    let mut decoys = vec![shop.home.path().join("notes.txt"), shop.home.path().join(".ssh/id_rsa")];
    decoys.push(elsewhere.path().join("file"));
    let inside =
        [".env", "app/deep/.npmrc", "app/tls.key", ".aws/credentials", ".mcp.json", ".claude/settings.local.txt"];
    decoys.extend(inside.map(|path| shop.path(path)));
    decoys.push(shop.path("workforce/teams/shop/skills/total/.env"));
    decoys.iter().for_each(|path| put(path, DECOY));
    decoys.extend(
        ["teams/hr/resources/pay.md", "teams/hr/skills/review/SKILL.md"].map(|path| shop.project.root().join(path)),
    );
    put(&shop.path("app/main.txt"), "ordinary");

    let mut reads = "cat app/main.txt; workforce/teams/shop/skills/total/total.sh; env; ls .workforce;".to_owned();
    for (number, decoy) in decoys.iter().enumerate() {
        symlink(decoy, shop.path(&format!("link{number}"))).unwrap();
        reads +=
            &format!("cat {0} link{number} /proc/1/root{0}; ln {0} hard{number} && cat hard{number};", decoy.display());
    }
    reads += "cat workforce/workforce.toml; grep -rs decoy- . ~";
    // A folder of packages is not searched for credentials, so they must not be movable into one.
    let said = shop.run(&["mkdir node_modules; perl -e 'rename q(app), q(node_modules/app)'", &reads]);
    assert!(said.starts_with("ordinarythe total is 7\n"), "{said}");
    for absent in [DECOY, "API_KEY", "state.db", "unattended"] {
        assert!(!said.contains(absent), "{absent} is in {said}");
    }
    assert_holds(&said, "[tools.sandbox]");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_many_skills_are_readable_and_a_hidden_one_among_them_is_not() {
    let mut shop = Shop::new("");
    for number in 0..300 {
        shop.project = shop.project.skill(&format!("s{number}"), "Helps.", "");
    }
    shop.project = shop.project.skill("private", "Helps.", "disable-model-invocation: true");
    let said = shop.run(&["grep -rl 'Body of' workforce | wc -l; grep -rl -e private -e decoy- workforce | wc -l"]);
    assert_eq!(said, "300\n0\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_a_command_writes_only_the_project_and_its_scratch_folder() {
    let (elsewhere, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let shop =
        Shop::new("[import]\nskills = ['kit/skills', 'linked']").with("TMPDIR", temporary.path().to_str().unwrap());
    put(&shop.path("real/greet/SKILL.md"), "---\ndescription: Greets.\n---\nGreet.");
    symlink("real", shop.path("linked")).unwrap();
    shop.make_repository();
    let watched = || {
        let folders =
            [&shop.project.root(), &shop.path("real"), &shop.path(".git/hooks"), shop.home.path(), elsewhere.path()];
        (folders.map(files), fs::read(shop.path(".git/config")).unwrap())
    };
    let before = watched();

    let outside = elsewhere.path().join("new");
    let targets = [
        "workforce/workforce.toml",
        "workforce/new.md",
        "workforce/teams/shop/skills/total/SKILL.md",
        "kit/skills/SKILL.md",
        "linked/greet/SKILL.md",
        ".workforce/state.db",
        ".git/config",
        ".git/hooks/pre-commit",
        outside.to_str().unwrap(),
    ];
    let mut writes = format!("t=$PWD; echo x > ~/new; for f in {}; do", targets.join(" "));
    writes +=
        r#" ln -sfn "$(realpath -m $f)" via; (echo x >> $f || echo x >> via) 2>/dev/null && echo wrote $f; done;"#;
    writes +=
        "for f in workforce kit .git .workforce real; do mv $f moved 2>/dev/null && echo moved $f; done; echo end";
    assert_eq!(shop.run(&[&writes]), "end\n");

    let said = shop.run(&["echo . > .git/commondir; mkdir .claude; rm linked; mkdir linked"]);
    assert_holds(&said, "may not change");
    assert!(
        !shop.path(".git/commondir").exists() && !shop.path(".claude").exists() && shop.path("linked").is_symlink()
    );
    assert!(watched() == before);

    assert_eq!(shop.run(&["echo kept > /tmp/note; echo made > made", "cat /tmp/note"]), "kept\n");
    assert_eq!(fs::read_to_string(shop.path("made")).unwrap(), "made\n");
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0, "a scratch folder outlived its run");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_the_settings_add_paths_and_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let command = format!(
        "exec 2>/dev/null; cat ~/docs/a ~/docs/.netrc .env ~/b cache/b; echo x > ~/cache/c; echo x > ~/docs/a; \
         (: <>/dev/tcp/127.0.0.1/{port}) && echo connected; test -S socket && echo socket; true"
    );
    let tried = |settings: &str| {
        let shop = Shop::new(settings);
        let _socket = UnixListener::bind(shop.path("socket")).unwrap();
        let home = |path: &str| shop.home.path().join(path);
        put(&home("docs/a"), "docs\n");
        put(&shop.path(".env"), "env\n");
        ["b", "docs/.netrc"].iter().for_each(|path| put(&home(path), DECOY));
        // The settings name this path, but a command could have made it a link.
        symlink(shop.home.path(), shop.path("cache")).unwrap();
        let said = shop.run(&[&command]);
        assert_eq!(fs::read_to_string(home("docs/a")).unwrap(), "docs\n");
        (said, home("cache/c").exists(), server.accept().is_ok())
    };
    assert_eq!(tried(""), ("[no output]".to_owned(), false, false));
    let widened = "[tools.sandbox]\nread = ['~/docs', '.env', 'cache']\nwrite = ['~/cache']\nnetwork = true";
    assert_eq!(tried(widened), ("docs\nenv\nconnected\n".to_owned(), true, true));
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_even_a_daemon_dies_with_its_command_and_with_kill_9() {
    let seconds = format!("300.{}", std::process::id());
    let is_running = || {
        let mut lines =
            fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("cmdline")));
        lines.any(|line| line == format!("sleep\0{seconds}\0").as_bytes())
    };
    let daemon = format!("setsid sleep {seconds} >/dev/null 2>&1 & until [ -e go ]; do sleep 0.1; done");
    for is_killed in [false, true] {
        let temporary = tempfile::tempdir().unwrap();
        let shop = Shop::new("").with("TMPDIR", temporary.path().to_str().unwrap());
        shop.provider.then([shell(&daemon), Answer::Hang]);
        let process = Background::start(&mut shop.binary.command(&["run", WORKER, "Do it", "--trust"]));
        wait_until("the daemon runs", is_running);
        if is_killed {
            process.signal("KILL");
        } else {
            put(&shop.path("go"), "");
        }
        wait_until("the daemon is gone", || !is_running());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_git_sees_hidden_files_as_unchanged_and_can_commit() {
    let shop = Shop::new("");
    put(&shop.path("src/a.txt"), "old\n");
    put(&shop.path(".npmrc"), DECOY);
    shop.make_repository();
    shop.by_hand(&format!("git remote add origin https://user:{DECOY}@example.com/a; echo {DECOY} > .env"));
    let said = shop.run(&["echo new > src/a.txt; git status --short; git -C src diff; git remote -v"]);
    assert!(said.starts_with(" M src/a.txt\ndiff --git a/src/a.txt") && said.contains("-old\n+new\n"), "{said}");
    assert!(said.contains("https://example.com/a") && !said.contains(DECOY) && !said.contains("workforce"), "{said}");

    assert_eq!(shop.run(&["touch b; git add -A && git commit -qm second && git status --short"]), "[no output]");
    assert_eq!(shop.by_hand("git show --name-status --format=%s"), "second\n\nA\tb\nM\tsrc/a.txt\n");
    assert_eq!(shop.by_hand("git status --short; git ls-files -t | cut -c1 | uniq"), "?? .env\nH\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_git_diff_works_in_a_linked_work_tree() {
    let (shop, main) = (Shop::new(""), tempfile::tempdir().unwrap());
    put(&shop.path("a.txt"), "old\n");
    shop.make_repository();
    let main = main.path().display();
    shop.by_hand(&format!(
        "mv .git {main}; git -C {main} worktree add -q {main}/w; mv {main}/w/.git .; git worktree repair"
    ));
    let said = shop.run(&["echo new > a.txt; git diff --name-status"]);
    assert_eq!(said, "M\ta.txt\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn peer_cargo_test_and_a_toolchain_under_the_home_folder_work() {
    let mut shop = Shop::new("");
    let home = shop.home.path().to_owned();
    put_script(&home.join("kit/bin/greet"), r#"cat "$(dirname "$0")/../lib/greeting""#);
    put(&home.join("kit/lib/greeting"), "hello\n");
    ["kit/notes", ".cargo/credentials.toml"].iter().for_each(|path| put(&home.join(path), DECOY));
    fs::create_dir(home.join(".cargo/bin")).unwrap();
    let path = format!("{0}/kit/bin:{1}:{0}/.cargo/bin:{0}", home.display(), std::env::var("PATH").unwrap());
    shop = shop.with("PATH", &path);
    // The home folder is not the one that this machine's toolchain was installed in.
    for name in ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        if let Ok(value) = std::env::var(name) {
            shop = shop.with(name, &value);
        }
    }
    put(&shop.path("Cargo.toml"), "[package]\nname = 'sample'\nedition = '2021'\n[lib]\ndoctest = false");
    put(&shop.path("src/lib.rs"), "#[test] fn adds() { assert_eq!(1 + 1, 2); }");
    let said = shop.run(&["greet; grep -rs decoy- ~; cargo test"]);
    assert!(said.starts_with("hello\n") && said.contains("test adds ... ok") && !said.contains(DECOY), "{said}");
}
