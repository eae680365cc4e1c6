//! Learning from the examples of documents. `docs/concepts/ranking.md` has the measurements behind the constants.
//!
//! What is learnt only orders the documents that have examples among themselves, in the places that they had. So one
//! that has none keeps its rank, however many its neighbours have.

mod by_meaning;
mod by_words;
mod features;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use self::by_meaning::ByMeaning;
use self::by_words::ByWords;
use crate::meaning::{EmbeddedText, Mode, Ranker, Table};
use crate::words::{fold_accents, for_each_word};
use crate::{Document, Subset};

/// Fewer examples say too little of what a document is for, and count only as its words.
const FEWEST_EXAMPLES: usize = 3;
const EPOCHS: usize = 4;
/// What the words count for, beside 1 for the meaning.
const WORDS_SHARE: f32 = 0.3;
/// A request is weak if it is less like a class than this share of what the examples are like their own, or at most
/// this likeness. The share follows the model, and how many and how varied the examples are.
const FLOOR_BY_WORDS: (f32, f32) = (0.45, 0.16);
const FLOOR_BY_MEANING: (f32, f32) = (0.56, 0.45);
const MODELS_KEPT: usize = 16;
/// This many texts are learnt in some milliseconds, which is not worth another thread.
const FEW_TEXTS: usize = 200;
/// How long a hurried search waits for the learning.
const HURRIED_WAIT: Duration = Duration::from_millis(30);

/// Shared by all indexes, so that a reload which changes no example learns nothing again.
static BY_WORDS: Models<ByWords> = Models::new();
static BY_MEANING: Models<ByMeaning> = Models::new();

/// The models that were last used, by the hash of what they learnt from.
struct Models<T>(Mutex<VecDeque<(u64, Slot<T>)>>);
type Slot<T> = Arc<OnceLock<T>>;

impl<T> Models<T> {
    const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    fn slot(&self, key: u64) -> Slot<T> {
        let mut models = self.0.lock();
        let known = models.iter().position(|(other, _)| *other == key).and_then(|at| models.remove(at));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        models.push_front((key, slot.clone()));
        models.truncate(MODELS_KEPT);
        slot
    }
}

/// What a model makes of a request, by class.
struct Judgment {
    scores: Vec<f32>,
    /// How like the class's centre it is.
    likeness: Vec<f32>,
    /// How like the rest of its class an example is, on average.
    typical: f32,
}

/// What the examples say of one document, for one request.
pub(crate) struct Verdict {
    pub(crate) document: usize,
    /// The logarithm of its odds, but for a constant.
    pub(crate) score: f32,
    /// Whether the request is as like its examples as one that it should get would be.
    pub(crate) fits: bool,
}

/// A document that has enough examples.
struct Class {
    document: usize,
    /// Its examples, its name and its description.
    texts: Vec<String>,
    /// The row of its first text in the table of vectors.
    first_row: usize,
    hash: u64,
}

/// The examples of an index.
#[derive(Default)]
pub(crate) struct Examples {
    classes: Vec<Arc<Class>>,
    table: Option<Arc<Table>>,
    pub(crate) is_hurried: bool,
}

/// The first example of each class, then the second, and so on.
fn in_turns<T>(classes: &[Vec<T>]) -> impl Iterator<Item = (usize, &T)> {
    let most = classes.iter().map(Vec::len).max().unwrap_or_default();
    (0..most)
        .flat_map(move |turn| classes.iter().enumerate().filter_map(move |(class, own)| Some((class, own.get(turn)?))))
}

/// Turns scores into the gradient of the loss, for an example of the class `right`.
fn to_gradient(scores: &mut [f32], right: usize) {
    let most = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - most).exp());
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
    scores[right] -= 1.0;
}

/// The mean cosine of a unit vector to the sum of the others, from the `square` of the whole sum and their `dots` with it.
fn likeness_to_the_rest(square: f32, dots: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = dots.len() as f32;
    dots.map(|dot| (dot - 1.0).max(0.0) / (square - 2.0 * dot + 1.0).max(0.01).sqrt()).sum::<f32>() / count
}

impl Examples {
    pub(crate) fn add(&mut self, number: usize, document: Document<'_>) {
        let has_words = |text: &String| text.contains(char::is_alphanumeric);
        let mut texts: Vec<String> = document.examples.iter().filter(|text| has_words(text)).cloned().collect();
        if texts.len() < FEWEST_EXAMPLES {
            return;
        }
        let mut name = Vec::new();
        for_each_word(&fold_accents(document.id), |word| name.push(word.to_owned()));
        let purpose = [&[document.description.to_owned()], document.tags].concat().join(" ");
        texts.extend([name.join(" "), purpose].into_iter().filter(has_words));
        let first_row = self.classes.last().map_or(0, |last| last.first_row + last.texts.len());
        self.classes.push(Arc::new(Class { document: number, hash: features::hash(&texts), texts, first_row }));
    }

    /// Has each text embedded when that is first needed.
    pub(crate) fn embed_with(&mut self, ranker: &Arc<Ranker>) {
        let texts = self.classes.iter().flat_map(|class| &class.texts).cloned().map(EmbeddedText::unnamed);
        self.table = (self.classes.len() > 1).then(|| Table::new(ranker.clone(), texts.collect()));
    }

    pub(crate) async fn warm(&self) {
        if let Some(table) = &self.table {
            table.filled().await;
        }
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        self.table.as_ref().map(|table| table.mode())
    }

    /// What is learnt from the members of `within` alone, if at least two have examples.
    pub(crate) fn lesson(&self, within: &Subset) -> Option<Lesson> {
        let classes: Vec<_> = self.classes.iter().filter(|class| within.contains(class.document)).cloned().collect();
        (classes.len() > 1).then(|| {
            let key = classes.iter().fold(0, |key, class| features::hash((key, class.hash)));
            Lesson {
                classes,
                key,
                by_words: BY_WORDS.slot(key),
                table: self.table.clone(),
                is_hurried: self.is_hurried,
            }
        })
    }
}

/// The classes of one subset, and their models.
#[derive(Clone)]
pub(crate) struct Lesson {
    classes: Vec<Arc<Class>>,
    key: u64,
    by_words: Slot<ByWords>,
    table: Option<Arc<Table>>,
    is_hurried: bool,
}

impl Lesson {
    fn by_words(&self) -> &ByWords {
        self.by_words.get_or_init(|| ByWords::learn(&self.classes.iter().map(|it| &it.texts[..]).collect::<Vec<_>>()))
    }

    /// Runs `learn`, which goes on in the background if a hurried search stops waiting for it.
    async fn learn(&self, learn: impl FnOnce() + Send + 'static) -> Option<()> {
        if self.classes.iter().map(|class| class.texts.len()).sum::<usize>() <= FEW_TEXTS {
            learn();
            return Some(());
        }
        let learning = tokio::task::spawn_blocking(learn);
        if self.is_hurried {
            tokio::time::timeout(HURRIED_WAIT, learning).await.ok()?.ok()
        } else {
            learning.await.ok()
        }
    }

    /// The best verdicts that can be had. There are none while a hurried search would have to wait for them.
    pub(crate) async fn best_verdicts(&self, request: &str, by_meaning: bool) -> Option<Vec<Verdict>> {
        if self.by_words.get().is_none() {
            let lesson = self.clone();
            self.learn(move || _ = lesson.by_words()).await?;
        }
        let hybrid = if by_meaning { self.judge_by_meaning(request).await } else { None };
        Some(hybrid.unwrap_or_else(|| self.judge(request)))
    }

    /// The verdicts by words.
    pub(crate) fn judge(&self, request: &str) -> Vec<Verdict> {
        self.verdicts(&self.by_words().judge(request), FLOOR_BY_WORDS)
    }

    /// The verdicts by words and by meaning, if the vectors can be had.
    async fn judge_by_meaning(&self, request: &str) -> Option<Vec<Verdict>> {
        let table = self.table.clone()?;
        table.is_ready().await.then_some(())?;
        let vector = table.request(request).await?;
        let slot = BY_MEANING.slot(features::hash((table.ranker.identity, self.key)));
        if slot.get().is_none() {
            let (lesson, slot) = (self.clone(), slot.clone());
            let learn = move || {
                let rows =
                    |class: &Arc<Class>| table.unit_vectors(class.first_row..class.first_row + class.texts.len());
                slot.get_or_init(|| ByMeaning::learn(lesson.classes.iter().map(rows).collect(), table.baseline()));
            };
            self.learn(learn).await?;
        }

        let mut judgment = slot.get()?.judge(&vector);
        let words = self.by_words().judge(request);
        for (own, of_words) in [(&mut judgment.scores, &words.scores), (&mut judgment.likeness, &words.likeness)] {
            own.iter_mut().zip(of_words).for_each(|(own, of_words)| *own += WORDS_SHARE * of_words);
        }
        judgment.typical += WORDS_SHARE * words.typical;
        Some(self.verdicts(&judgment, FLOOR_BY_MEANING))
    }

    fn verdicts(&self, judgment: &Judgment, (share, most): (f32, f32)) -> Vec<Verdict> {
        // Examples that have nothing in common would otherwise let anything fit.
        let floor = (share * judgment.typical).clamp(most * 0.75, most);
        let verdict = |(place, class): (usize, &Arc<Class>)| Verdict {
            document: class.document,
            score: judgment.scores[place],
            fits: judgment.likeness[place] >= floor,
        };
        self.classes.iter().enumerate().map(verdict).collect()
    }
}
