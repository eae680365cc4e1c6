//! Each page's sample files, laid over the example team.

use workforce_tests::Project;

use super::page::{Block, Page};
use crate::support::example;

const SETTINGS: &str = "workforce.toml";

/// The file of a tree that `block` is a sample of. YAML that names none is another program's.
fn file_of(block: &Block) -> Option<&str> {
    let is_manifest = block.text.contains("[dependencies]") || block.text.starts_with("workforce = ");
    match (block.language.as_str(), block.file.as_deref()) {
        ("toml", None) if !is_manifest => Some(SETTINGS),
        ("markdown", None) => Some("org/workers/sample/WORKER.md"),
        (_, file) => file.filter(|file| file.starts_with("org/") || file.starts_with("teams/")),
    }
}

fn lay(project: &Project, file: &str, block: &Block) {
    if block.language == "yaml" && file.ends_with(".md") {
        project.write(file, &format!("---\ndescription: Shows some keys.\n{}---\nWork.\n", block.text));
    } else {
        project.write(file, &block.text);
    }
}

#[test]
fn every_sample_loads_with_no_problem_and_its_cases_pass() {
    let (mut laid, mut faults) = (Vec::new(), Vec::new());
    for page in Page::all() {
        let samples = page.blocks.iter().filter_map(|block| Some((file_of(block)?, block)));
        let (settings, others): (Vec<_>, Vec<_>) = samples.partition(|(file, _)| *file == SETTINGS);
        if settings.is_empty() && others.is_empty() {
            continue;
        }
        let (project, binary) = example();
        project.write("../.claude/agents/scout.md", "---\ndescription: Scouts ahead.\ntools: []\n---\nScout.");
        project.write("../.claude/skills/knots/SKILL.md", "---\ndescription: Ties knots.\n---\nTie.");
        project.write("../.codex/agents/sage.toml", "description = 'Advises.'\ndeveloper_instructions = 'Advise.'");
        project.write("../vendor/marketplace/kit/skills/sums/SKILL.md", "---\ndescription: Adds up.\n---\nAdd.");
        project.write("../AGENTS.md", "Use tabs.");
        let mut expect_success = |words: &[&str], place: &str| {
            let ran = binary.run(words);
            faults.extend((ran.code != Some(0)).then(|| format!("{place}: {ran}")));
        };
        let check = ["check", "--strict", "--trust", "--format", "short"];
        for (index, (file, block)) in others.iter().enumerate() {
            assert!(others[..index].iter().all(|(other, _)| other != file), "{}: name another file", block.place);
            lay(&project, file, block);
        }
        let whole_page = page.path.to_string_lossy();
        // Cases run before any settings are laid, since those name addresses that must not be contacted.
        if others.iter().any(|(file, _)| file.ends_with("cases.yaml")) {
            expect_success(&["test"], &whole_page);
        }
        if settings.is_empty() {
            expect_success(&check, &whole_page);
        }
        for (file, block) in &settings {
            lay(&project, file, block);
            expect_success(&check, &block.place);
        }
        laid.extend(settings.iter().chain(&others).map(|(file, _)| (*file).to_owned()));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for kind in ["WORKER.md", "SKILL.md", "cases.yaml", SETTINGS] {
        assert!(laid.iter().any(|file| file.ends_with(kind)), "no sample of a {kind} was found");
    }
}
