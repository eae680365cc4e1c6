//! Generated trees, whose words are as unevenly common as a language's.

use fastrand::Rng;
use workforce_tests::Project;

const VOCABULARY: f64 = 20_000.0;

/// `count` made-up words. The chance of each is about one over its rank.
pub(crate) fn words(random: &mut Rng, count: usize) -> String {
    const SYLLABLES: [&str; 16] =
        ["ba", "ko", "ti", "mu", "ra", "ven", "sol", "dar", "pli", "gor", "na", "zu", "fen", "lo", "qua", "wit"];
    let word = |rank: usize| (0..4).map(|digit| SYLLABLES[(rank >> (4 * digit)) & 15]).collect::<String>();
    (0..count).map(|_| word((10.0 * (VOCABULARY / 10.0).powf(random.f64())) as usize)).collect::<Vec<_>>().join(" ")
}

/// A tree of `workers` in teams of ten, `skills` and `resources`, and what each is ranked on. One tag has ten entries.
pub(crate) fn tree(workers: usize, skills: usize, resources: usize) -> (Project, Vec<String>) {
    let (project, mut random, mut documents) = (Project::new(&[]), Rng::with_seed(1), Vec::new());
    let workers = (0..workers).map(|n| format!("teams/t{}/workers/w{n}/WORKER.md", n / 10));
    let paths = workers
        .chain((0..skills).map(|n| format!("org/skills/s{n}/SKILL.md")))
        .chain((0..resources).map(|n| format!("org/resources/r{n}.md")));
    for (n, path) in paths.enumerate() {
        let description = words(&mut random, 16);
        project.write(
            &path,
            &format!("---\ndescription: {description}\ntags: [tag{}]\n---\n{}\n", n / 10, words(&mut random, 40)),
        );
        documents.push(description);
    }
    (project, documents)
}

/// A tree of `entries`, of which a tenth are workers and a tenth resources.
pub(crate) fn mixed(entries: usize) -> (Project, Vec<String>) {
    tree(entries / 10, entries / 10 * 8, entries / 10)
}
