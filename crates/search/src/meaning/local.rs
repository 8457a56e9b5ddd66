//! An encoder in this process: a tokenizer, a network, and the pooling of its tokens.

use std::sync::Arc;

use rten::ThreadPool;
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::graph::Graph;
use super::minilm::MiniLm;
use super::{EncoderError, Network, Pooling};

/// A tool says what it does in its first sentences, and time grows with length.
pub(super) const MAX_TOKENS: usize = 96;
/// Enough to fill the rows of a matrix product, and few enough to stay in the cache.
const TEXTS_AT_ONCE: usize = 4;

thread_local! {
    /// A text is too short to gain from several cores, so each caller runs on one, at the caller's own priority.
    static ONE_CORE: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

enum Runner {
    MiniLm(MiniLm),
    Graph(Box<Graph>),
}

pub(super) struct Local {
    runner: Runner,
    tokenizer: Tokenizer,
    options: EncodeOptions,
    pooling: Pooling,
}

impl Local {
    pub fn load(onnx: Vec<u8>, network: Network, tokenizer: &[u8], pooling: Pooling) -> Result<Self, EncoderError> {
        let runner = || match network {
            Network::Default { adapted } => MiniLm::load(onnx, adapted).map(Runner::MiniLm),
            Network::Other => Graph::load(onnx).map(|graph| Runner::Graph(graph.into())),
        };
        let (runner, tokenizer) = rayon::join(runner, || tokenizers::from_bytes(tokenizer));
        let (mut options, mut truncation) = (EncodeOptions::default(), TruncationParams::default());
        truncation.max_length = MAX_TOKENS;
        (options.padding, options.truncation) = (Override::Off, Override::With(truncation));
        Ok(Self { runner: runner?, tokenizer: tokenizer?, options, pooling })
    }

    /// One vector for each text, in order.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EncoderError> {
        let texts = texts.iter().map(|text| self.token_ids(text)).collect::<Result<Vec<_>, _>>()?;
        let core = ONE_CORE.with(Arc::clone);
        let states = match &self.runner {
            Runner::MiniLm(model) => {
                let batches = || texts.chunks(TEXTS_AT_ONCE).map(|texts| model.states(texts));
                core.run(|| batches().collect::<Result<Vec<_>, _>>())?.into_iter().flatten().collect()
            }
            Runner::Graph(graph) => {
                texts.iter().map(|ids| graph.states(ids, core.clone())).collect::<Result<Vec<_>, _>>()?
            }
        };
        Ok(states.iter().zip(&texts).map(|(states, ids)| self.pooled(states, ids.len())).collect())
    }

    fn token_ids(&self, text: &str) -> Result<Vec<u32>, EncoderError> {
        let encodings = self.tokenizer.encode(text.to_owned(), &self.options).wait()?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    fn pooled(&self, states: &[f32], tokens: usize) -> Vec<f32> {
        let width = states.len() / tokens.max(1);
        let mut pooled = vec![0.0; width];
        for state in states.chunks_exact(width.max(1)).take(if self.pooling == Pooling::Mean { tokens } else { 1 }) {
            pooled.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        pooled
    }
}
