//! A linear layer whose products are taken in bytes.

use std::mem::MaybeUninit;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{MinMax, Quantize};

use crate::EncoderError;

thread_local! {
    /// Making one asks the processor what it can do, which is slow in a virtual machine.
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(super) struct Linear {
    inputs: usize,
    weights: PackedBMatrix<i8>,
    /// Each for one output.
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl Linear {
    /// `weights` has a row for each input.
    pub fn new(weights: &[i8], scales: Vec<f32>, biases: Vec<f32>) -> Self {
        let inputs = weights.len() / scales.len();
        let weights = GEMM.with(|gemm| gemm.prepack_b(Matrix::from_data([inputs, scales.len()], weights)));
        Self { inputs, weights, scales, biases }
    }

    /// Fills `output` with a row for each row of `input`.
    pub fn apply(&self, input: &[f32], output: &mut Vec<f32>) -> Result<(), EncoderError> {
        let rows = input.len() / self.inputs;
        let (mut bytes, mut zeros, mut steps) = (Vec::with_capacity(input.len()), Vec::new(), Vec::new());
        let mut room = Box::new_uninit_slice(self.inputs);
        for row in input.chunks_exact(self.inputs) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = ((most.max(0.0) - least.min(0.0)) / 255.0).max(f32::MIN_POSITIVE);
            let zero = (0.5 - least / step) as u8;
            bytes.extend_from_slice(Quantize::new(row, &mut room, step.recip(), zero).dispatch());
            zeros.push(zero);
            steps.push(step);
        }

        let mut room: Box<[MaybeUninit<i32>]> = Box::new_uninit_slice(rows * self.scales.len());
        let bytes = GemmInputA::Unpacked(Matrix::from_data([rows, self.inputs], &bytes[..]));
        let options = GemmUninitOptions { a_quant: Some(QuantParams { zero_point: &zeros }), ..Default::default() };
        let sums = GEMM.with(|gemm| gemm.gemm_uninit(&mut room, bytes, GemmInputB::Packed(&self.weights), options));
        output.clear();
        rescale(sums.map_err(EncoderError::unsuitable)?, &steps, &self.scales, &self.biases, output);
        Ok(())
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn rescale(sums: &[i32], steps: &[f32], scales: &[f32], biases: &[f32], output: &mut Vec<f32>) {
    for (sums, step) in sums.chunks_exact(scales.len()).zip(steps) {
        let columns = sums.iter().zip(scales).zip(biases);
        output.extend(columns.map(|((&sum, scale), bias)| sum as f32 * step * scale + bias));
    }
}
