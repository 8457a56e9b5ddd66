//! The vectors of one source's tools: a byte for each dimension to score with, and a bit to shortlist with.

use simsimd::SpatialSimilarity;

use super::encoder::normalised;

/// A vector in signed bytes: each value is `code * scale`.
pub(crate) struct Quantised {
    pub(super) codes: Vec<i8>,
    pub(super) scale: f32,
}

impl Quantised {
    pub fn new(vector: &[f32]) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
        Self { codes: vector.iter().map(|value| (value / scale).round() as i8).collect(), scale }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        i8::dot(&self.codes, &other.codes).unwrap_or_default() as f32 * self.scale * other.scale
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.scale.to_le_bytes()[..], bytemuck::cast_slice(&self.codes)].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (scale, codes) = bytes.split_first_chunk()?;
        Some(Self { scale: f32::from_le_bytes(*scale), codes: bytemuck::cast_slice(codes).to_vec() })
    }
}

#[derive(Default)]
pub(crate) struct VectorSum {
    values: Vec<f32>,
    count: f32,
}

impl VectorSum {
    pub fn add(&mut self, vector: &Quantised) {
        self.values.resize(vector.codes.len(), 0.0);
        self.values.iter_mut().zip(&vector.codes).for_each(|(sum, &code)| *sum += f32::from(code) * vector.scale);
        self.count += 1.0;
    }

    pub fn mean(&self) -> Quantised {
        let sum = Quantised::new(&self.values);
        Quantised { scale: sum.scale / self.count, ..sum }
    }

    /// `None` if nothing was added.
    pub fn direction(self) -> Option<Quantised> {
        (!self.values.is_empty()).then(|| Quantised::new(&normalised(self.values)))
    }
}

/// Vectors being gathered for a tool set, by position.
pub struct VectorsBuilder {
    dimensions: usize,
    codes: Vec<i8>,
    /// Zero where a tool has no vector yet.
    scales: Vec<f32>,
}

impl VectorsBuilder {
    pub fn new(tools: usize, dimensions: usize) -> Self {
        Self { dimensions, codes: vec![0; tools * dimensions], scales: vec![0.0; tools] }
    }

    /// The positions that have no vector yet.
    pub fn missing(&self) -> impl Iterator<Item = usize> {
        self.scales.iter().enumerate().filter(|(_, scale)| **scale == 0.0).map(|(position, _)| position)
    }

    pub(super) fn set(&mut self, position: usize, codes: &[i8], scale: f32) {
        self.codes[position * self.dimensions..][..self.dimensions].copy_from_slice(codes);
        self.scales[position] = scale;
    }

    pub fn finish(self) -> Vectors {
        let rows = || self.codes.chunks_exact(self.dimensions).zip(&self.scales);
        let mut centre = vec![0.0; self.dimensions];
        let sample: Vec<_> = rows().step_by(self.scales.len().div_ceil(2_000) | 1).collect();
        for (codes, scale) in &sample {
            centre
                .iter_mut()
                .zip(*codes)
                .for_each(|(mean, &code)| *mean += f32::from(code) * *scale / sample.len() as f32);
        }
        let mut signs = Vec::with_capacity(self.scales.len() * self.dimensions.div_ceil(64));
        rows().for_each(|(codes, &scale)| signs.extend(sign_words(codes, scale, &centre)));
        Vectors { rows: self, centre, signs }
    }
}

/// A bit for each dimension: whether the vector lies above the centre there.
fn sign_words<'a>(codes: &'a [i8], scale: f32, centre: &'a [f32]) -> impl Iterator<Item = u64> + 'a {
    codes.chunks(64).zip(centre.chunks(64)).map(move |(codes, centre)| {
        let mut above = [0u8; 64];
        above
            .iter_mut()
            .zip(codes.iter().zip(centre))
            .for_each(|(bit, (&code, &mean))| *bit = u8::from(f32::from(code) * scale > mean));
        // Eight bytes of 0 or 1 at a time. The order of the bits does not matter, so long as it is always the same.
        above
            .as_chunks::<8>()
            .0
            .iter()
            .zip(0..)
            .fold(0, |word, (bytes, shift)| word | u64::from_le_bytes(*bytes) << shift)
    })
}

pub struct Vectors {
    rows: VectorsBuilder,
    /// Tool descriptions all lean the same way, so signs say more when taken from their centre than from zero.
    centre: Vec<f32>,
    signs: Vec<u64>,
}

impl Vectors {
    pub(crate) fn cosine(&self, query: &Quantised, position: usize) -> Option<f32> {
        let VectorsBuilder { dimensions, codes, scales } = &self.rows;
        Some(
            i8::dot(&query.codes, &codes[position * dimensions..][..*dimensions])? as f32
                * scales[position]
                * query.scale,
        )
    }

    pub(crate) fn get(&self, position: usize) -> Quantised {
        let VectorsBuilder { dimensions, codes, scales } = &self.rows;
        Quantised { codes: codes[position * dimensions..][..*dimensions].to_vec(), scale: scales[position] }
    }

    /// A rough likeness of each tool to the query: the number of signs that they share, plus one.
    pub(crate) fn estimate(&self, query: &Quantised, likeness: &mut [f32]) {
        let query: Vec<u64> = sign_words(&query.codes, query.scale, &self.centre).collect();
        shared_signs(&query, &self.signs, likeness);
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt", "x86_64+popcnt"))]
fn shared_signs(query: &[u64], signs: &[u64], likeness: &mut [f32]) {
    #[inline(always)]
    fn scan(query: &[u64], signs: &[u64], likeness: &mut [f32]) {
        for (row, likeness) in signs.chunks_exact(query.len()).zip(likeness) {
            *likeness = (1 + row.iter().zip(query).map(|(a, b)| (!(a ^ b)).count_ones()).sum::<u32>()) as f32;
        }
    }
    // With the default model's width known to the compiler, the inner loop is unrolled.
    match <&[u64; 6]>::try_from(query) {
        Ok(query) => scan(query, signs, likeness),
        Err(_) => scan(query, signs, likeness),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Unit vectors in clusters of twenty, as tools come in families.
    fn clustered(count: usize) -> Vec<Vec<f32>> {
        let noise =
            |seed: usize, at: usize| xxhash_rust::xxh3::xxh3_64(format!("{seed} {at}").as_bytes()) as i16 as f32;
        (0..count)
            .map(|n| normalised((0..384).map(|at| 9e3 + noise(n / 20, at) + noise(n + count, at)).collect()))
            .collect()
    }

    #[test]
    fn bytes_and_bits_agree_with_an_exact_scan() {
        let exact = clustered(1_000);
        let mut builder = VectorsBuilder::new(exact.len(), 384);
        for (position, vector) in exact.iter().map(|vector| Quantised::new(vector)).enumerate() {
            builder.set(position, &vector.codes, vector.scale);
        }
        let vectors = builder.finish();
        for query in exact.iter().step_by(97) {
            let cosines: Vec<f32> = exact.iter().map(|tool| tool.iter().zip(query).map(|(a, b)| a * b).sum()).collect();
            let query = Quantised::new(query);
            assert!(
                cosines
                    .iter()
                    .enumerate()
                    .all(|(at, cosine)| (vectors.cosine(&query, at).unwrap() - cosine).abs() < 0.005)
            );

            let mut likeness = vec![0.0; exact.len()];
            vectors.estimate(&query, &mut likeness);
            let shortlist = crate::top::highest(&likeness, 40);
            assert!(crate::top::highest(&cosines, 10).iter().all(|best| shortlist.contains(best)));
        }
    }
}
