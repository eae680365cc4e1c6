//! The vectors of one index, and how they come to be filled.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::cache::{Key, key};
use super::ranker::{Patience, Ranker, Started, lock};
use super::vector::{Vector, add};
use crate::Document;
use crate::words::{fold_accents, for_each_word};

/// What an entry's name counts for in its vector, beside 1 for its text.
const NAME_WEIGHT: f32 = 0.5;
/// How many entries are embedded in one call.
const BATCH: usize = 32;
/// For this long after a fill begins, a search waits for it. That covers a small index, or one that is cached.
const GRACE: Duration = Duration::from_secs(1);

/// How an index ranks at present. The order is that of readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// By words: there is no embedder, or it is failing.
    Lexical,
    /// By words, until the vectors are filled.
    Warming,
    /// By words and by meaning.
    Hybrid,
}

impl Mode {
    /// The name that is printed.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lexical => "lexical",
            Self::Warming => "warming",
            Self::Hybrid => "hybrid",
        }
    }
}

/// What is embedded of one document. The name goes apart, since a long text would drown it.
#[derive(Clone)]
pub(crate) struct EmbeddedText {
    name: String,
    text: String,
}

impl EmbeddedText {
    pub(crate) fn of(document: Document<'_>) -> Self {
        let mut words = Vec::new();
        for_each_word(&fold_accents(document.id), |word| words.push(word.to_owned()));
        let name = words.join(" ");
        let tags = document.tags.join(", ");
        let parts = [document.description, &tags].into_iter().chain(document.examples.iter().map(String::as_str));
        let text = parts.map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        Self { name, text }
    }

    pub(crate) fn unnamed(text: String) -> Self {
        Self { name: String::new(), text }
    }

    fn key(&self) -> Key {
        key(&[&self.name, &self.text])
    }

    /// Providers refuse an empty text.
    fn parts(&self) -> impl Iterator<Item = (&str, f32)> {
        [(&*self.text, 1.0), (&*self.name, NAME_WEIGHT)].into_iter().filter(|(text, _)| !text.is_empty())
    }
}

/// Unit vectors by document number, end to end.
pub(super) struct Rows {
    pub(super) dimensions: usize,
    pub(super) baseline: f32,
    values: Vec<i8>,
    pub(super) scales: Vec<f32>,
}

impl Rows {
    pub(super) fn row(&self, document: usize) -> &[i8] {
        &self.values[document * self.dimensions..][..self.dimensions]
    }

    fn set(&mut self, document: usize, vector: &Vector) {
        self.values[document * self.dimensions..][..self.dimensions].copy_from_slice(&vector.values);
        self.scales[document] = vector.scale;
    }

    /// Sets what the cache has of `documents`, and gives the rest.
    fn recall(&mut self, started: &Started, entries: &[EmbeddedText], mut documents: Vec<usize>) -> Vec<usize> {
        let mut cache = lock(&started.cache);
        if let Err(error) = cache.catch_up() {
            tracing::warn!("the cache of vectors cannot be read: {error}");
        }
        documents
            .retain(|&document| cache.get(&entries[document].key()).map(|known| self.set(document, &known)).is_none());
        documents
    }
}

pub(crate) struct Table {
    pub(crate) ranker: Arc<Ranker>,
    /// Let go of once the rows are filled.
    entries: Mutex<Arc<Vec<EmbeddedText>>>,
    rows: OnceLock<Rows>,
    /// When the fill that is under way began.
    filling: watch::Sender<Option<Instant>>,
}

fn widened(values: &[i8], scale: f32) -> Vec<f32> {
    values.iter().map(|&value| f32::from(value) * scale).collect()
}

/// Marks the end of a fill, however it ends.
struct Filling(Arc<Table>);

impl Drop for Filling {
    fn drop(&mut self) {
        self.0.filling.send_replace(None);
    }
}

impl Table {
    pub(crate) fn new(ranker: Arc<Ranker>, entries: Vec<EmbeddedText>) -> Arc<Self> {
        let entries = Mutex::new(Arc::new(entries));
        let filling = watch::Sender::new(None);
        Arc::new(Self { ranker, entries, rows: OnceLock::new(), filling })
    }

    pub(crate) fn mode(&self) -> Mode {
        match self.rows.get() {
            _ if self.ranker.is_failing() => Mode::Lexical,
            None => Mode::Warming,
            Some(_) => Mode::Hybrid,
        }
    }

    fn begin(self: &Arc<Self>) {
        let claim = |began: &mut Option<Instant>| {
            let is_due = began.is_none() && self.rows.get().is_none() && !self.ranker.is_resting();
            is_due && began.replace(Instant::now()).is_none()
        };
        if self.filling.send_if_modified(claim) {
            let filling = Filling(self.clone());
            tokio::spawn(async move { filling.0.fill().await });
        }
    }

    /// Fills the rows, unless the embedder fails.
    pub(crate) async fn filled(self: &Arc<Self>) {
        self.begin();
        drop(self.filling.subscribe().wait_for(Option::is_none).await);
    }

    /// The rows, if they can be had within the ranker's patience.
    pub(super) async fn rows(self: &Arc<Self>) -> Option<&Rows> {
        self.begin();
        let began = *self.filling.borrow();
        match (began, self.ranker.patience) {
            (Some(_), Patience::Full) => self.filled().await,
            (Some(began), Patience::Brief) if self.ranker.has_started() => {
                drop(tokio::time::timeout_at(began + GRACE, self.filled()).await);
            }
            _ => {}
        }
        self.rows.get()
    }

    /// Whether the rows can be had within the ranker's patience.
    pub(crate) async fn is_ready(self: &Arc<Self>) -> bool {
        self.rows().await.is_some()
    }

    /// These rows, once they are filled.
    pub(crate) fn unit_vectors(&self, numbers: std::ops::Range<usize>) -> Vec<Vec<f32>> {
        let Some(rows) = self.rows.get() else { return Vec::new() };
        numbers.map(|number| widened(rows.row(number), rows.scales[number])).collect()
    }

    /// The model's cosine of unrelated texts.
    pub(crate) fn baseline(&self) -> f32 {
        self.rows.get().map_or(0.0, |rows| rows.baseline)
    }

    /// The unit vector of a whole request.
    pub(crate) async fn request(&self, request: &str) -> Option<Vec<f32>> {
        self.ranker.request(request).await?.first().map(|whole| widened(&whole.values, whole.scale))
    }

    async fn fill(&self) -> Option<()> {
        let started = self.ranker.start().await?;
        let entries = lock(&self.entries).clone();
        let dimensions = started.dimensions;
        let baseline = started.baseline;
        let count = entries.len();
        let mut rows = Rows { dimensions, baseline, values: vec![0; count * dimensions], scales: vec![0.0; count] };
        let recall = {
            let started = started.clone();
            let entries = entries.clone();
            move || (rows.recall(&started, &entries, (0..count).collect()), rows)
        };
        let (missing, mut rows) = spawn_blocking(recall).await.ok()?;
        let progress = |done| (missing.len() > BATCH).then(|| self.ranker.embedder.progress(done, missing.len()));
        let mut outcome = Some(());
        for (number, batch) in missing.chunks(BATCH).enumerate() {
            progress(number * BATCH);
            outcome = self.embed(&started, &entries, batch, &mut rows).await;
            if outcome.is_none() {
                break;
            }
        }
        progress(missing.len());
        outcome?;
        *lock(&self.entries) = Arc::default();
        self.rows.set(rows).ok()
    }

    async fn embed(&self, started: &Started, entries: &[EmbeddedText], batch: &[usize], rows: &mut Rows) -> Option<()> {
        let _turn = self.ranker.turn.lock().await;
        // Another index or process may have embedded some meanwhile.
        let batch = rows.recall(started, entries, batch.to_vec());
        let texts: Vec<&str> =
            batch.iter().flat_map(|&document| entries[document].parts()).map(|(text, _)| text).collect();
        if texts.is_empty() {
            return Some(());
        }
        let mut parts = self.ranker.embed(&texts).await?.into_iter();
        let mut blend = |&document: &usize| {
            let mut sum = vec![0.0; started.dimensions];
            for ((_, weight), part) in entries[document].parts().zip(&mut parts) {
                add(&mut sum, &part.values, weight * part.scale);
            }
            Vector::of(&sum)
        };
        let vectors: Vec<Vector> = batch.iter().map(&mut blend).collect();
        batch.iter().zip(&vectors).for_each(|(&document, vector)| rows.set(document, vector));
        if let Err(error) =
            lock(&started.cache).put(batch.iter().map(|&document| entries[document].key()).zip(&vectors))
        {
            tracing::warn!("the cache of vectors cannot be written: {error}");
        }
        Some(())
    }
}
