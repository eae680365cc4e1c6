//! A line that `shell(git diff*)` covers runs only `git diff`, and a template loses nothing when it is split.
#![no_main]

use libfuzzer_sys::fuzz_target;
use workforce_roster::rules_cover;
use workforce_roster::template::{Piece, pieces};

/// The commands of `line`, by a reading that knows only quotes and separators.
fn commands(line: &str) -> Vec<String> {
    let line = line.replace(">&", ">");
    let mut commands = vec![String::new()];
    let mut quote = None;
    let mut is_escaped = false;
    for character in line.chars() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some('"') | None, '\\') => is_escaped = true,
            (Some('"') | None, '$' | '`') => panic!("the shell would compute a part of {line:?}"),
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, ';' | '|' | '&' | '\n') => {
                commands.push(String::new());
                continue;
            }
            _ => {}
        }
        commands.last_mut().unwrap().push(character);
    }
    commands
}

fuzz_target!(|line: &str| {
    if rules_cover(["shell(git diff *)"], line) {
        for words in commands(line).iter().map(|command| shlex::split(command).unwrap()) {
            let words: Vec<_> = words.iter().filter(|word| !word.contains(['<', '>'])).take(2).collect();
            assert!(words.is_empty() || words == ["git", "diff"], "{words:?}");
        }
    }
    let written = |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Value(name) => format!("{{{name}}}"),
    };
    assert_eq!(pieces(line, |_| true).into_iter().map(written).collect::<String>(), line);
});
