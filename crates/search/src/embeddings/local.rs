//! A model that runs in this process.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::bert::{Bert, Config};
use super::weights::Weights;
use super::{bar, hub};
use crate::{BoxError, Embedder};

/// The model that `local` stands for.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The default model was trained on no longer texts, and attention takes quadratic time.
const MOST_TOKENS: usize = 256;

/// A BERT model with mean pooling. Nothing is fetched or loaded until the first text is embedded.
pub struct Local {
    name: String,
    origin: Origin,
    loaded: OnceCell<Arc<Loaded>>,
    bar: bar::Entries,
}

enum Origin {
    Hub,
    Folder(PathBuf),
}

impl Local {
    /// The model that the Hugging Face hub calls `name`.
    pub fn named(name: &str) -> Self {
        Self::new(name.to_owned(), Origin::Hub)
    }

    /// The model whose `config.json`, `tokenizer.json` and `model.safetensors` are in `folder`.
    pub fn in_folder(folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self::new(folder.display().to_string(), Origin::Folder(folder))
    }

    fn new(name: String, origin: Origin) -> Self {
        Self { name, origin, loaded: OnceCell::new(), bar: bar::Entries::default() }
    }

    async fn load(&self) -> Result<Arc<Loaded>, BoxError> {
        let mut paths = FILES.map(PathBuf::from);
        for (path, file) in paths.iter_mut().zip(FILES) {
            *path = match &self.origin {
                Origin::Hub => hub::fetch(&self.name, file).await?,
                Origin::Folder(folder) => folder.join(file),
            };
        }
        Ok(Arc::new(spawn_blocking(move || Loaded::read(paths)).await??))
    }
}

#[async_trait]
impl Embedder for Local {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let loaded = self.loaded.get_or_try_init(|| self.load()).await?.clone();
        let texts = texts.to_vec();
        spawn_blocking(move || loaded.embed(&texts)).await?
    }

    fn progress(&self, done: usize, total: usize) {
        self.bar.show(done, total);
    }
}

struct Loaded {
    tokenizer: Tokenizer,
    bert: Bert,
}

/// Reads and parses one file, and names it in any error.
fn read<T, E: Display>(path: &Path, parse: impl FnOnce(Vec<u8>) -> Result<T, E>) -> Result<T, String> {
    let parsed = fs::read(path)
        .map_err(|error| error.to_string())
        .and_then(|bytes| parse(bytes).map_err(|error| error.to_string()));
    parsed.map_err(|why| format!("{}: {}", path.display(), why.lines().next().unwrap_or_default()))
}

impl Loaded {
    fn read([config, tokenizer, weights]: [PathBuf; 3]) -> Result<Self, BoxError> {
        let config: Config = read(&config, |bytes| serde_json::from_slice(&bytes))?;
        // `from_bytes` is generic, and would have the whole parser compiled again in this crate.
        let mut tokenizer = read(&tokenizer, |bytes| String::from_utf8(bytes)?.parse::<Tokenizer>())?;
        let max_length = MOST_TOKENS.min(config.max_position_embeddings);
        tokenizer.with_padding(None).with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
        let load = |bytes: Vec<u8>| Bert::load(&Weights::of(&bytes)?, &config);
        Ok(Self { tokenizer, bert: read(&weights, load)? })
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let encoded = texts.iter().map(|text| self.tokenizer.encode_fast(text.as_str(), true));
        let encoded = encoded.collect::<Result<Vec<_>, _>>()?;
        let tokens: Vec<_> = encoded.iter().map(|text| text.get_ids()).collect();
        let each = tokens.len().div_ceil(rayon::current_num_threads()).max(1);
        let vectors: Result<Vec<_>, _> = tokens.par_chunks(each).map(|tokens| self.bert.embed(tokens)).collect();
        Ok(vectors?.concat())
    }
}
