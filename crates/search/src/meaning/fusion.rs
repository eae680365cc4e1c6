//! One score from meaning and words. `docs/concepts/ranking.md` has the measurements behind the constants.

use std::sync::Arc;

use super::table::{Rows, Table};
use super::vector::{Vector, add};
use crate::Subset;
use crate::bm25::{BEST_SENTENCE_SHARE, rarity};

/// What a word that no other document has adds to a cosine. BM25 is not scaled to its best hit, so words decide where
/// they are strong evidence, and meaning decides where they are weak.
const WORD_WEIGHT: f32 = 0.06;
/// The least likeness at which a document matches though it shares no term with the request.
const FLOOR: f32 = 0.15;
/// Where no document shares a term with the request, one must be this like it, or else the request fits nothing.
const LONE_FLOOR: f32 = 0.2;
/// The mean of a few documents says little, so it is taken as if there were this many more, at the origin.
const CENTRE_PRIOR: f32 = 20.0;
/// Below this, scores are bent so as to keep their order and stay above 0.
const KNEE: f32 = 0.05;

/// What the members of a subset have in common, which therefore tells none of them apart.
#[derive(Debug)]
pub(crate) struct Centre {
    index: u64,
    mean: Vec<f32>,
    /// For each member in order, 1 over its distance from the mean.
    stretches: Vec<f32>,
}

impl Centre {
    fn of(index: u64, rows: &Rows, within: &Subset) -> Arc<Self> {
        let members = || within.iter().take_while(|&document| document < rows.scales.len());
        let share = (members().count() as f32 + CENTRE_PRIOR).recip();
        let mut mean = vec![0.0; rows.dimensions];
        members().for_each(|document| add(&mut mean, rows.row(document), share * rows.scales[document]));
        let direction = Vector::of(&mean);
        let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
        let stretch = |document| {
            let cosine = direction.cosine(rows.row(document), rows.scales[document]);
            (1.0 - 2.0 * length * cosine + length * length).max(0.01).sqrt().recip()
        };
        Arc::new(Self { index, stretches: members().map(stretch).collect(), mean })
    }

    fn dot(&self, vector: &Vector) -> f32 {
        self.mean.iter().zip(&vector.values).map(|(mean, &value)| mean * f32::from(value)).sum::<f32>() * vector.scale
    }
}

impl Rows {
    /// A cosine on a scale where unrelated texts have 0, whatever the model.
    fn likeness(&self, cosine: f32) -> f32 {
        (cosine - self.baseline) / (1.0 - self.baseline)
    }
}

/// How close in meaning the members of a subset are to one request, by their rows in the table of vectors.
pub(crate) struct Similarity {
    /// The likeness to the request, or to its closest sentence. It depends on no other row.
    likeness: Vec<f32>,
    /// The cosine once the subset's centre is taken off, which is what ranks.
    closeness: Vec<f32>,
    word_weight: f32,
}

impl Similarity {
    /// Compares `query` with the rows `within`, if the vectors can be had. `index` is the identity of the table's index.
    pub(crate) async fn measure(table: &Arc<Table>, index: u64, query: &str, within: &Subset) -> Option<Self> {
        if within.is_empty() || !query.contains(char::is_alphanumeric) {
            return None;
        }
        let rows = table.rows().await?;
        let needs = table.ranker.request(query).await?;
        let measure_centre = || Centre::of(index, rows, within);
        let cached = within.centre.get_or_init(measure_centre);
        let centre = if cached.index == index { cached } else { measure_centre() };
        Some(Self::of(&needs, rows, &centre, within))
    }

    /// `needs` are the vectors of the whole request, and then of its sentences if it has several.
    fn of(needs: &[Vector], rows: &Rows, centre: &Centre, within: &Subset) -> Self {
        let offsets: Vec<f32> = needs.iter().map(|need| centre.dot(need)).collect();
        let mut likeness = vec![0.0; rows.scales.len()];
        let mut closeness = likeness.clone();
        for (row, stretch) in within.iter().zip(&centre.stretches) {
            let mut closest = f32::MIN;
            let mut whole = 0.0;
            let mut best = f32::MIN;
            for (at, (need, offset)) in needs.iter().zip(&offsets).enumerate() {
                let cosine = need.cosine(rows.row(row), rows.scales[row]);
                closest = closest.max(cosine);
                // The whole stands in for the best sentence until there is one.
                best = if at <= 1 { cosine - offset } else { best.max(cosine - offset) };
                if at == 0 {
                    whole = best;
                }
            }
            likeness[row] = rows.likeness(closest);
            closeness[row] = (whole + BEST_SENTENCE_SHARE * (best - whole)) * stretch / (1.0 - rows.baseline).sqrt();
        }
        Self { likeness, closeness, word_weight: WORD_WEIGHT / rarity(centre.stretches.len() as f32, 1.0) }
    }

    /// Whether the request fits something even if it shares no term with anything.
    pub(crate) fn has_close_match(&self) -> bool {
        self.likeness.iter().any(|&likeness| likeness >= LONE_FLOOR)
    }

    /// Whether `row` is too unlike the request to fit it by meaning alone.
    pub(crate) fn is_far(&self, row: usize) -> bool {
        self.likeness[row] < LONE_FLOOR
    }

    /// Whether `row` matches even if it shares no term with the request.
    pub(crate) fn matches(&self, row: usize) -> bool {
        self.likeness[row] >= FLOOR
    }

    pub(crate) fn likeness(&self, row: usize) -> f32 {
        self.likeness[row]
    }

    pub(crate) fn closeness(&self, row: usize) -> f32 {
        self.closeness[row]
    }

    /// One score, above 0, from a closeness and a score by BM25.
    pub(crate) fn score(&self, closeness: f32, by_words: f32) -> f32 {
        let score = closeness + self.word_weight * by_words;
        if score >= KNEE { score } else { KNEE * KNEE / (2.0 * KNEE - score) }
    }

    /// A fit by words, with `likeness` making up its part of the rest.
    pub(crate) fn raise_fit(fit: f32, likeness: f32) -> f32 {
        if likeness >= FLOOR { (fit + (1.0 - fit) * likeness).min(1.0) } else { fit }
    }
}
