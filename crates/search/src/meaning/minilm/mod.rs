//! The default encoder, a BERT of six layers, run straight on rten's kernels.
//!
//! Run as a [graph](super::graph), it spends most of its time between the matrix products. Here each token is also
//! quantised on a scale of its own, which is nearer the unquantised model and lets texts share a product.

mod adapter;
mod attention;
mod linear;
mod weights;

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

pub(super) use self::adapter::ADAPTER;
use self::linear::Linear;
use super::EncoderError;

const WIDTH: usize = 384;
const LAYERS: usize = 6;

type Row = [f32; WIDTH];

pub(super) struct MiniLm {
    words: Table,
    /// For each position, with the one token type added.
    places: Vec<Row>,
    norm: Norm,
    layers: Vec<Layer>,
}

/// Rows of bytes, each of which stands for `(byte - zero) * scale`.
struct Table {
    bytes: Vec<u8>,
    zero: f32,
    scale: f32,
}

struct Layer {
    /// Queries, keys and values, side by side.
    attention_in: Linear,
    attention_out: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

impl MiniLm {
    /// For each text, its tokens' vectors end to end. No text has any effect on those of another.
    pub fn states(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>, EncoderError> {
        let (mut states, mut places) = (Vec::new(), Vec::new());
        for (id, place) in texts.iter().flat_map(|ids| ids.iter().zip(&self.places)) {
            let word = self.words.row(*id as usize);
            states.extend(word.ok_or_else(|| EncoderError::unsuitable("its tokenizer is for another model"))?);
            places.extend(place);
        }
        self.norm.add_and_apply(&mut states, &places);

        let (mut wide, mut narrow, mut mixed) = (Vec::new(), Vec::new(), vec![0.0; states.len()]);
        for layer in &self.layers {
            layer.attention_in.apply(&states, &mut wide)?;
            attention::mix(&wide, texts.iter().map(Vec::len), &mut mixed);
            layer.attention_out.apply(&mixed, &mut narrow)?;
            layer.attention_norm.add_and_apply(&mut states, &narrow);
            layer.widen.apply(&states, &mut wide)?;
            Gelu {}.map_mut(&mut wide);
            layer.narrow.apply(&wide, &mut narrow)?;
            layer.norm.add_and_apply(&mut states, &narrow);
        }
        Ok(texts.iter().map(|ids| states.drain(..ids.len() * WIDTH).collect()).collect())
    }
}

impl Table {
    fn row(&self, at: usize) -> Option<Row> {
        Some(self.bytes.as_chunks::<WIDTH>().0.get(at)?.map(|byte| (f32::from(byte) - self.zero) * self.scale))
    }
}

impl Norm {
    fn add_and_apply(&self, states: &mut [f32], added: &[f32]) {
        states.iter_mut().zip(added).for_each(|(state, added)| *state += added);
        for row in states.chunks_exact_mut(WIDTH) {
            let mean = Sum::new(row).dispatch() / WIDTH as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / WIDTH as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + 1e-12).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
