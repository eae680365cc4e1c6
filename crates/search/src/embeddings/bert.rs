//! A BERT encoder with mean pooling, as sentence-transformers runs it.
//!
//! A batch is packed end to end and attention is taken text by text. So no time goes on padding, and a text's vector
//! does not depend on its neighbours.

use candle_core::{Device, Module, Result, Tensor, bail};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

/// What is read of `config.json`.
#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    hidden_act: String,
    vocab_size: usize,
    type_vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
    pub(crate) max_position_embeddings: usize,
}

pub(crate) struct Bert {
    words: Embedding,
    positions: Embedding,
    segment: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub(crate) fn load(weights: VarBuilder<'_>, config: &Config) -> Result<Self> {
        let Config { model_type, hidden_act, hidden_size: width, num_attention_heads: heads, .. } = config;
        if model_type != "bert" || hidden_act != "gelu" {
            bail!("it is a `{model_type}` model with `{hidden_act}`, and only `bert` with `gelu` runs in process");
        }
        if width.checked_rem(*heads) != Some(0) {
            bail!("`hidden_size` is no multiple of `num_attention_heads`");
        }
        let table = |rows, name| embedding(rows, *width, weights.pp("embeddings").pp(name));
        let layer = |number| Layer::load(&weights.pp("encoder.layer").pp(number), config);
        Ok(Self {
            words: table(config.vocab_size, "word_embeddings")?,
            positions: table(config.max_position_embeddings, "position_embeddings")?,
            segment: table(config.type_vocab_size, "token_type_embeddings")?.embeddings().get(0)?,
            norm: layer_norm(*width, config.layer_norm_eps, weights.pp("embeddings.LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// One vector for each list of tokens.
    pub(crate) fn embed(&self, texts: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let span =
            |start: &mut usize, tokens: &&[u32]| Some((std::mem::replace(start, *start + tokens.len()), tokens.len()));
        let spans: Vec<_> = texts.iter().scan(0, span).collect();
        let tokens = Tensor::new(texts.concat(), &Device::Cpu)?;
        let places = Tensor::from_iter(texts.iter().flat_map(|tokens| 0..tokens.len() as u32), &Device::Cpu)?;
        let sum = (self.words.forward(&tokens)? + self.positions.forward(&places)?)?.broadcast_add(&self.segment)?;
        let mut states = self.norm.forward(&sum)?;
        for layer in &self.layers {
            states = layer.forward(&states, &spans)?;
        }
        spans.iter().map(|&(start, length)| states.narrow(0, start, length)?.mean(0)?.to_vec1()).collect()
    }
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Linear,
    merge_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
    narrow_norm: LayerNorm,
}

impl Layer {
    fn load(weights: &VarBuilder<'_>, config: &Config) -> Result<Self> {
        let width = config.hidden_size;
        let wide = config.intermediate_size;
        let square = |name| linear(width, width, weights.pp(name));
        let norm = |name| layer_norm(width, config.layer_norm_eps, weights.pp(name));
        Ok(Self {
            heads: config.num_attention_heads,
            query: square("attention.self.query")?,
            key: square("attention.self.key")?,
            value: square("attention.self.value")?,
            merge: square("attention.output.dense")?,
            merge_norm: norm("attention.output.LayerNorm")?,
            widen: linear(width, wide, weights.pp("intermediate.dense"))?,
            narrow: linear(wide, width, weights.pp("output.dense"))?,
            narrow_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, states: &Tensor, spans: &[(usize, usize)]) -> Result<Tensor> {
        let head_width = states.dim(1)? / self.heads;
        let queries = (self.query.forward(states)? / (head_width as f64).sqrt())?;
        let keys = self.key.forward(states)?;
        let values = self.value.forward(states)?;
        let attend = |&(start, length): &(usize, usize)| {
            let by_head = |all: &Tensor| {
                all.narrow(0, start, length)?.reshape((length, self.heads, head_width))?.transpose(0, 1)?.contiguous()
            };
            let shares = candle_nn::ops::softmax_last_dim(&by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?)?;
            shares.matmul(&by_head(&values)?)?.transpose(0, 1)?.flatten_from(1)
        };
        let attended = Tensor::cat(&spans.iter().map(attend).collect::<Result<Vec<_>>>()?, 0)?;
        let states = self.merge_norm.forward(&(self.merge.forward(&attended)? + states)?)?;
        let change = self.narrow.forward(&self.widen.forward(&states)?.gelu_erf()?)?;
        self.narrow_norm.forward(&(change + states)?)
    }
}
