//! Reads the default encoder's weights from its ONNX file.

use foldhash::HashMap;
use rayon::prelude::*;
use rten_onnx::onnx::ModelProto;

use super::linear::Linear;
use super::{LAYERS, Layer, MiniLm, Norm, Table, adapter};
use crate::EncoderError;
use crate::meaning::local::MAX_TOKENS;

impl MiniLm {
    /// Takes `onnx/model_quantized.onnx` of the default encoder, whose checksum must have been checked.
    pub fn load(mut onnx: Vec<u8>, adapted: bool) -> Result<Self, EncoderError> {
        let is_ready = !adapted || adapter::apply(&mut onnx).is_some();
        let model = is_ready.then(|| Weights::parse(onnx)?.into_model()).flatten();
        model.ok_or_else(|| EncoderError::unsuitable("it is not the default model"))
    }
}

struct Weights {
    /// Each tensor's data, by name.
    tensors: HashMap<String, Vec<u8>>,
    /// The name of each product's matrix, by the name of its node.
    matrices: HashMap<String, String>,
}

impl Weights {
    fn parse(onnx: Vec<u8>) -> Option<Self> {
        let graph = ModelProto::parse_buf(&onnx).ok()?.graph?;
        let tensors = graph.initializer.into_iter().filter_map(|tensor| {
            let listed = [bytemuck::cast_slice(&tensor.float_data), bytemuck::cast_slice(&tensor.int32_data)].concat();
            Some((tensor.name?, tensor.raw_data.map_or(listed, |raw| raw.into_inner())))
        });
        let matrices = graph.node.into_iter().filter_map(|mut node| Some((node.name?, node.input.drain(..).nth(1)?)));
        Some(Self { tensors: tensors.collect(), matrices: matrices.collect() })
    }

    fn into_model(mut self) -> Option<MiniLm> {
        let (positions, kind) = (self.table("position")?, self.table("token_type")?.row(0)?);
        let place = |at| positions.row(at).map(|row| std::array::from_fn(|column| row[column] + kind[column]));
        Some(MiniLm {
            words: self.table("word")?,
            places: (0..MAX_TOKENS).map(place).collect::<Option<_>>()?,
            norm: self.norm("embeddings")?,
            layers: (0..LAYERS).into_par_iter().map(|number| self.layer(number)).collect::<Option<_>>()?,
        })
    }

    fn floats(&self, name: &str) -> Option<Vec<f32>> {
        Some(self.tensors.get(name)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    fn table(&mut self, kind: &str) -> Option<Table> {
        let name = |part| format!("embeddings.{kind}_embeddings.weight_{part}");
        Some(Table {
            bytes: self.tensors.remove(&name("quantized"))?,
            zero: f32::from(*self.tensors.get(&name("zero_point"))?.first()?),
            scale: *self.floats(&name("scale"))?.first()?,
        })
    }

    fn norm(&self, name: &str) -> Option<Norm> {
        let part = |part| self.floats(&format!("{name}.LayerNorm.{part}"));
        Some(Norm { scale: part("weight")?, bias: part("bias")? })
    }

    fn layer(&self, number: usize) -> Option<Layer> {
        let projections = ["attention.self.query", "attention.self.key", "attention.self.value"];
        Some(Layer {
            attention_in: self.linear(number, &projections)?,
            attention_out: self.linear(number, &["attention.output.dense"])?,
            attention_norm: self.norm(&format!("encoder.layer.{number}.attention.output"))?,
            widen: self.linear(number, &["intermediate.dense"])?,
            narrow: self.linear(number, &["output.dense"])?,
            norm: self.norm(&format!("encoder.layer.{number}.output"))?,
        })
    }

    /// The given parts of a layer as one, with their outputs side by side.
    fn linear(&self, layer: usize, parts: &[&str]) -> Option<Linear> {
        let (mut matrices, mut scales, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            let name = self.matrices.get(&format!("/encoder/layer.{layer}/{}/MatMul_quant", part.replace('.', "/")))?;
            let own_scales = self.floats(&name.replace("_quantized", "_scale"))?;
            matrices.push(self.tensors.get(name)?.chunks_exact(own_scales.len()));
            scales.extend(own_scales);
            biases.extend(self.floats(&format!("encoder.layer.{layer}.{part}.bias"))?);
        }
        let mut weights = Vec::new();
        for _ in 0..matrices.first()?.len() {
            matrices.iter_mut().filter_map(Iterator::next).for_each(|row| weights.extend_from_slice(row));
        }
        Some(Linear::new(bytemuck::cast_slice(&weights), scales, biases))
    }
}
