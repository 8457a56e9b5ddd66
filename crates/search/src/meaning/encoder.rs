//! An ONNX sentence encoder, run in process.

use std::sync::Arc;

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use toolcrib_catalog::text::clip;
use xxhash_rust::xxh3::Xxh3;

/// A tool says what it does in its first sentences, and time grows with length.
const MAX_TOKENS: usize = 96;

/// What makes up an encoder.
pub struct EncoderFiles {
    pub onnx: Vec<u8>,
    pub tokenizer_json: Vec<u8>,
    pub pooling: Pooling,
    /// Put before each request and each tool, for models trained with such markers.
    pub query_prefix: String,
    pub tool_prefix: String,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Debug, thiserror::Error)]
pub enum EncoderError {
    #[error("its tokenizer.json cannot be used: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    #[error("its ONNX file cannot be loaded: {0}")]
    Load(#[from] rten::LoadError),
    #[error("it failed to run: {0}")]
    Run(#[from] rten::RunError),
    #[error("it is not a text encoder: {0}")]
    Unsuitable(String),
}

#[derive(Clone, Copy)]
enum Input {
    TokenIds,
    Constant(i32),
}

pub struct Encoder {
    model: Model,
    tokenizer: Tokenizer,
    options: EncodeOptions,
    inputs: Vec<(NodeId, Input)>,
    pooling: Pooling,
    query_prefix: String,
    pub(super) tool_prefix: String,
    dimensions: usize,
    fingerprint: u64,
}

thread_local! {
    /// A text is too short to gain from several cores, so each caller runs on one, at the caller's own priority.
    static ONE_CORE: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

impl Encoder {
    pub fn load(files: EncoderFiles) -> Result<Self, EncoderError> {
        let EncoderFiles { onnx, tokenizer_json, pooling, query_prefix, tool_prefix } = files;
        let mut hasher = Xxh3::new();
        for part in [&onnx, &tokenizer_json, tool_prefix.as_bytes(), &[pooling as u8]] {
            hasher.update(part);
        }
        let (model, tokenizer) = rayon::join(
            || ModelOptions::with_all_ops().prepack_weights(true).load(onnx),
            || tokenizers::from_bytes(&tokenizer_json),
        );
        let model = model?;
        let inputs = model.input_ids().iter().map(|&id| match model.node_info(id).and_then(|node| node.name()) {
            Some("input_ids") => Ok((id, Input::TokenIds)),
            Some("attention_mask") => Ok((id, Input::Constant(1))),
            Some("token_type_ids") => Ok((id, Input::Constant(0))),
            other => Err(EncoderError::Unsuitable(format!("it takes an input named `{}`", other.unwrap_or_default()))),
        });
        let (mut options, mut truncation) = (EncodeOptions::default(), TruncationParams::default());
        truncation.max_length = MAX_TOKENS;
        (options.padding, options.truncation) = (Override::Off, Override::With(truncation));
        let mut encoder = Self {
            inputs: inputs.collect::<Result<_, _>>()?,
            model,
            tokenizer: tokenizer?,
            options,
            pooling,
            query_prefix,
            tool_prefix,
            dimensions: 0,
            fingerprint: hasher.digest(),
        };
        encoder.dimensions = encoder.embed("", "tool")?.len();
        Ok(encoder)
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// Differs between any two encoders whose vectors cannot be mixed.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub(crate) fn embed_query(&self, query: &str) -> Result<Vec<f32>, EncoderError> {
        self.embed(&self.query_prefix, query)
    }

    /// A unit vector. Texts are run one at a time: a quantised model scales each batch as a whole, so in a batch a
    /// tool's vector would depend on its neighbours.
    pub(super) fn embed(&self, prefix: &str, text: &str) -> Result<Vec<f32>, EncoderError> {
        let encodings =
            self.tokenizer.encode(format!("{prefix}{}", clip(text, MAX_TOKENS * 12)), &self.options).wait()?;
        let ids: Vec<i32> = encodings.iter().flat_map(|encoding| encoding.ids()).map(|&id| id as i32).collect();
        let unsuitable = |error: &dyn std::fmt::Display| EncoderError::Unsuitable(error.to_string());
        let mut inputs = Vec::new();
        for &(node, input) in &self.inputs {
            let data = match input {
                Input::TokenIds => ids.clone(),
                Input::Constant(value) => vec![value; ids.len()],
            };
            inputs.push((node, Value::from_shape([1, ids.len()], data).map_err(|error| unsuitable(&error))?.into()));
        }
        let output = *self.model.output_ids().first().ok_or_else(|| unsuitable(&"it has no output"))?;
        let options = RunOptions::default().with_thread_pool(Some(ONE_CORE.with(Arc::clone)));
        let [states] = self.model.run_n(inputs, [output], Some(options))?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>().map_err(|error| unsuitable(&error))?;

        let tokens = if self.pooling == Pooling::Mean { ids.len() } else { 1 };
        let mut pooled = vec![0.0; width];
        for state in states.chunks_exact(width.max(1)).take(tokens) {
            pooled.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        Ok(normalised(pooled))
    }
}

pub(super) fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}
