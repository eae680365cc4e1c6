//! Logistic regression over the features of examples. A class has weights only for the features of its own examples,
//! which keeps the model as small as an inverted index, and about as quick.

use foldhash::HashMap;

use super::features::Features;
use super::{EPOCHS, Judgment, in_turns, to_gradient};

/// The weights start as each class's centre times this.
const START: f32 = 6.0;
const RATE: f32 = 3.0;
/// A feature of more classes than this tells them apart too little for what it costs.
const MOST_CLASSES_OF_FEATURE: usize = 200;

#[derive(Clone, Copy)]
struct Weight {
    class: u32,
    /// The feature's part in the class's centre, which has length 1.
    centre: f32,
    learnt: f32,
}

pub(super) struct ByWords {
    /// Each feature's number and rarity, by its hash.
    features: HashMap<u64, (u32, f32)>,
    rarity_of_unknown: f32,
    /// By feature.
    weights: Vec<Vec<Weight>>,
    classes: usize,
    typical: f32,
}

impl ByWords {
    /// Learns from the texts of each class.
    pub(super) fn learn(classes: &[&[String]]) -> Self {
        let texts: Vec<Vec<Features>> =
            classes.iter().map(|texts| texts.iter().map(|text| Features::of(text)).collect()).collect();
        let mut model = Self::with_features(&texts);
        let vectors: Vec<Vec<_>> =
            texts.iter().map(|texts| texts.iter().map(|text| model.vector(text)).collect()).collect();
        model.start_from_centres(&vectors);

        let mut gradient = vec![0.0; classes.len()];
        for _ in 0..EPOCHS {
            for (class, vector) in in_turns(&vectors) {
                model.add_scores(vector, |weight| weight.learnt, &mut gradient);
                to_gradient(&mut gradient, class);
                for (feature, value) in vector {
                    for weight in &mut model.weights[*feature as usize] {
                        weight.learnt -= RATE * value * gradient[weight.class as usize];
                    }
                }
                gradient.fill(0.0);
            }
        }
        model
    }

    fn with_features(texts: &[Vec<Features>]) -> Self {
        let mut features: HashMap<u64, (u32, f32)> = HashMap::default();
        for hash in texts.iter().flatten().flat_map(Features::hashes) {
            let next = features.len() as u32;
            features.entry(hash).or_insert((next, 0.0)).1 += 1.0;
        }
        let count = texts.iter().map(Vec::len).sum::<usize>() as f32;
        let rarity = |holders: f32| 1.0 + ((1.0 + count) / (1.0 + holders)).ln();
        features.values_mut().for_each(|(_, holders)| *holders = rarity(*holders));
        let weights = vec![Vec::new(); features.len()];
        Self { features, rarity_of_unknown: rarity(0.0), weights, classes: texts.len(), typical: 0.0 }
    }

    fn vector(&self, text: &Features) -> Vec<(u32, f32)> {
        text.vector(|hash| match self.features.get(&hash) {
            Some((number, rarity)) => (Some(*number), *rarity),
            None => (None, self.rarity_of_unknown),
        })
    }

    fn start_from_centres(&mut self, vectors: &[Vec<Vec<(u32, f32)>>]) {
        let mut sum = vec![0.0_f32; self.weights.len()];
        for (class, own) in (0..).zip(vectors) {
            let mut features = Vec::new();
            for (feature, value) in own.iter().flatten() {
                features.extend((sum[*feature as usize] == 0.0).then_some(*feature as usize));
                sum[*feature as usize] += value;
            }
            let square: f32 = features.iter().map(|feature| sum[*feature] * sum[*feature]).sum();
            let dots = own.iter().map(|vector| vector.iter().map(|(at, value)| sum[*at as usize] * value).sum());
            self.typical += super::likeness_to_the_rest(square, dots) / vectors.len() as f32;
            for feature in features {
                let centre = std::mem::take(&mut sum[feature]) / square.sqrt();
                self.weights[feature].push(Weight { class, centre, learnt: START * centre });
            }
        }
        for weights in self.weights.iter_mut().filter(|weights| weights.len() > MOST_CLASSES_OF_FEATURE) {
            *weights = Vec::new();
        }
    }

    fn add_scores(&self, vector: &[(u32, f32)], part: impl Fn(&Weight) -> f32, scores: &mut [f32]) {
        for (feature, value) in vector {
            for weight in &self.weights[*feature as usize] {
                scores[weight.class as usize] += value * part(weight);
            }
        }
    }

    pub(super) fn judge(&self, request: &str) -> Judgment {
        let vector = self.vector(&Features::of(request));
        let zeros = || vec![0.0; self.classes];
        let mut judgment = Judgment { scores: zeros(), likeness: zeros(), typical: self.typical };
        self.add_scores(&vector, |weight| weight.learnt, &mut judgment.scores);
        self.add_scores(&vector, |weight| weight.centre, &mut judgment.likeness);
        judgment
    }
}
