//! An embedder in use: starting it, remembering requests, and doing without it when it fails.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::Embedder;
use super::cache::Cache;
use super::vector::Vector;
use crate::query::needs;

/// How long a failed embedder is left alone.
const REST: Duration = Duration::from_secs(30);
/// How long a search with [`Patience::Brief`] waits for its request's vectors.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// One request is put to several indexes, by several workers.
const REMEMBERED_REQUESTS: usize = 64;
const MOST_DIMENSIONS: usize = 16_384;
/// Models read only the start of a text, and providers refuse a long one.
const MOST_CHARS: usize = 2000;

/// Models differ in how alike they find texts that have nothing in common. These measure that.
const UNRELATED: [&str; 8] = [
    "The invoice was paid on Tuesday.",
    "Volcanoes form where plates meet.",
    "Restart the printer.",
    "She plays the cello.",
    "Which train goes to the airport?",
    "Bake the bread for an hour.",
    "The court heard the appeal.",
    "Our team lost the final.",
];

/// What a search does about vectors that are not there yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Patience {
    /// It ranks by words meanwhile.
    #[default]
    Brief,
    /// It waits for them.
    Full,
}

/// An [`Embedder`] with its cache, which any number of indexes share.
pub struct Ranker {
    pub(super) embedder: Arc<dyn Embedder>,
    pub(super) patience: Patience,
    folder: Option<PathBuf>,
    started: OnceCell<Arc<Started>>,
    /// Held while entries are embedded, so that two indexes do not embed the same ones.
    pub(super) turn: tokio::sync::Mutex<()>,
    requests: Mutex<VecDeque<(String, Remembered)>>,
    outage: Mutex<Option<Outage>>,
    /// Tells what was learnt with its vectors from what was learnt with another's.
    pub(crate) identity: u64,
}

type Remembered = Arc<OnceCell<Arc<[Vector]>>>;

/// What is known once the embedder has answered.
pub(super) struct Started {
    pub(super) dimensions: usize,
    /// The cosine of unrelated texts.
    pub(super) baseline: f32,
    pub(super) cache: Mutex<Cache>,
}

struct Outage {
    last_failure: Instant,
    untold: Option<String>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock()
}

impl Ranker {
    /// Keeps vectors in the folder `cache`, or else in memory. This calls nothing and opens nothing.
    pub fn new(embedder: Arc<dyn Embedder>, cache: Option<PathBuf>, patience: Patience) -> Arc<Self> {
        let (started, turn, requests, outage) = Default::default();
        Arc::new(Self {
            embedder,
            patience,
            folder: cache,
            started,
            turn,
            requests,
            outage,
            identity: crate::bm25::new_identity(),
        })
    }

    /// Why ranking has fallen back to words. It is given once for each outage, and is logged too.
    pub fn take_warning(&self) -> Option<String> {
        lock(&self.outage).as_mut()?.untold.take()
    }

    pub(super) fn is_failing(&self) -> bool {
        lock(&self.outage).is_some()
    }

    pub(super) fn is_resting(&self) -> bool {
        lock(&self.outage).as_ref().is_some_and(|outage| outage.last_failure.elapsed() < REST)
    }

    pub(super) fn has_started(&self) -> bool {
        self.started.initialized()
    }

    fn fail(&self, why: &str) {
        let begin = || {
            let warning = format!("ranking by words alone, since `{}` cannot be used: {why}", self.embedder.name());
            tracing::warn!("{warning}");
            Outage { last_failure: Instant::now(), untold: Some(warning) }
        };
        lock(&self.outage).get_or_insert_with(begin).last_failure = Instant::now();
    }

    /// The vectors of `texts`, or none, which begins an outage.
    pub(super) async fn embed(&self, texts: &[&str]) -> Option<Vec<Vector>> {
        if self.is_resting() {
            return None;
        }
        let embedder = self.embedder.clone();
        let count = texts.len();
        let texts: Vec<String> = texts.iter().map(|text| text.chars().take(MOST_CHARS).collect()).collect();
        // In a task of its own, a download outlives an impatient caller, and a panic is an error.
        let answer = tokio::spawn(async move { embedder.embed(&texts).await.map_err(|error| error.to_string()) }).await;
        let answer = match answer {
            Err(stop) if stop.is_cancelled() => return None,
            answer => answer.unwrap_or_else(|_| Err("it panicked".to_owned())),
        };
        let vectors = answer.and_then(|exact| self.checked(&exact, count)).inspect_err(|why| self.fail(why)).ok()?;
        *lock(&self.outage) = None;
        Some(vectors)
    }

    fn checked(&self, exact: &[Vec<f32>], count: usize) -> Result<Vec<Vector>, String> {
        let known = self.started.get().map(|started| started.dimensions);
        let dimensions = known.or(exact.first().map(Vec::len)).unwrap_or_default();
        if exact.len() != count {
            Err(format!("it gave {} vectors for {count} texts", exact.len()))
        } else if !(1..=MOST_DIMENSIONS).contains(&dimensions) || exact.iter().any(|vector| vector.len() != dimensions)
        {
            Err(format!("its vectors must all have the same dimensions, from 1 to {MOST_DIMENSIONS}"))
        } else if !exact.iter().flatten().all(|value| value.is_finite()) {
            Err("it gave a number that is not finite".to_owned())
        } else {
            Ok(exact.iter().map(|vector| Vector::of(vector)).collect())
        }
    }

    pub(super) async fn start(&self) -> Option<Arc<Started>> {
        let start = async || {
            let samples = self.embed(&UNRELATED).await.ok_or(())?;
            let pairs = samples.iter().enumerate().flat_map(|(at, a)| samples[..at].iter().map(move |b| (a, b)));
            let cosines: Vec<f32> = pairs.map(|(a, b)| a.cosine(&b.values, b.scale)).collect();
            let baseline = (cosines.iter().sum::<f32>() / cosines.len() as f32).clamp(0.0, 0.9);
            let dimensions = samples[0].values.len();
            // With a sample in its name, the cache is left behind when other weights take over the model's name.
            let model = format!("{} {:?}", self.embedder.name(), fingerprint(&samples[0]));
            let cache = Mutex::new(Cache::open(self.folder.as_deref(), &model, dimensions));
            Ok::<_, ()>(Arc::new(Started { dimensions, baseline, cache }))
        };
        self.started.get_or_try_init(start).await.ok().cloned()
    }

    /// The vectors of `request`: the whole, and then each sentence if it has several.
    pub(super) async fn request(&self, request: &str) -> Option<Arc<[Vector]>> {
        let request = &request[..request.floor_char_boundary(8 * MOST_CHARS)];
        let remembered = self.remembered(request);
        let texts = needs(request);
        let vectors = remembered.get_or_try_init(async || self.embed(&texts).await.map(Arc::from).ok_or(()));
        let vectors = match self.patience {
            Patience::Full => vectors.await,
            Patience::Brief => tokio::time::timeout(REQUEST_TIMEOUT, vectors).await.unwrap_or_else(|_| {
                self.fail(&format!("it did not answer within {REQUEST_TIMEOUT:?}"));
                Err(())
            }),
        };
        vectors.ok().cloned()
    }

    fn remembered(&self, request: &str) -> Remembered {
        let mut requests = lock(&self.requests);
        let known = requests.iter().position(|(text, _)| text == request).and_then(|at| requests.remove(at));
        let (text, vectors) = known.unwrap_or_else(|| (request.to_owned(), Arc::default()));
        requests.push_front((text, vectors.clone()));
        requests.truncate(REMEMBERED_REQUESTS);
        vectors
    }
}

/// The signs of the sums of sixteen parts: coarse, so that a provider's rounding noise seldom changes it.
fn fingerprint(sample: &Vector) -> Vec<bool> {
    let parts = sample.values.chunks(sample.values.len().div_ceil(16));
    parts.map(|part| part.iter().map(|&value| i32::from(value)).sum::<i32>() > 0).collect()
}
