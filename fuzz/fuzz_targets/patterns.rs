//! `*` patterns match as their definition says.
#![no_main]

use libfuzzer_sys::fuzz_target;
use workforce_roster::pattern_matches;

/// Slow and plain: keeps, for each prefix of the text, whether the pattern so far matches it.
fn by_definition(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    let mut matched: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let extends = |length: usize| match wanted {
            '*' => matched[..=length].contains(&true),
            _ => length > 0 && matched[length - 1] && text[length - 1] == wanted,
        };
        matched = (0..=text.len()).map(extends).collect();
    }
    matched[text.len()]
}

fuzz_target!(|input: &str| {
    let Some((pattern, text)) = input.split_once('\n').filter(|_| input.len() <= 64) else { return };
    assert_eq!(pattern_matches(pattern, text), by_definition(pattern, text));
    // Random pairs seldom match, so here is one that must.
    assert!(pattern_matches(pattern, &pattern.replace('*', text)));
});
