//! Any ONNX sentence encoder, run node by node.

use std::sync::Arc;

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};

use super::EncoderError;

#[derive(Clone, Copy)]
enum Input {
    TokenIds,
    Constant(i32),
}

pub(super) struct Graph {
    model: Model,
    inputs: Vec<(NodeId, Input)>,
}

impl Graph {
    pub fn load(onnx: Vec<u8>) -> Result<Self, EncoderError> {
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(onnx)?;
        let inputs = model.input_ids().iter().map(|&id| match model.node_info(id).and_then(|node| node.name()) {
            Some("input_ids") => Ok((id, Input::TokenIds)),
            Some("attention_mask") => Ok((id, Input::Constant(1))),
            Some("token_type_ids") => Ok((id, Input::Constant(0))),
            other => Err(EncoderError::unsuitable(format!("it takes an input named `{}`", other.unwrap_or_default()))),
        });
        Ok(Self { inputs: inputs.collect::<Result<_, _>>()?, model })
    }

    /// Each token's vector, end to end. It takes one text: a quantised graph scales each batch as a whole, so in a batch
    /// a tool's vector would depend on its neighbours.
    pub fn states(&self, ids: &[u32], threads: Arc<ThreadPool>) -> Result<Vec<f32>, EncoderError> {
        let mut inputs = Vec::new();
        for &(node, input) in &self.inputs {
            let data = match input {
                Input::TokenIds => ids.iter().map(|&id| id as i32).collect(),
                Input::Constant(value) => vec![value; ids.len()],
            };
            inputs.push((node, Value::from_shape([1, ids.len()], data).map_err(EncoderError::unsuitable)?.into()));
        }
        let output = *self.model.output_ids().first().ok_or_else(|| EncoderError::unsuitable("it has no output"))?;
        let options = RunOptions::default().with_thread_pool(Some(threads));
        let [states] = self.model.run_n(inputs, [output], Some(options))?;
        Ok(states.into_shape_vec::<f32, 3>().map_err(EncoderError::unsuitable)?.1)
    }
}
