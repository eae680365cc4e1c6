//! Rules such as `shell(cargo test*)`, and the command lines that they cover.
//!
//! Only the plainest part of the shell's grammar can be covered, so whatever a parser might misread waits for a person.

use tree_sitter::{Node, Parser};

use crate::pattern_matches;

/// No line that a rule is meant for is longer, and this bounds the parser's work.
const MAX_LINE_BYTES: usize = 16 * 1024;
/// The kinds of node that join commands, or are plain parts of one.
const PLAIN_KINDS: [&str; 19] = [
    "program",
    "list",
    "pipeline",
    "redirected_statement",
    "file_redirect",
    "file_descriptor",
    "command",
    "command_name",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "\"",
    "&&",
    "||",
    ";",
    "|",
];
/// The redirects that write no file.
const HARMLESS_REDIRECTS: [&str; 7] = ["2>&1", ">&2", "1>&2", ">/dev/null", "1>/dev/null", "2>/dev/null", "</dev/null"];

/// The pattern of commands in `rule`, if it is a rule about commands. The error says why it cannot be read.
pub fn command_pattern(rule: &str) -> Result<Option<String>, &'static str> {
    if !rule.contains(['(', ')']) {
        return Ok(None);
    }
    let inner = rule.strip_prefix("shell(").or_else(|| rule.strip_prefix("Bash("));
    let inner = inner.ok_or("only `shell` takes a pattern in brackets")?;
    let inner = inner.strip_suffix(')').ok_or("its bracket is never closed")?.trim();
    // Claude Code's older way to write `git diff *`.
    let pattern = inner.strip_suffix(":*").map_or_else(|| inner.to_owned(), |command| format!("{command} *"));
    match simple_commands(&pattern).as_deref() {
        Some([command]) if !pattern.contains(['<', '>']) => Ok(Some(command.clone())),
        _ => Err("its pattern must be one simple command, with no pipe, redirect, variable or substitution"),
    }
}

/// Whether each command of `line` matches one of `rules`.
pub fn rules_cover<'a>(rules: impl IntoIterator<Item = &'a str>, line: &str) -> bool {
    let patterns: Vec<String> = rules.into_iter().filter_map(|rule| command_pattern(rule).ok()?).collect();
    let is_covered = |command: &String| patterns.iter().any(|pattern| matches(pattern, command));
    // Windows has another shell, with another grammar.
    cfg!(unix) && !patterns.is_empty() && simple_commands(line).is_some_and(|commands| commands.iter().all(is_covered))
}

/// The rules that would cover `line` and lines like it, if any can.
pub fn rules_for(line: &str) -> Option<Vec<String>> {
    let is_subcommand = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['\'', '"', '*']);
    let rule = |command: &String| {
        let mut words = command.split(' ');
        let start: Vec<&str> = words.next().into_iter().chain(words.next().filter(is_subcommand)).collect();
        (!start[0].contains(['\'', '"', '*'])).then(|| format!("shell({} *)", start.join(" ")))
    };
    simple_commands(line)?.iter().map(rule).collect()
}

/// A last `*` starts at the end of a word, so `git diff*` does not take in `git difftool`. It may stand for nothing.
fn matches(pattern: &str, command: &str) -> bool {
    let Some(start) = pattern.strip_suffix('*').map(str::trim_end) else { return pattern_matches(pattern, command) };
    if pattern.ends_with(" *") || !start.ends_with(char::is_alphanumeric) {
        return pattern_matches(start, command) || pattern_matches(pattern, command);
    }
    ["", " *", ":*"].iter().any(|rest| pattern_matches(&format!("{start}{rest}"), command))
}

/// The commands of `line`, each as written with one space between its words, unless the line holds anything else.
fn simple_commands(line: &str) -> Option<Vec<String>> {
    let is_odd_space = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    if line.len() > MAX_LINE_BYTES || line.contains(is_odd_space) || line.contains("\\\n") {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(line, None).filter(|tree| !tree.root_node().has_error())?;
    let text = |node: Node<'_>| &line[node.byte_range()];
    let mut commands = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
        match node.kind() {
            kind if !PLAIN_KINDS.contains(&kind) => return None,
            "file_redirect" if HARMLESS_REDIRECTS.contains(&&*text(node).replace(' ', "")) => continue,
            "word" if text(node).contains(['\\', '$', '`', '\n']) => return None,
            "string_content" if text(node).contains(['$', '`']) => return None,
            "command" => {
                let gaps = children.windows(2).map(|pair| &line[pair[0].end_byte()..pair[1].start_byte()]);
                if gaps.into_iter().any(|gap| gap.is_empty() || !gap.trim_matches([' ', '\t']).is_empty()) {
                    return None;
                }
                commands.push(children.iter().map(|word| text(*word)).collect::<Vec<_>>().join(" "));
            }
            _ => {}
        }
        pending.extend(children.into_iter().rev());
    }
    (!commands.is_empty()).then_some(commands)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const RULES: [&str; 4] = ["shell(git diff*)", "Bash(cargo test:*)", "shell(head *)", "shell(sh scripts/*)"];

    #[test]
    fn a_line_is_covered_only_if_each_of_its_commands_is() {
        for line in [
            "git diff",
            "git  diff --stat 'a; b' \"c && d\" src/*.rs",
            "cargo test 2>&1 | head -n 5",
            "cargo test >/dev/null && git diff; git diff\ngit diff || head",
            "sh scripts/total.sh",
        ] {
            assert!(rules_cover(RULES, line), "{line}");
        }
        for line in [
            "",
            "git difftool",
            "git diff; rm x",
            "git diff\nrm x",
            "git diff\n\\rm x",
            "git diff\rrm x",
            "git diff | sh",
            "git diff & rm x",
            "git diff $(rm x)",
            "git diff \"$(rm x)\"",
            "git diff `rm x`",
            "git diff <(rm x)",
            "git diff ${x:=y}",
            "git diff > x",
            "git diff 2>&1 >x",
            "git diff >/dev/null x",
            "> x git diff",
            "git diff <<E\nE",
            "git diff \\\n; rm x",
            "git diff 'open",
            "PAGER=sh git diff",
            "(git diff)",
            "'git diff' x",
        ] {
            assert!(!rules_cover(RULES, line), "{line}");
        }
    }

    #[test]
    fn a_rule_that_could_never_match_is_refused() {
        for rule in ["shell()", "shell(a", "editFile(src/*)", "shell(a | b)", "shell(a > b)", "shell(echo $X)"] {
            assert!(command_pattern(rule).is_err(), "{rule}");
        }
        assert_eq!(rules_for("cargo test -q | head -3").unwrap(), ["shell(cargo test *)", "shell(head *)"]);
    }
}
