//! Vectors of one byte a dimension.

/// A unit vector, which is `values` times `scale`. The zero vector has a scale of 0, and is like nothing.
#[derive(Clone)]
pub(super) struct Vector {
    pub(super) values: Vec<i8>,
    pub(super) scale: f32,
}

impl Vector {
    /// The direction of `exact`.
    pub(super) fn of(exact: &[f32]) -> Self {
        let largest = exact.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self::from_bytes(exact.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub(super) fn from_bytes(values: Vec<i8>) -> Self {
        let length = (dot(&values, &values) as f32).sqrt();
        Self { values, scale: if length > 0.0 { length.recip() } else { 0.0 } }
    }

    /// The cosine with the unit vector that is `values` times `scale`.
    pub(super) fn cosine(&self, values: &[i8], scale: f32) -> f32 {
        dot(&self.values, values) as f32 * self.scale * scale
    }
}

/// Adds `weight` times `values` to `sum`.
pub(super) fn add(sum: &mut [f32], values: &[i8], weight: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += weight * f32::from(value));
}

/// It cannot overflow within the dimensions that are allowed. Wrapping, in blocks of a fixed size, compiles to SIMD.
fn dot(a: &[i8], b: &[i8]) -> i32 {
    let block = |a: &[i8], b: &[i8]| {
        a.iter().zip(b).fold(0_i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a).wrapping_mul(i32::from(b))))
    };
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    a.iter().zip(b).fold(block(a_rest, b_rest), |sum, (a, b)| sum.wrapping_add(block(a, b)))
}
