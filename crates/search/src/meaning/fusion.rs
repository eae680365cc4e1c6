//! One score from meaning and words. `docs/ranking.md` has the measurements behind the constants.

use std::sync::Arc;

use super::table::{Mode, Rows};
use super::vector::{Vector, add};
use crate::rank::{BEST_SENTENCE_SHARE, rarity};
use crate::{Index, Ranking, Subset};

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
        let (direction, length) = (Vector::of(&mean), mean.iter().map(|value| value * value).sum::<f32>().sqrt());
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

impl Index {
    /// As [`search`](Self::search), and by meaning too if the index has a ranker and its vectors can be had.
    ///
    /// A document then also matches when it is close enough in meaning. As before, documents outside `within` affect
    /// no score.
    pub async fn find(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        if let Some(table) = self.table.as_ref().filter(|_| !within.is_empty() && query.contains(char::is_alphanumeric))
            && let Some(rows) = table.rows().await
            && let Some(needs) = table.ranker.request(query).await
        {
            return self.fuse(query, &needs, rows, within, top);
        }
        self.search(query, within, top)
    }

    /// Fills the vectors, and returns when that is done or the embedder has failed. Dropping this does not stop it.
    pub async fn warm(&self) {
        if let Some(table) = &self.table {
            table.filled().await;
        }
    }

    /// How [`find`](Self::find) ranks at present.
    pub fn mode(&self) -> Mode {
        self.table.as_ref().map_or(Mode::Lexical, |table| table.mode())
    }

    fn fuse(&self, query: &str, needs: &[Vector], rows: &Rows, within: &Subset, top: usize) -> Ranking {
        let measure = || Centre::of(self.identity, rows, within);
        let cached = within.centre.get_or_init(measure).clone();
        let centre = if cached.index == self.identity { cached } else { measure() };
        let offsets: Vec<f32> = needs.iter().map(|need| centre.dot(need)).collect();
        let word_weight = WORD_WEIGHT / rarity(centre.stretches.len() as f32, 1.0);
        let cosines = |document| needs.iter().map(move |need| need.cosine(rows.row(document), rows.scales[document]));

        let mut ranking = self.rank(query, within, top, |scores, of_bodies| {
            let mut fits = false;
            for (document, stretch) in within.iter().zip(&centre.stretches) {
                let (mut closest, mut whole, mut best) = (f32::MIN, 0.0, f32::MIN);
                for (at, (cosine, offset)) in cosines(document).zip(&offsets).enumerate() {
                    closest = closest.max(cosine);
                    // The whole stands in for the best sentence until there is one.
                    best = if at <= 1 { cosine - offset } else { best.max(cosine - offset) };
                    whole = if at == 0 { best } else { whole };
                }
                let score = &mut scores[document];
                let (shares_term, likeness) = (*score > 0.0, rows.likeness(closest));
                fits |= shares_term || likeness >= LONE_FLOOR;
                if shares_term || likeness >= FLOOR {
                    let words = if shares_term { *score } else { of_bodies.get(document).copied().unwrap_or_default() };
                    let meaning =
                        (whole + BEST_SENTENCE_SHARE * (best - whole)) * stretch / (1.0 - rows.baseline).sqrt();
                    *score = positive(meaning + word_weight * words);
                }
            }
            if !fits {
                scores.fill(0.0);
            }
        });
        for hit in &mut ranking.hits {
            let likeness = rows.likeness(cosines(hit.document).fold(f32::MIN, f32::max));
            if likeness >= FLOOR {
                hit.fit = (hit.fit + (1.0 - hit.fit) * likeness).min(1.0);
            }
        }
        ranking
    }
}

fn positive(score: f32) -> f32 {
    if score >= KNEE { score } else { KNEE * KNEE / (2.0 * KNEE - score) }
}
