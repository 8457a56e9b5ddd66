//! An ONNX sentence encoder, run in process.

use std::sync::Arc;

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::{EncoderError, Pooling};

/// A tool says what it does in its first sentences, and time grows with length.
pub(super) const MAX_TOKENS: usize = 96;

#[derive(Clone, Copy)]
enum Input {
    TokenIds,
    Constant(i32),
}

pub(super) struct Onnx {
    model: Model,
    tokenizer: Tokenizer,
    options: EncodeOptions,
    inputs: Vec<(NodeId, Input)>,
    pooling: Pooling,
}

thread_local! {
    /// A text is too short to gain from several cores, so each caller runs on one, at the caller's own priority.
    static ONE_CORE: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

impl Onnx {
    pub fn load(onnx: Vec<u8>, tokenizer_json: &[u8], pooling: Pooling) -> Result<Self, EncoderError> {
        let (model, tokenizer) = rayon::join(
            || ModelOptions::with_all_ops().prepack_weights(true).load(onnx),
            || tokenizers::from_bytes(tokenizer_json),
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
        Ok(Self { inputs: inputs.collect::<Result<_, _>>()?, model, tokenizer: tokenizer?, options, pooling })
    }

    /// Texts are run one at a time: a quantised model scales each batch as a whole, so in a batch a tool's vector would
    /// depend on its neighbours.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, EncoderError> {
        let encodings = self.tokenizer.encode(text.to_owned(), &self.options).wait()?;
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
        Ok(pooled)
    }
}
