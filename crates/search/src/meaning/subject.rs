//! The things that have a stored vector, and how each is made from those of its texts.

use toolcrib_catalog::Tool;
use xxhash_rust::xxh3::xxh3_64;

use super::encoder::{marked, normalised};
use super::tool_text::weighted_texts;
use super::{Encoder, EncoderError, Quantised, VectorKey};

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Tool(Tool<'a>),
    /// A tool's example requests, one a line. Their vector is the mean, whose length says how alike they are.
    Examples(&'a str),
}

impl Subject<'_> {
    pub fn key(self) -> VectorKey {
        match self {
            Self::Tool(tool) => VectorKey::of(tool),
            Self::Examples(requests) => VectorKey(xxh3_64(format!("examples\0{requests}").as_bytes())),
        }
    }

    fn texts(self, encoder: &Encoder) -> Vec<(String, f32)> {
        match self {
            Self::Tool(tool) => {
                let texts = weighted_texts(tool).into_iter();
                texts.map(|(text, weight)| (marked(&encoder.tool_prefix, &text), weight)).collect()
            }
            Self::Examples(requests) => {
                let share = 1.0 / requests.lines().count() as f32;
                requests.lines().map(|request| (marked(&encoder.query_prefix, request), share)).collect()
            }
        }
    }
}

impl Encoder {
    pub(super) fn embed_subjects(&self, subjects: &[Subject<'_>]) -> Result<Vec<Quantised>, EncoderError> {
        let parts: Vec<_> = subjects.iter().map(|subject| subject.texts(self)).collect();
        let texts: Vec<_> = parts.iter().flatten().map(|(text, _)| text.clone()).collect();
        let mut vectors = self.embed_all(&texts)?.into_iter();
        let blend = |(subject, parts): (&Subject<'_>, &Vec<(String, f32)>)| {
            let mut sum = vec![0.0; self.dimensions()];
            for ((_, weight), vector) in parts.iter().zip(&mut vectors) {
                sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
            }
            Quantised::new(&if matches!(subject, Subject::Tool(_)) { normalised(sum) } else { sum })
        };
        Ok(subjects.iter().zip(&parts).map(blend).collect())
    }
}
