//! A skill as a model is given it: its body with arguments and variables filled in, and where its files are.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use workforce_roster::{SKILL_SCHEME, Skill};

use crate::catalog::Profile;
use crate::wording;

const MAX_FILES_LISTED: usize = 100;

/// A number takes its decimals along, so that a price such as `$1.50` is no argument.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\\?\$(?:ARGUMENTS\[([0-9]+)\]|([0-9]+(?:[.,][0-9]+)*\w*)|(\w+))"));
/// A word, or several in quotes. A shell's own splitter would take `#881` for a comment.
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r#""([^"]*)"|'([^']*)'|([^ \t\r\n]+)"#));

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests use")]
fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// `text`, which is a part of the body of `skill`, with `input` where it asks for that. `None` if it asks for none.
pub fn with_arguments(skill: &Skill, text: &str, input: &str) -> Option<String> {
    let words: Vec<&str> = WORD.captures_iter(input).map(|word| word.extract::<1>().1[0]).collect();
    let numbered = |number: &str| words.get(number.parse::<usize>().ok()?).copied();
    // In a skill of our own, `$5` is an amount unless the skill says that it takes arguments.
    let has_shorthand = skill.imported || !skill.arguments.is_empty();
    let mut is_used = false;
    let filled = PLACEHOLDER.replace_all(text, |found: &Captures<'_>| {
        let value = match [1, 2, 3].map(|group| found.get(group).map(|part| part.as_str())) {
            [Some(number), ..] => numbered(number),
            [_, Some(number), _] => numbered(number).filter(|_| has_shorthand),
            [.., Some("ARGUMENTS")] => Some(input),
            [.., name] => {
                let place = skill.arguments.iter().position(|known| Some(known.as_str()) == name);
                place.map(|place| words.get(place).copied().unwrap_or_default())
            }
        };
        match (value, found[0].strip_prefix('\\')) {
            (None, _) => found[0].to_owned(),
            (Some(_), Some(escaped)) => escaped.to_owned(),
            (Some(value), None) => {
                is_used = true;
                value.to_owned()
            }
        }
    });
    is_used.then(|| filled.into_owned())
}

/// `skill` for `reader`. Only one that can run commands is told of folders, since any other reads by uri.
pub(super) fn unfold(skill: &Skill, input: Option<&str>, reader: &Profile) -> String {
    let uri = format!("{SKILL_SCHEME}{}", skill.name);
    let folder = (reader.runs_commands() && skill.folder.is_absolute()).then(|| skill.folder.to_string_lossy());
    // The input comes last, so that nothing in it is taken for a variable.
    let mut body = skill.body.replace("${CLAUDE_SKILL_DIR}", folder.as_deref().unwrap_or(&uri));
    if let Some(plugin) = skill.plugin.as_ref().filter(|_| reader.runs_commands()) {
        body = plugin.fill(&body);
    }
    match input.map(|input| (input, with_arguments(skill, &body, input))) {
        Some((_, Some(filled))) => body = filled,
        Some((input, None)) if !input.is_empty() => body = wording::skill_input(&body, input),
        _ => {}
    }
    if skill.files.is_empty() {
        return body;
    }
    body.extend(folder.map(|folder| format!("\n\n{}", wording::skill_folder(&folder))));
    body += &format!("\n\n{}", wording::SKILL_FILES_HEADING);
    body.extend(skill.files.iter().take(MAX_FILES_LISTED).map(|path| format!("\n- {uri}/{path}")));
    if skill.files.len() > MAX_FILES_LISTED {
        body += &format!("\n- {}", wording::more_skill_files(skill.files.len() - MAX_FILES_LISTED));
    }
    body
}

#[cfg(test)]
mod tests {
    use workforce_roster::Scope;

    use super::*;

    #[test]
    fn arguments_are_filled_in_once_and_prices_stay() {
        let own = Skill::named("fix", Scope::Org);
        let mut named = own.clone();
        named.arguments = vec!["issue".into(), "note".into(), "more".into()];
        let input = "#881 \"a $0 b\"";
        for (skill, text, expected) in [
            (&own, "$ARGUMENTS!", Some("#881 \"a $0 b\"!")),
            (&own, "$ARGUMENTS[1], $ARGUMENTS[7], $1", Some("a $0 b, $ARGUMENTS[7], $1")),
            (&named, "$0. $1.50 $1,000 $1k $9 \\$0", Some("#881. $1.50 $1,000 $1k $9 $0")),
            (&named, "$issue/$note/$more/$issues $HOME", Some("#881/a $0 b//$issues $HOME")),
            (&named, "It costs $1.50.", None),
        ] {
            assert_eq!(with_arguments(skill, text, input).as_deref(), expected, "{text}");
        }
    }
}
