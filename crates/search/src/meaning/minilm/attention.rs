//! Self-attention. Its matrices are so small that packing them for a library's product takes as long as the product.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Exp;

use super::WIDTH;
use crate::meaning::local::MAX_TOKENS;

const HEADS: usize = 12;
const HEAD: usize = WIDTH / HEADS;
/// Keys that are scored at once.
const LANES: usize = 16;

type Head = [f32; HEAD];
/// A query, a key and a value for each head.
type Token = [[Head; HEADS]; 3];

/// Writes each token's mix of the values of its own text. `lengths` are those of the texts, in tokens.
pub(super) fn mix(tokens: &[f32], lengths: impl Iterator<Item = usize>, mixed: &mut [f32]) {
    let (mut tokens, mut mixed): (&[Token], &mut [[Head; HEADS]]) =
        (bytemuck::cast_slice(tokens), bytemuck::cast_slice_mut(mixed));
    for length in lengths.filter(|&length| length > 0) {
        if let Some((tokens, mixed)) = tokens.split_off(..length).zip(mixed.split_off_mut(..length)) {
            mix_text(tokens, mixed);
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn mix_text(tokens: &[Token], mixed: &mut [[Head; HEADS]]) {
    let blocks = tokens.len().div_ceil(LANES);
    let mut keys = vec![[[0.0; LANES]; HEAD]; blocks];
    let mut scores = vec![[0.0; LANES]; tokens.len() * blocks];
    // The lanes past the last token start from a score that no softmax notices.
    let start = |at| if at < tokens.len() { 0.0 } else { -1e4 };
    let starts: Vec<[f32; LANES]> =
        (0..blocks).map(|at| std::array::from_fn(|lane| start(at * LANES + lane))).collect();
    for head in 0..HEADS {
        for (at, [_, key, _]) in tokens.iter().enumerate() {
            for (lanes, value) in keys[at / LANES].iter_mut().zip(&key[head]) {
                lanes[at % LANES] = value * (HEAD as f32).sqrt().recip();
            }
        }
        for ([query, ..], scores) in tokens.iter().zip(scores.chunks_exact_mut(blocks)) {
            let mut highest = [f32::MIN; LANES];
            for ((scores, keys), start) in scores.iter_mut().zip(&keys).zip(&starts) {
                *scores = weighted_sum(*start, &query[head], keys.iter());
                highest = std::array::from_fn(|lane| larger(highest[lane], scores[lane]));
            }
            let highest = highest.into_iter().fold(f32::MIN, larger);
            scores.as_flattened_mut().iter_mut().for_each(|score| *score -= highest);
        }
        Exp {}.map_mut(scores.as_flattened_mut());
        for (mixed, weights) in mixed.iter_mut().zip(scores.chunks_exact(blocks)) {
            let share = weighted_sum([0.0; LANES], &[1.0; MAX_TOKENS], weights.iter()).iter().sum::<f32>().recip();
            let values = tokens.iter().map(|[.., value]| &value[head]);
            mixed[head] = weighted_sum([0.0; HEAD], weights.as_flattened(), values);
            mixed[head].iter_mut().for_each(|value| *value *= share);
        }
    }
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn weighted_sum<'a, const N: usize>(
    mut sums: [f32; N],
    weights: &[f32],
    rows: impl Iterator<Item = &'a [f32; N]>,
) -> [f32; N] {
    for (weight, row) in weights.iter().zip(rows) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
    }
    sums
}
