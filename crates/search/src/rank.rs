//! Scores a query with BM25.

use crate::index::{Index, Posting};
use crate::subset::Subset;
use crate::terms::terms;

/// BM25's k1: how slowly repeats of a term stop adding to a score.
const SATURATION: f32 = 1.5;
/// BM25's b: how much a long document is marked down.
const LENGTH_PENALTY: f32 = 0.75;

/// The answer to a search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The best documents, best first. Equal scores are ordered by document number.
    pub hits: Vec<Hit>,
    /// How many documents of the subset match at all, including those beyond `hits`.
    pub matched: usize,
}

/// One document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// Its number: its place among the documents that the index was built from.
    pub document: usize,
    /// Its BM25 score, above 0. Scores compare only within one ranking.
    pub score: f32,
    /// The share of the query's distinct terms that it holds, above 0 and at most 1. It depends on no other document,
    /// so it compares across indexes of any size.
    pub fit: f32,
}

impl Index {
    /// The `top` documents of `within` that best match `query`.
    ///
    /// The scores are exactly those of an index built from `within` alone. A query that shares no term with any of its
    /// documents has no hits.
    pub fn search(&self, query: &str, within: &Subset, top: usize) -> Ranking {
        let mut terms = terms(query);
        terms.sort_unstable();
        terms.dedup();
        let lists: Vec<&[Posting]> = terms.iter().map(|term| self.postings(term)).collect();
        let (count, total) =
            within.iter().map_while(|d| self.lengths.get(d)).fold((0, 0), |(n, t), &l| (n + 1, t + u64::from(l)));
        let average = total as f32 / count as f32;
        let mut scores = vec![0.0_f32; self.lengths.len()];
        for list in &lists {
            let visible = list.iter().filter(|posting| within.contains(posting.document as usize));
            let holders = visible.clone().count() as f32;
            let rarity = ((count as f32 - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &Posting { document, frequency } in visible {
                let length = self.lengths[document as usize] as f32 / average;
                let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length);
                scores[document as usize] += rarity * frequency * (SATURATION + 1.0) / (frequency + damping);
            }
        }
        let mut hits: Vec<Hit> = scores
            .into_iter()
            .enumerate()
            .filter(|(_, score)| *score > 0.0)
            .map(|(document, score)| Hit { document, score, fit: 0.0 })
            .collect();
        let matched = hits.len();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(top);
        for hit in &mut hits {
            let held =
                lists.iter().filter(|list| list.binary_search_by_key(&hit.document, |p| p.document as usize).is_ok());
            hit.fit = held.count() as f32 / lists.len() as f32;
        }
        Ranking { hits, matched }
    }
}
