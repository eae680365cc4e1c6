//! Each guide, followed from top to bottom in one shell and an empty folder.
//!
//! A block that names a file is saved there. A `sh` block is typed, and each line of the `text` block after it must be
//! in what that printed, where `…` stands for anything. A `sh background` block starts a server.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use workforce_roster::pattern_matches;
use workforce_tests::{Answer, Provider, Ran, png};

use super::page::{Block, Page, repository};
use crate::support::{PATH, empty};

const PORTS: [&str; 2] = ["8080", "8090"];
const SEPARATOR: &str = "@@@@";

fn script_of(block: &Block) -> String {
    let text = &block.text;
    match (block.language.as_str(), block.file.as_deref()) {
        ("sh", None) => text.clone(),
        ("sh", Some("background")) => {
            let port = PORTS.iter().find(|port| text.contains(*port)).unwrap();
            let wait = format!("until curl -so /dev/null http://127.0.0.1:{port}; do kill -0 $!; sleep 0.1; done");
            format!("{} >/dev/null 2>&1 &\n{wait}\n", text.trim_end())
        }
        ("sh", Some(_)) | (_, None) => String::new(),
        (_, Some(file)) => format!("mkdir -p \"$(dirname {file})\"\ncat >{file} <<'END'\n{text}END\n"),
    }
}

fn follow(guide: &str) {
    let blocks = Page::read(&repository().join("docs").join(guide)).blocks;
    let steps: Vec<String> = blocks.iter().map(script_of).collect();
    let mut script =
        format!("exec 2>&1\ntrap 'jobs -p | xargs -r kill' EXIT\n{}", steps.join(&format!("echo {SEPARATOR}\n")));
    let free = PORTS.map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port());
    for (port, free) in PORTS.iter().zip(free) {
        script =
            script.replace(&format!(":{port}"), &format!(":{free}")).replace(&format!(" {port}"), &format!(" {free}"));
    }

    let (project, binary) = empty();
    fs::write(project.folder().join("photo.png"), png(8, 8, 100)).unwrap();
    let provider = Provider::answering(Duration::ZERO, |_| Answer::say("Done."));
    let path = format!("{}:{}", Path::new(PATH).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = provider.serving(binary).env("PATH", path).program("bash");
    let ran = Ran::from(shell.env_remove("WORKFORCE_MODEL").args(["-e", "-c", &script]).output().unwrap());
    let printed: Vec<&str> = ran.stdout.split(SEPARATOR).collect();
    assert_eq!(ran.code, Some(0), "{}\n{}", blocks[printed.len() - 1].place, printed[printed.len() - 1]);

    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.language == "text") {
        for line in block.text.lines() {
            let screen = printed[at - 1];
            assert!(
                pattern_matches(&format!("*{}*", line.replace('…', "*")), screen),
                "{}: {line}\n{screen}",
                block.place
            );
        }
    }
}

#[test]
#[ignore = "needs bubblewrap, curl, openssl and Python"]
fn peer_programs_and_ours_do_what_the_guides_say() {
    for guide in ["quick-start", "guides/authoring", "guides/support-desk", "guides/coding", "guides/operations"] {
        follow(&format!("{guide}.md"));
    }
}
