//! Low-rank changes to the default encoder's weights, which teach it to match requests with tools.
//!
//! `training/` makes the file. It is a sequence of records, one for each weight matrix, in little-endian: the matrix's
//! offset in the ONNX file, its rows, its columns and the rank (4 bytes each), then A (rows x rank) and B (rank x
//! columns) in 16-bit floats. A times B is added to the matrix's signed bytes, before the model is loaded.

use half::f16;
use rayon::prelude::*;

pub(crate) const ADAPTER: &[u8] = include_bytes!("../../../adapter/minilm-tools.bin");
/// As in the model itself. Without VNNI, x86 adds two products in 16 bits, which larger weights could overflow.
const MAX_WEIGHT: f32 = 64.0;

/// Adapts `onnx/model_quantized.onnx` of the default encoder to tools. The offsets hold for that one file, so its
/// checksum must have been checked. `None` if it is too short to be that file.
pub(super) fn apply(onnx: &mut [u8]) -> Option<()> {
    let floats =
        |bytes: &[u8]| bytes.as_chunks().0.iter().map(|pair| f16::from_le_bytes(*pair).to_f32()).collect::<Vec<_>>();
    let mut records = ADAPTER;
    while let Some((header, rest)) = records.split_first_chunk::<16>() {
        let [offset, rows, columns, rank] =
            std::array::from_fn(|field| u32::from_le_bytes(header.as_chunks().0[field]) as usize);
        let (a, rest) = rest.split_at_checked(2 * rows * rank)?;
        let (b, rest) = rest.split_at_checked(2 * rank * columns)?;
        let (a, b) = (floats(a), floats(b));
        let matrix: &mut [i8] = bytemuck::cast_slice_mut(onnx.get_mut(offset..offset + rows * columns)?);
        matrix
            .par_chunks_mut(columns)
            .zip(a.par_chunks(rank))
            .with_min_len(64)
            .for_each(|(row, a)| add_product(row, a, &b));
        records = rest;
    }
    Some(())
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn add_product(row: &mut [i8], a: &[f32], b: &[f32]) {
    let mut sums: Vec<f32> = row.iter().map(|&weight| f32::from(weight)).collect();
    for (factor, b_row) in a.iter().zip(b.chunks_exact(row.len())) {
        sums.iter_mut().zip(b_row).for_each(|(sum, value)| *sum += factor * value);
    }
    row.iter_mut()
        .zip(sums)
        .for_each(|(weight, sum)| *weight = sum.round_ties_even().clamp(-MAX_WEIGHT, MAX_WEIGHT) as i8);
}
