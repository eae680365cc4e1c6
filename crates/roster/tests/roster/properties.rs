//! Seeded random files, against other parsers and against invariants.

use fastrand::Rng;
use gray_matter::Matter;
use gray_matter::engine::YAML;
use serde_json::{Map, Value, json};
use workforce_roster::{Loaded, apply_fixes, is_fixable, pattern_matches, render};

use crate::project::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "word", "é", "日本", " ", " ", ": ", ":", " #", "#", "\"", "'", "[", "]", "{", "}", ",", "*", "&", "- ", "---", "|", ">",
    "\\", "\n", "\n  ", "\n\n", "\t", "true", "12", "<example>", "</example>", "\nuser: ", "`", "!", "%", "(", ")", "?",
];

fn noise(rng: &mut Rng) -> String {
    (0..rng.usize(1..9)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 5 } else { 7 }) {
        0 => json!(rng.bool()),
        1 => json!(rng.i32(..)),
        2 => json!(f64::from(rng.i16(..)) + 0.25),
        3 | 4 => json!(noise(rng)),
        5 => (0..rng.usize(..3)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..3)).map(|index| (format!("k{index}"), value(rng, depth - 1))).collect(),
    }
}

/// Loads each text as a skill that is named by its index.
fn load_all(texts: &[String]) -> (Project, Loaded) {
    let project = Project::new(&[]);
    for (index, text) in texts.iter().enumerate() {
        project.write(&format!("workforce/org/skills/{index}/SKILL.md"), text);
    }
    let loaded = project.load();
    (project, loaded)
}

fn source<'a, T>(all: &'a [T], name: &str) -> &'a T {
    &all[name.parse::<usize>().unwrap()]
}

#[test]
fn a_valid_file_reads_as_gray_matter_and_serde_yaml_read_it() {
    let mut rng = Rng::with_seed(1);
    let header = |_| {
        let keys: Map<_, _> = (0..4).map(|index| (format!("key{index}"), value(&mut rng, 3))).collect();
        format!("{}description: Plain.", serde_yaml::to_string(&keys).unwrap())
    };
    let headers: Vec<String> = (0..400).map(header).collect();
    let (_project, loaded) = load_all(&headers.iter().map(|header| fenced(header)).collect::<Vec<_>>());
    assert_eq!((loaded.roster.skills.len(), &*codes(&loaded.diagnostics)), (400, ""));
    for skill in &loaded.roster.skills {
        let header = source(&headers, &skill.name);
        let mut ours = skill.extra.clone();
        ours.insert("description".into(), json!(skill.description));
        assert_eq!(ours, serde_yaml::from_str::<Map<_, _>>(header).unwrap(), "{header}");
        // gray_matter takes an indented `---` in a block scalar for a fence.
        if !header.lines().any(|line| line.trim() == "---") {
            let theirs = Matter::<YAML>::new().parse::<Value>(&fenced(header)).unwrap();
            assert_eq!((Some(json!(ours)), &*skill.body), (theirs.data, theirs.content.trim()), "{header}");
        }
    }
}

#[test]
fn a_repair_changes_no_valid_entry_and_a_fix_changes_no_meaning() {
    let mut rng = Rng::with_seed(2);
    let header = |_| {
        format!(
            "before: [1, x]\ndescription: d{}\nhint: {}\nafter: {{a: b}}\ndisable-model-invocation: true",
            noise(&mut rng),
            noise(&mut rng)
        )
    };
    let headers: Vec<String> = (0..2000).map(header).collect();
    let (project, before) = load_all(&headers.iter().map(|header| fenced(header)).collect::<Vec<_>>());
    let repairs: Vec<_> =
        before.diagnostics.iter().filter(|problem| problem.code() == "repaired-yaml").cloned().collect();
    assert!(repairs.len() > 200 && repairs.iter().all(is_fixable));
    for skill in &before.roster.skills {
        let header = source(&headers, &skill.name);
        // Noise that holds a fence ends the front matter early.
        if &*skill.body == "Body." {
            assert!(skill.disable_model_invocation, "{header}");
            assert_eq!(
                (&skill.extra["before"], skill.extra.get("after")),
                (&json!([1, "x"]), Some(&json!({"a": "b"}))),
                "{header}"
            );
        }
        if let Ok(valid) = serde_yaml::from_str::<Value>(header) {
            assert_eq!(valid["description"].as_str().unwrap().trim(), skill.description, "{header}");
        }
    }
    apply_fixes(&repairs).unwrap();
    let after = project.load();
    assert_eq!(skill_ids(&before), skill_ids(&after));
    for (old, new) in before.roster.skills.iter().zip(&after.roster.skills) {
        assert_eq!(
            (&old.description, &old.extra, &old.body),
            (&new.description, &new.extra, &new.body),
            "{}",
            source(&headers, &old.name)
        );
    }
    assert!(!codes(&after.diagnostics).contains("repaired-yaml"));
}

#[test]
fn a_mangled_file_is_loaded_or_named_and_never_panics() {
    let mut rng = Rng::with_seed(3);
    let mangle = |_| {
        let mut text = described("tags: [a, é]\nexamples:\n  - one\nx: &a {b: \"c\"}\ny: *a\nwhen_to_use: >\n  now");
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..6));
            text.replace_range(start..end, &noise(&mut rng));
        }
        text
    };
    let texts: Vec<String> = (0..2000).map(mangle).collect();
    let (_project, loaded) = load_all(&texts);
    let mut refused: Vec<_> = loaded
        .diagnostics
        .iter()
        .filter(|problem| render(problem, false).starts_with("error"))
        .map(|problem| problem.path())
        .collect();
    refused.dedup();
    assert_eq!(refused.len() + loaded.roster.skills.len(), texts.len());
}

#[test]
fn a_pattern_matches_as_its_definition_says() {
    fn by_definition(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|skip| by_definition(rest, &text[skip..])),
            [first, rest @ ..] => text.first() == Some(first) && by_definition(rest, &text[1..]),
        }
    }
    let mut rng = Rng::with_seed(4);
    for _ in 0..20_000 {
        let [pattern, text] = [['a', '?', '*'], ['a', '?', 'A']]
            .map(|letters| (0..rng.usize(..7)).map(|_| letters[rng.usize(..3)]).collect::<String>());
        assert_eq!(
            pattern_matches(&pattern, &text),
            by_definition(pattern.as_bytes(), text.as_bytes()),
            "{pattern} {text}"
        );
    }
}
