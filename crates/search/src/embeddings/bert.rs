//! A BERT encoder with mean pooling, as sentence-transformers runs it.
//!
//! A batch is packed end to end and attention is taken text by text. So no time goes on padding, and a text's vector
//! does not depend on its neighbours.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis, Slice};
use serde::Deserialize;

use super::weights::Weights;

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
    layer_norm_eps: f32,
    pub(crate) max_position_embeddings: usize,
}

/// A row for each token.
type States = Array2<f32>;

pub(super) struct Bert {
    words: Array2<f32>,
    /// With the embedding of the first segment added.
    positions: Array2<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub(super) fn load(weights: &Weights<'_>, config: &Config) -> Result<Self, String> {
        let Config { model_type, hidden_act, hidden_size: width, num_attention_heads: heads, .. } = config;
        if model_type != "bert" || hidden_act != "gelu" {
            let only = "only `bert` with `gelu` runs in process";
            return Err(format!("it is a `{model_type}` model with `{hidden_act}`, and {only}"));
        }
        if *width == 0 || width.checked_rem(*heads) != Some(0) {
            return Err("`hidden_size` is no multiple of `num_attention_heads`".into());
        }
        let table = |name: &str, rows| weights.matrix(&format!("embeddings.{name}_embeddings.weight"), rows, *width);
        let segments = table("token_type", config.type_vocab_size)?;
        let segment = segments.outer_iter().next().ok_or("`type_vocab_size` is 0")?;
        let layer = |number| Layer::load(weights, &format!("encoder.layer.{number}"), config);
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)? + segment,
            norm: LayerNorm::load(weights, "embeddings.LayerNorm", config)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, _>>()?,
        })
    }

    /// One vector for each list of tokens.
    pub(super) fn embed(&self, texts: &[&[u32]]) -> Result<Vec<Vec<f32>>, String> {
        let tokens: Vec<usize> = texts.iter().copied().flatten().map(|token| *token as usize).collect();
        let places: Vec<usize> = texts.iter().flat_map(|tokens| 0..tokens.len()).collect();
        if tokens.iter().any(|token| *token >= self.words.nrows())
            || places.iter().any(|at| *at >= self.positions.nrows())
        {
            return Err("its tokenizer gives tokens that the model lacks".into());
        }
        let span = |end: &mut usize, tokens: &&[u32]| Some(std::mem::replace(end, *end + tokens.len())..*end);
        let spans: Vec<Range<usize>> = texts.iter().scan(0, span).collect();

        let mut states = self.norm.apply(self.words.select(Axis(0), &tokens) + self.positions.select(Axis(0), &places));
        for layer in &self.layers {
            states = layer.apply(&states, &spans);
        }
        let mean =
            |span: Range<usize>| states.slice_axis(Axis(0), span.into()).mean_axis(Axis(0)).map(|it| it.to_vec());
        spans.into_iter().map(mean).collect::<Option<_>>().ok_or_else(|| "its tokenizer gave a text no token".into())
    }
}

struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

impl Linear {
    fn load(weights: &Weights<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self, String> {
        let weight = weights.matrix(&format!("{name}.weight"), outputs, inputs)?;
        // In this order, a product reads the weights from start to end.
        let weight = weight.t().as_standard_layout().into_owned();
        Ok(Self { weight, bias: weights.vector(&format!("{name}.bias"), outputs)? })
    }

    fn apply(&self, states: &States) -> States {
        states.dot(&self.weight) + &self.bias
    }
}

struct LayerNorm {
    scale: Array1<f32>,
    shift: Array1<f32>,
    epsilon: f32,
}

impl LayerNorm {
    fn load(weights: &Weights<'_>, name: &str, config: &Config) -> Result<Self, String> {
        let vector = |part: &str| weights.vector(&format!("{name}.{part}"), config.hidden_size);
        Ok(Self { scale: vector("weight")?, shift: vector("bias")?, epsilon: config.layer_norm_eps })
    }

    fn apply(&self, mut states: States) -> States {
        let width = states.ncols() as f32;
        for mut row in states.rows_mut() {
            row -= row.sum() / width;
            row /= (row.dot(&row) / width + self.epsilon).sqrt();
        }
        states * &self.scale + &self.shift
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
    fn load(weights: &Weights<'_>, layer: &str, config: &Config) -> Result<Self, String> {
        let width = config.hidden_size;
        let wide = config.intermediate_size;
        let linear = |name: &str, inputs, outputs| Linear::load(weights, &format!("{layer}.{name}"), inputs, outputs);
        let norm = |name: &str| LayerNorm::load(weights, &format!("{layer}.{name}"), config);
        Ok(Self {
            heads: config.num_attention_heads,
            query: linear("attention.self.query", width, width)?,
            key: linear("attention.self.key", width, width)?,
            value: linear("attention.self.value", width, width)?,
            merge: linear("attention.output.dense", width, width)?,
            merge_norm: norm("attention.output.LayerNorm")?,
            widen: linear("intermediate.dense", width, wide)?,
            narrow: linear("output.dense", wide, width)?,
            narrow_norm: norm("output.LayerNorm")?,
        })
    }

    fn attend(&self, states: &States, spans: &[Range<usize>]) -> States {
        let head_width = states.ncols() / self.heads;
        let queries = self.query.apply(states) / (head_width as f32).sqrt();
        let keys = self.key.apply(states);
        let values = self.value.apply(states);
        let mut attended = States::zeros(states.dim());
        for span in spans {
            for head in 0..self.heads {
                let bounds = [span.clone(), head * head_width..(head + 1) * head_width].map(Slice::from);
                let block = |axis: ndarray::AxisDescription| bounds[axis.axis.index()];
                let shares = softmax(queries.slice_each_axis(block).dot(&keys.slice_each_axis(block).t()));
                attended.slice_each_axis_mut(block).assign(&shares.dot(&values.slice_each_axis(block)));
            }
        }
        attended
    }

    fn apply(&self, states: &States, spans: &[Range<usize>]) -> States {
        let states = self.merge_norm.apply(self.merge.apply(&self.attend(states, spans)) + states);
        let change = self.narrow.apply(&self.widen.apply(&states).mapv_into(gelu));
        self.narrow_norm.apply(change + states)
    }
}

fn softmax(mut scores: Array2<f32>) -> Array2<f32> {
    for mut row in scores.rows_mut() {
        let most = row.fold(f32::MIN, |most, score| most.max(*score));
        row.mapv_inplace(|score| (score - most).exp());
        row /= row.sum();
    }
    scores
}

fn gelu(value: f32) -> f32 {
    0.5 * value * (1.0 + libm::erff(value * FRAC_1_SQRT_2))
}
