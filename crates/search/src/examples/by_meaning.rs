//! Logistic regression over the vectors of examples.

use super::{EPOCHS, Judgment, in_turns, likeness_to_the_rest, to_gradient};

/// The weights start as each class's centre times this.
const START: f32 = 10.0;
const RATE: f32 = 2.0;
/// A class is trained against this many of the nearest, itself included.
const RIVALS: usize = 64;
/// A smaller gradient is not worth a pass over the weights.
const LEAST_GRADIENT: f32 = 0.002;

pub(super) struct ByMeaning {
    /// The mean of all examples, which tells no class from another.
    mean: Vec<f32>,
    /// The model's cosine of unrelated texts.
    baseline: f32,
    centres: Vec<Vec<f32>>,
    weights: Vec<Vec<f32>>,
    typical: f32,
}

/// In blocks of a fixed size, this compiles to SIMD.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn add(sum: &mut [f32], vector: &[f32], weight: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
}

impl ByMeaning {
    /// Learns from the unit vectors of each class.
    pub(super) fn learn(mut classes: Vec<Vec<Vec<f32>>>, baseline: f32) -> Self {
        let dimensions = classes[0][0].len();
        let count = classes.len() as f32;
        let mut model =
            Self { mean: vec![0.0; dimensions], baseline, centres: Vec::new(), weights: Vec::new(), typical: 0.0 };
        for own in &classes {
            let mut sum = vec![0.0; dimensions];
            own.iter().for_each(|vector| add(&mut sum, vector, 1.0));
            let square = dot(&sum, &sum).max(f32::MIN_POSITIVE);
            model.typical += model.likeness(likeness_to_the_rest(square, own.iter().map(|it| dot(it, &sum)))) / count;
            add(&mut model.mean, &sum, 1.0 / (own.len() as f32 * count));
            model.centres.push(sum.iter().map(|value| value / square.sqrt()).collect());
        }
        classes.iter_mut().flatten().for_each(|vector| *vector = model.centred(vector));
        model.weights =
            model.centres.iter().map(|it| model.centred(it).iter().map(|it| START * it).collect()).collect();

        let rivals: Vec<Vec<usize>> = (0..classes.len()).map(|class| model.rivals_of(class)).collect();
        for _ in 0..EPOCHS {
            for (class, vector) in in_turns(&classes) {
                let mut gradient: Vec<f32> = rivals[class].iter().map(|it| dot(&model.weights[*it], vector)).collect();
                to_gradient(&mut gradient, 0);
                for (rival, slope) in rivals[class].iter().zip(gradient).filter(|(_, it)| it.abs() > LEAST_GRADIENT) {
                    add(&mut model.weights[*rival], vector, -RATE * slope);
                }
            }
        }
        model
    }

    /// `class`, and then those nearest to it.
    fn rivals_of(&self, class: usize) -> Vec<usize> {
        let nearness = |(other, centre): (usize, &Vec<f32>)| {
            (if other == class { f32::MAX } else { dot(centre, &self.centres[class]) }, other)
        };
        let mut rivals: Vec<_> = self.centres.iter().enumerate().map(nearness).collect();
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        rivals.into_iter().take(RIVALS).map(|(_, other)| other).collect()
    }

    /// A cosine on a scale where unrelated texts have 0, whatever the model.
    fn likeness(&self, cosine: f32) -> f32 {
        (cosine - self.baseline) / (1.0 - self.baseline)
    }

    fn centred(&self, vector: &[f32]) -> Vec<f32> {
        let stretch = (1.0 - self.baseline).sqrt().recip();
        vector.iter().zip(&self.mean).map(|(value, mean)| (value - mean) * stretch).collect()
    }

    pub(super) fn judge(&self, request: &[f32]) -> Judgment {
        let centred = self.centred(request);
        Judgment {
            scores: self.weights.iter().map(|weights| dot(weights, &centred)).collect(),
            likeness: self.centres.iter().map(|centre| self.likeness(dot(centre, request))).collect(),
            typical: self.typical,
        }
    }
}
