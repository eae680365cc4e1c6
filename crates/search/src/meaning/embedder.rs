//! What turns text into vectors.

use async_trait::async_trait;

/// Any error, as tools, sources and embedders report it. A model or a person reads its text.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Turns texts into vectors that point the same way when the texts mean the same.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// What warnings call it. Vectors are cached under this name.
    fn name(&self) -> &str;

    /// One vector for each text, in order, all with the same dimensions. They need not be normalised.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError>;

    /// Hears how far a long job has come. The last call of a job has `done` equal to `total`.
    fn progress(&self, _done: usize, _total: usize) {}
}
