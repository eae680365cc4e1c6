//! The README's commands, typed in order, and the output that it shows.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use workforce::{Workforce, tool};
use workforce_tests::{Binary, Project, Ran};

use super::page::{Page, repository};
use crate::support::{Background, PATH, binary, files};

/// A reader's shell. It starts in a copy of the repository's example team.
struct Reader {
    binary: Binary,
    folder: PathBuf,
    /// All that the latest `workforce` command printed, in the order of a terminal.
    screen: String,
    typed: usize,
}

impl Reader {
    fn shell(&self, line: &str) -> Command {
        let mut shell = self.binary.program("sh");
        shell.current_dir(&self.folder).args(["-c", &format!("exec \"$0\" {line}"), PATH]);
        shell
    }

    fn enter(&mut self, command: &str) {
        self.typed += 1;
        match command.split_once(' ').unwrap_or((command, "")) {
            ("cd", folder) => self.folder.push(folder),
            ("workforce", "dev") => self.open_the_console(),
            ("workforce", words) => {
                let ran = Ran::from(self.shell(&format!("{words} 2>&1")).output().unwrap());
                assert_eq!(ran.code, Some(0), "{command}\n{ran}");
                self.screen = ran.stdout;
            }
            ("cargo", words) => self.cargo(words),
            _ => panic!("this test does not know how to check `{command}`"),
        }
    }

    /// Cargo has built the binary already, so it is enough that the words lead to it.
    fn cargo(&mut self, words: &str) {
        if let Some(words) = words.strip_prefix("run -- ") {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(repository());
            let members = Ran::from(cargo.output().unwrap()).exits(0).json()["workspace_default_members"].take();
            let is_ours = |id: &Value| id.as_str().unwrap().contains(concat!(env!("CARGO_PKG_NAME"), "@"));
            assert!(matches!(&members.as_array().unwrap()[..], [only] if is_ours(only)), "{members}");
            self.enter(&format!("workforce {words}"));
        } else if let Some(path) = words.strip_prefix("install --locked --path ") {
            assert_eq!(repository().join(path), Path::new(env!("CARGO_MANIFEST_DIR")).canonicalize().unwrap());
        } else {
            assert_eq!(words, "test --workspace", "that is the command that runs this test");
        }
    }

    /// The default port may be taken, so this asks for a free one.
    fn open_the_console(&self) {
        let mut server = Background::start(&mut self.shell("dev --listen 127.0.0.1:0"));
        let mut lines = BufReader::new(server.child().stderr.take().unwrap()).lines().map(Result::unwrap);
        let url = lines.find_map(|line| line.strip_prefix("Listening on ").map(str::to_owned)).unwrap();
        assert!(lines.next().unwrap().contains("console"));
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let fetch = async { client.get(url).send().await?.error_for_status()?.text().await };
        assert!(tokio::runtime::Runtime::new().unwrap().block_on(fetch).unwrap().contains("<html"));
        server.signal("INT").exits(0);
    }
}

/// `text` with its run ids and its times blanked.
fn masked(text: &str) -> String {
    let is_id = |id: &str| id.len() == 16 && id.chars().all(|c| c.is_ascii_hexdigit());
    let is_time = |number: &str, unit: &str| number.parse::<f64>().is_ok() && matches!(unit, "ms" | "s");
    let mask = |part: &str| match part.split_once(' ') {
        Some(("run", id)) if is_id(id) => "run ID".to_owned(),
        Some((number, unit)) if is_time(number, unit) => "TIME".to_owned(),
        _ => part.to_owned(),
    };
    text.lines().map(|line| line.split(" · ").map(mask).collect::<Vec<_>>().join(" · ") + "\n").collect()
}

#[test]
fn its_commands_work_and_print_what_it_shows() {
    let (project, team) = (Project::new(&[]), repository().join("workforce"));
    for (path, bytes) in files(&team) {
        project.write(path.strip_prefix(&team).unwrap().to_str().unwrap(), &String::from_utf8(bytes).unwrap());
    }
    let mut reader =
        Reader { binary: binary(&project), folder: project.folder().to_owned(), screen: String::new(), typed: 0 };
    let mut compared = 0;
    for block in Page::readme().blocks {
        if block.language == "sh" && block.text.contains(".claude") {
            reader.folder = project.folder().join("with-claude");
            for (path, about) in [("agents/reviewer.md", "Reviews code."), ("skills/lint/SKILL.md", "Lint it.")] {
                project
                    .write(&format!("../with-claude/.claude/{path}"), &format!("---\ndescription: {about}\n---\nGo."));
            }
        }
        match block.language.as_str() {
            "sh" => {
                let lines = block.text.lines().map(|line| line.split(" #").next().unwrap());
                lines.flat_map(|line| line.split("&&")).for_each(|command| reader.enter(command.trim()));
            }
            "text" => {
                assert_eq!(masked(&reader.screen), masked(&block.text), "{}", block.place);
                compared += 1;
            }
            _ => {}
        }
    }
    assert!(compared > 0 && reader.typed > 5);
    let imported = fs::read_to_string(reader.folder.join("workforce/workforce.toml")).unwrap();
    assert!(imported.contains(".claude/agents"), "{imported}");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    number: u32,
}

async fn lookup_order(order: Order) -> Result<u32, String> {
    Ok(order.number)
}

#[expect(dead_code, reason = "it is here to be compiled")]
async fn its_rust() -> workforce::Result<workforce::Outcome> {
    let team = Workforce::builder("workforce").tool(tool(lookup_order).read_only()).watch().open().await?;
    let answer = team.run("front-desk", "Where is order 881?").await?;
    Ok(answer)
}

#[test]
fn its_rust_is_code_that_compiles() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let blocks: Vec<_> = Page::readme().blocks.into_iter().filter(|block| block.language == "rust").collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let is_here = squeezed(include_str!("readme.rs")).contains(&squeezed(&block.text));
        assert!(is_here, "{}: this differs from `its_rust`", block.place);
    }
}
