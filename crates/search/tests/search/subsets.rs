use fastrand::Rng;
use workforce_search::{Hit, Subset};

use crate::index_of;

fn text(rng: &mut Rng) -> String {
    let words = ["tea", "teas.", "pot", "mug?", "refund", "order", "the", "need", "show.", "退款", "getParcel"];
    (0..rng.usize(..9)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_subset_ranks_exactly_as_an_index_of_its_members() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let texts: Vec<_> = (0..rng.usize(..150)).map(|_| text(&mut rng)).collect();
        let density = rng.f32() * 1.2;
        let members: Vec<_> = (0..texts.len()).filter(|_| rng.f32() < density).collect();
        let (whole, within) = (index_of(&texts), Subset::of(texts.len(), members.iter().copied()));
        let alone = index_of(&members.iter().map(|&member| &texts[member]).collect::<Vec<_>>());
        for _ in 0..5 {
            let (query, top) = (text(&mut rng), rng.usize(..30));
            let mut expected = alone.search(&query, &Subset::all(members.len()), top);
            expected.hits.iter_mut().for_each(|hit| hit.document = members[hit.document]);
            assert_eq!(whole.search(&query, &within, top), expected, "seed {seed}");
        }
    }
}

#[test]
fn the_top_hits_are_the_head_of_the_full_order() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let index = index_of(&(0..60).map(|_| text(&mut rng)).collect::<Vec<_>>());
        let (query, all, top) = (text(&mut rng), Subset::all(60), rng.usize(..20));
        let (full, head) = (index.search(&query, &all, usize::MAX), index.search(&query, &all, top));
        let before = |a: &Hit, b: &Hit| a.score > b.score || (a.score == b.score && a.document < b.document);
        assert!(full.hits.is_sorted_by(before), "seed {seed}");
        assert!(full.hits.iter().all(|hit| hit.score > 0.0 && hit.fit > 0.0 && hit.fit <= 1.0), "seed {seed}");
        assert_eq!(head.hits, full.hits[..top.min(full.matched)], "seed {seed}");
        assert_eq!(head.matched, full.hits.len(), "seed {seed}");
    }
}

#[test]
fn one_subset_serves_indexes_of_any_size() {
    let shared = Subset::all(3);
    for texts in [&["tea", "mug"][..], &["tea pot lid", "tea", "mug", "tea"]] {
        let index = index_of(texts);
        assert_eq!(index.search("tea", &shared, 9), index.search("tea", &Subset::of(texts.len(), 0..3), 9));
    }
}

#[test]
fn a_subset_holds_each_member_once_and_in_order() {
    let subset = Subset::of(130, [129, 64, 0, 64, 130, usize::MAX]);
    assert_eq!(subset.iter().collect::<Vec<_>>(), [0, 64, 129]);
    assert_eq!(subset.len(), 3);
    assert!(subset.contains(64) && !subset.contains(63) && !subset.contains(usize::MAX));
    for len in [0, 1, 63, 64, 65, 128] {
        let all = Subset::all(len);
        assert!(all.iter().eq(0..len) && !all.contains(len));
        assert_eq!((all.len(), all.is_empty()), (len, len == 0));
    }
}
