//! Time and memory for long texts, searched by their passages.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs, io};

use workforce_search::{Document, IndexedText, PassageIndex, Subset};

use crate::percentiles;
use crate::writer::Writer;

const FILE_BYTES: usize = 20_000;
const ENGLISH_STOP_WORDS: [&str; 12] = ["the", "of", "and", "to", "a", "in", "is", "that", "for", "it", "with", "on"];
const GERMAN_STOP_WORDS: [&str; 12] =
    ["der", "die", "und", "in", "den", "von", "zu", "das", "mit", "sich", "für", "ist"];

/// Measures each size in a process of its own, so that each has its own peak of memory.
pub(crate) fn report() -> io::Result<()> {
    println!("\nresources        index, s   peak memory / size   one save, ms   search, ms: median    p95");
    for (language, megabytes) in [("English", "1"), ("English", "10"), ("English", "100"), ("German", "100")] {
        let status = Command::new(env::current_exe()?).args([language, megabytes]).status()?;
        if !status.success() {
            return Err(io::Error::other(format!("{megabytes} MB of {language}: {status}")));
        }
    }
    Ok(())
}

pub(crate) fn measure(language: &str, megabytes: usize) -> io::Result<()> {
    let mut writer = match language {
        "German" => Writer::new(&["", "e", "en", "ung", "ungen", "ät"], &GERMAN_STOP_WORDS),
        _ => Writer::new(&["", "", "s", "ing", "ed", "ation"], &ENGLISH_STOP_WORDS),
    };
    let count = megabytes * 1_000_000 / FILE_BYTES;
    let files: Vec<_> = (0..count).map(|_| (writer.text(16, " "), body(&mut writer))).collect();
    let bytes: usize = files.iter().map(|(_, body)| body.len()).sum();
    let all = Subset::all(count);
    let index_file = |(description, body): &(String, Arc<str>)| {
        Arc::new(IndexedText::new(Document { description, ..Document::default() }, body.clone()))
    };
    // The first search merges the terms of all files, so it is part of the cost.
    let join = |texts: Vec<Arc<IndexedText>>| {
        let index = PassageIndex::new(texts, None);
        index.search_by_words(&files[0].0, &all);
        index
    };

    let start = Instant::now();
    let mut texts: Vec<_> = files.iter().map(index_file).collect();
    let index = join(texts.clone());
    let seconds = start.elapsed().as_secs_f64();

    let queries: Vec<_> = (0..1000).map(|_| writer.text(12, " ")).collect();
    let (median, p95) = percentiles(&queries, |query| {
        let found = index.search_by_words(query, &all);
        (found.documents(20), found.passages(3))
    });

    // The old index stays, as it does while runs still use it.
    let start = Instant::now();
    texts[0] = index_file(&files[0]);
    let _reloaded = join(texts);
    let save = start.elapsed().as_secs_f64() * 1000.0;

    let memory = peak_memory()? / bytes as f64;
    println!("{megabytes:>3} MB {language:<8} {seconds:>9.3} {memory:>20.2} {save:>14.1} {median:>20.3} {p95:>6.3}");
    Ok(())
}

/// Sections of one to four paragraphs.
fn body(writer: &mut Writer) -> Arc<str> {
    let mut body = String::new();
    while body.len() < FILE_BYTES {
        body += &format!("## {}\n\n", writer.text(3, " "));
        for _ in 0..writer.rng.usize(1..=4) {
            let words = writer.rng.usize(20..120);
            body += &format!("{}.\n\n", writer.text(words, " "));
        }
    }
    body.into()
}

/// The most bytes that this process has held, as Linux counts them.
fn peak_memory() -> io::Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    let kibibytes: f64 = kibibytes.unwrap_or_default().parse().map_err(io::Error::other)?;
    Ok(kibibytes * 1024.0)
}
