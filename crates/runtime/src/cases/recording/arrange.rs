//! Arranging one worker's unordered replies into runs, one for each task.
//!
//! This searches for arrangements that keep every rule below, and settles a run only if they all agree on it.
//!
//! - Every reply is used once, and an answer ends its run.
//! - Within a run, input tokens grow, and so do the numbers in the ids of calls.
//! - Where calls are numbered across runs, an earlier task has the lower numbers.
//! - A search or a delegation that plainly uses the words of one task belongs to that task.
//! - A request grows by about the size of what was added to it.

use std::collections::BTreeSet;

/// The search gives up, and settles nothing, after trying this many replies.
const MAX_TRIES: usize = 2_000_000;
const BYTES_PER_TOKEN: f64 = 4.0;

pub(super) struct Task<'a> {
    pub(super) text: &'a str,
    /// Whether the first request differed from the worker's others by `text` alone.
    pub(super) is_whole_message: bool,
    /// Its place among the tasks, where calls are numbered across runs.
    pub(super) order: Option<u64>,
    /// Whether the worker is known to have had it.
    pub(super) is_certain: bool,
}

/// What is known of one reply.
#[derive(Default)]
pub(super) struct Piece {
    /// Replies with the same content can stand for each other.
    pub(super) content: String,
    /// What it searched for, and the tasks that it handed on.
    pub(super) words_on_task: String,
    pub(super) input_tokens: u64,
    /// The number in the id of its first call.
    pub(super) counter: Option<u64>,
    pub(super) is_final: bool,
    /// The bytes of each text that it and its results added to the next request, if they are known.
    pub(super) growth: Option<Vec<usize>>,
}

/// For each task, the numbers of its pieces in order, if that is settled.
pub(super) fn arrange(tasks: &[Task<'_>], pieces: &[Piece]) -> Vec<Option<Vec<usize>>> {
    let owners: Vec<Option<usize>> = pieces.iter().map(|piece| owner_by_words(tasks, piece)).collect();
    let finals = pieces.iter().filter(|piece| piece.is_final).count();
    let certain = tasks.iter().filter(|task| task.is_certain).count();
    // Fewer runs than tasks mean that a case was added after the recording, or that a delegation was refused.
    let run_counts = (certain.max(finals)..=tasks.len()).chain((finals..certain).rev());
    // A server may count tokens in a way that has nothing to do with size.
    for uses_sizes in [true, false] {
        for runs in run_counts.clone().filter(|runs| *runs > 0) {
            let rules = Rules {
                tasks,
                pieces,
                owners: &owners,
                runs,
                unfinished_runs: runs - finals,
                may_skip_certain: runs < certain,
                counts_tokens: pieces.iter().any(|piece| piece.input_tokens != pieces[0].input_tokens),
                uses_sizes,
            };
            match rules.search(0, None) {
                Found::One(found) => {
                    let is_settled = |task: usize| matches!(rules.search(task, Some(&found[task])), Found::None);
                    let settled =
                        |task: usize| (!found[task].is_empty() && is_settled(task)).then(|| found[task].clone());
                    return (0..tasks.len()).map(settled).collect();
                }
                Found::None => {}
                Found::GaveUp => return vec![None; tasks.len()],
            }
        }
    }
    vec![None; tasks.len()]
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).map(str::to_lowercase).collect()
}

/// The task that `piece` repeats, or whose own words it has far more of than any other's.
fn owner_by_words(tasks: &[Task<'_>], piece: &Piece) -> Option<usize> {
    if let Some(repeated) = tasks.iter().position(|task| task.text == piece.words_on_task) {
        return Some(repeated);
    }
    let task_words: Vec<_> = tasks.iter().map(|task| words(task.text)).collect();
    let mut counts = vec![0; tasks.len()];
    for word in words(&piece.words_on_task) {
        let mut holders = (0..tasks.len()).filter(|task| task_words[*task].contains(&word));
        if let (Some(only), None) = (holders.next(), holders.next()) {
            counts[only] += 1;
        }
    }
    let total: usize = counts.iter().sum();
    counts.iter().position(|count| *count > 2 * (total - count))
}

enum Found {
    One(Vec<Vec<usize>>),
    None,
    GaveUp,
}

struct Rules<'a> {
    tasks: &'a [Task<'a>],
    pieces: &'a [Piece],
    owners: &'a [Option<usize>],
    /// How many of the tasks have a run.
    runs: usize,
    /// How many runs end on a call, which waited for approval.
    unfinished_runs: usize,
    may_skip_certain: bool,
    counts_tokens: bool,
    uses_sizes: bool,
}

/// How much one request grew over the one before it, or over nothing if it is the first of its run.
struct Growth {
    is_first: bool,
    tokens: f64,
    text_bytes: Vec<usize>,
}

impl Growth {
    fn expected_tokens(&self) -> f64 {
        self.text_bytes.iter().sum::<usize>() as f64 / BYTES_PER_TOKEN
    }

    fn is_plausible(&self) -> bool {
        let expected = self.expected_tokens();
        self.is_first || (0.4 * expected..=2.5 * expected + 100.0).contains(&self.tokens)
    }

    /// Comparing two cancels what the chat template adds, and any text that both have.
    fn agrees_with(&self, other: &Self) -> bool {
        let unshared = |own: &Self, other: &Self| -> usize {
            own.text_bytes.iter().filter(|bytes| !other.text_bytes.contains(bytes)).sum()
        };
        let unshared_tokens = (unshared(self, other) + unshared(other, self)) as f64 / BYTES_PER_TOKEN;
        let expected = self.expected_tokens() - other.expected_tokens();
        // Tokenizers differ in their rate, and texts of one length differ by chance.
        let tolerance = 0.35 * expected.abs() + 1.5 * unshared_tokens.sqrt() + 2.0;
        self.is_first != other.is_first || (self.tokens - other.tokens - expected).abs() <= tolerance
    }
}

impl Rules<'_> {
    /// An arrangement in which the run of the task `first` is not like `unlike`.
    fn search(&self, first: usize, unlike: Option<&[usize]>) -> Found {
        let mut search = Search {
            rules: self,
            first,
            unlike,
            runs: vec![Vec::new(); self.tasks.len()],
            is_used: vec![false; self.pieces.len()],
            growths: Vec::new(),
            tries: 0,
        };
        if search.fill(0) {
            Found::One(search.runs)
        } else if search.tries > MAX_TRIES {
            Found::GaveUp
        } else {
            Found::None
        }
    }
}

/// A depth-first search, which fills the runs one after another.
struct Search<'a> {
    rules: &'a Rules<'a>,
    first: usize,
    unlike: Option<&'a [usize]>,
    runs: Vec<Vec<usize>>,
    is_used: Vec<bool>,
    growths: Vec<Growth>,
    tries: usize,
}

impl Search<'_> {
    /// Completes the arrangement, given that `done` tasks have their whole runs.
    fn fill(&mut self, done: usize) -> bool {
        let Rules { tasks, pieces, .. } = *self.rules;
        if done == tasks.len() {
            let runs = self.runs.iter().filter(|run| !run.is_empty()).count();
            return runs == self.rules.runs && self.is_used.iter().all(|is_used| *is_used);
        }
        let task = (self.first + done) % tasks.len();
        let has_answered = self.runs[task].last().is_some_and(|last| pieces[*last].is_final);
        for piece in (0..pieces.len()).filter(|_| !has_answered) {
            self.tries += 1;
            if self.tries > MAX_TRIES {
                return false;
            }
            if self.is_used[piece] || !self.may_follow(task, piece) {
                continue;
            }
            let growth = self.growth(task, piece);
            let fits = |growth: &Growth| growth.is_plausible() && self.growths.iter().all(|it| it.agrees_with(growth));
            if !growth.as_ref().is_none_or(fits) {
                continue;
            }
            let growths_before = self.growths.len();
            self.growths.extend(growth);
            self.runs[task].push(piece);
            self.is_used[piece] = true;
            if self.fill(done) {
                return true;
            }
            self.is_used[piece] = false;
            self.runs[task].pop();
            self.growths.truncate(growths_before);
        }
        self.may_end(task) && self.fill(done + 1)
    }

    fn may_follow(&self, task: usize, piece: usize) -> bool {
        let Rules { tasks, pieces, owners, counts_tokens, .. } = *self.rules;
        let next = &pieces[piece];
        let is_later = |last: &Piece| {
            let has_more_tokens = !counts_tokens || next.input_tokens > last.input_tokens;
            has_more_tokens && last.counter.zip(next.counter).is_none_or(|(last, next)| last <= next)
        };
        let keeps_order_with = |other: usize| {
            let Some((own_order, other_order)) = tasks[task].order.zip(tasks[other].order) else { return true };
            let mut counters = self.runs[other].iter().filter_map(|it| next.counter.zip(pieces[*it].counter));
            own_order == other_order || counters.all(|(own, other)| (own < other) == (own_order < other_order))
        };
        owners[piece].is_none_or(|owner| owner == task)
            && self.runs[task].last().is_none_or(|last| is_later(&pieces[*last]))
            && (0..tasks.len()).all(keeps_order_with)
    }

    fn growth(&self, task: usize, piece: usize) -> Option<Growth> {
        let Rules { tasks, pieces, counts_tokens, uses_sizes, .. } = *self.rules;
        if !counts_tokens || !uses_sizes {
            return None;
        }
        let tokens = pieces[piece].input_tokens as f64;
        match self.runs[task].last().map(|last| &pieces[*last]) {
            Some(last) => {
                let text_bytes = last.growth.clone()?;
                Some(Growth { is_first: false, tokens: tokens - last.input_tokens as f64, text_bytes })
            }
            None => {
                let text_bytes = vec![tasks[task].text.len()];
                tasks[task].is_whole_message.then_some(Growth { is_first: true, tokens, text_bytes })
            }
        }
    }

    fn may_end(&self, task: usize) -> bool {
        let Rules { tasks, pieces, owners, unfinished_runs, may_skip_certain, .. } = *self.rules;
        let run = &self.runs[task];
        let contents = |run: &[usize]| run.iter().map(|piece| &pieces[*piece].content).collect::<Vec<_>>();
        let is_unfinished = |run: &&Vec<usize>| run.last().is_some_and(|last| !pieces[*last].is_final);
        let leaves_own_piece = (0..pieces.len()).any(|piece| owners[piece] == Some(task) && !self.is_used[piece]);
        let is_as_before = task == self.first && self.unlike.is_some_and(|unlike| contents(unlike) == contents(run));
        (!run.is_empty() || may_skip_certain || !tasks[task].is_certain)
            && self.runs.iter().filter(is_unfinished).count() <= unfinished_runs
            && !leaves_own_piece
            && !is_as_before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REFUND: &str = "How long does a refund take?";
    const PARCEL: &str = "Where has my parcel got to?";

    fn task(text: &str, order: Option<u64>) -> Task<'_> {
        Task { text, is_whole_message: true, order, is_certain: true }
    }

    fn call(words: &str, input_tokens: u64, counter: Option<u64>, growth: Option<usize>) -> Piece {
        let content = format!("{words} {input_tokens} {counter:?}");
        let growth = growth.map(|bytes| vec![bytes]);
        Piece { content, words_on_task: words.to_owned(), input_tokens, counter, is_final: false, growth }
    }

    fn answer(text: &str, input_tokens: u64) -> Piece {
        Piece { content: text.to_owned(), input_tokens, is_final: true, ..Piece::default() }
    }

    #[test]
    fn a_run_is_settled_only_by_its_structure() {
        let one = || vec![task(REFUND, None)];
        let two = || vec![task(REFUND, None), task(PARCEL, None)];
        let numbered = || vec![task(REFUND, Some(0)), task(PARCEL, Some(1))];
        let table = vec![
            (
                "one task is ordered by tokens",
                one(),
                vec![answer("a", 900), call("", 500, None, None), call("", 300, None, None)],
                vec![Some(vec![2, 1, 0])],
            ),
            (
                "or by the ids of calls, where tokens are not counted",
                one(),
                vec![call("", 0, Some(2), None), answer("a", 0), call("", 0, Some(1), None)],
                vec![Some(vec![2, 0, 1])],
            ),
            (
                "and by nothing else",
                one(),
                vec![call("x", 0, None, None), call("y", 0, None, None), answer("a", 0)],
                vec![None],
            ),
            (
                "words find the first replies, and sizes the answers",
                two(),
                vec![
                    answer("parcel", 420),
                    answer("refund", 720),
                    call("parcel tracking", 300, None, Some(1600)),
                    call("refund time", 301, None, Some(400)),
                ],
                vec![Some(vec![3, 0]), Some(vec![2, 1])],
            ),
            (
                "answers after results of an unknown size could be either's",
                two(),
                vec![
                    answer("a", 420),
                    answer("b", 720),
                    call("parcel", 300, None, None),
                    call("refund", 301, None, None),
                ],
                vec![None, None],
            ),
            (
                "unless they are the same",
                two(),
                vec![
                    answer("a", 420),
                    answer("a", 420),
                    call("parcel", 300, None, None),
                    call("refund", 301, None, None),
                ],
                vec![Some(vec![3, 0]), Some(vec![2, 1])],
            ),
            ("requests of one length tell nothing", two(), vec![answer("a", 300), answer("b", 301)], vec![None, None]),
            (
                "calls that are numbered across runs follow the cases",
                numbered(),
                vec![call("", 0, Some(9), None), call("", 0, Some(4), None)],
                vec![Some(vec![1]), Some(vec![0])],
            ),
            (
                "a case that was added later has no run",
                two(),
                vec![answer("a", 500), call("parcel", 300, None, None)],
                vec![None, Some(vec![1, 0])],
            ),
            ("more answers than tasks settle nothing", one(), vec![answer("a", 300), answer("b", 900)], vec![None]),
        ];
        for (name, tasks, pieces, expected) in table {
            assert_eq!(arrange(&tasks, &pieces), expected, "{name}");
        }
    }
}
