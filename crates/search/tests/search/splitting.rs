//! How Markdown is cut into passages.

use fastrand::Rng;
use workforce_search::passages;

fn excerpts(markdown: &str) -> Vec<String> {
    passages(markdown).iter().map(|passage| passage.excerpt(markdown)).collect()
}

#[test]
fn a_passage_ends_at_a_heading_and_has_those_above_it() {
    let cases: [(&str, &[&str]); 8] = [
        (" \n\n", &[]),
        ("One.\n\nTwo.\n", &["One.\n\nTwo."]),
        ("# A\n## B\nOne.\n## C\nTwo.\n# D\nThree.", &["# A\n## B\n\nOne.", "# A\n## C\n\nTwo.", "# D\n\nThree."]),
        ("# A\r\n\r\nOne.\r\n\r\n# B\r\nTwo.\r\n", &["# A\n\nOne.", "# B\n\nTwo."]),
        ("A\n===\nOne.\n\nB\n---\nTwo.", &["A\n\nOne.", "A\nB\n\nTwo."]),
        ("# A\n```sh\n# no heading\n\nls\n```", &["# A\n\n```sh\n# no heading\n\nls\n```"]),
        ("#1 in sales\n#tag", &["#1 in sales\n#tag"]),
        ("# A\n## Closed today\n## B\nOne.", &["# A\n\n## Closed today", "# A\n## B\n\nOne."]),
    ];
    for (markdown, expected) in cases {
        assert_eq!(excerpts(markdown), expected, "{markdown:?}");
    }
}

#[test]
fn a_long_paragraph_is_cut_between_sentences_into_even_parts() {
    for (sentence, stop) in
        [("The kettle, e.g. this\none, boils in 2.5 minutes. ", '.'), ("水壶两分钟就能烧开。", '。')]
    {
        let found = excerpts(&sentence.repeat(333));
        assert!(found.len() > 2);
        for excerpt in found {
            assert!(excerpt.starts_with(&sentence[..3]) && excerpt.ends_with(stop), "{excerpt}");
            assert!((500..1300).contains(&excerpt.chars().count()), "{excerpt}");
        }
    }
}

#[test]
fn a_list_stays_with_its_lead_in() {
    let filler = "Word ".repeat(190);
    let list = "Bring these:\n\n- a cup, which must be clean\n\n- a spoon\n  of steel";
    assert_eq!(excerpts(&format!("{filler}\n\n{list}")), [filler.trim(), list]);

    let long = excerpts(&format!("Bring these:\n{}", "- A cup. It must be clean.\n".repeat(200)));
    assert!(long.len() > 3);
    assert!(long.iter().all(|part| part.starts_with("Bring these:\n- A cup.") && part.ends_with("clean.")), "{long:?}");
}

#[test]
fn a_table_is_cut_into_whole_rows_under_its_header() {
    let header = "| Item | Price |\n|---|---|\n";
    let rows: Vec<String> = (0..300).map(|number| format!("| Tea no. {number}. Loose. | {number} |")).collect();
    let mut seen = Vec::new();
    for excerpt in excerpts(&format!("# Prices\n\n{header}{}\n", rows.join("\n"))) {
        seen.extend(excerpt.strip_prefix(&format!("# Prices\n\n{header}")).unwrap().lines().map(str::to_owned));
    }
    assert_eq!(seen, rows);
}

#[test]
fn any_text_is_covered_in_order_by_excerpts_of_1500_characters_at_most() {
    let pieces =
        ["# ", "## ", "\n", "\n\n", "\r\n", "- ", "1. ", "|", "\n|-|\n", "```", "---", " ", "é", "Tea. ", "茶"];
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let mut markdown = String::new();
        for _ in 0..rng.usize(..60) {
            let repeats = if rng.u8(..8) == 0 { rng.usize(..1600) } else { 1 };
            markdown += &pieces[rng.usize(..pieces.len())].repeat(repeats);
        }
        let mut covered = 0;
        for passage in passages(&markdown) {
            assert!(covered <= passage.range.start && !passage.range.is_empty(), "seed {seed}");
            assert!(passage.excerpt(&markdown).chars().count() <= 1500, "seed {seed}");
            // Only headings and rules lie between passages.
            let between = &markdown[covered..passage.range.start];
            assert!(!between.contains(char::is_alphabetic) || between.contains(['#', '-']), "seed {seed}");
            covered = passage.range.end;
        }
    }
}
