//! One list of vectors that a source lacks: those of its tools, or those of their examples.

use std::sync::Arc;

use toolcrib_search::{Encoder, Subject, VectorKey, Vectors, VectorsBuilder};

use crate::Source;
use crate::enrich::Written;
use crate::source::Indexed;

pub(super) struct Job {
    pub subjects: Subjects,
    pub vectors: VectorsBuilder,
}

#[derive(Clone)]
pub(super) enum Subjects {
    Tools(Arc<Indexed>),
    Examples(Arc<Written>),
}

impl Job {
    pub fn all_for(source: &Source, encoder: &Encoder) -> impl Iterator<Item = Self> {
        let tools = source.vectors.is_none().then(|| Subjects::Tools(source.indexed.clone()));
        let examples = source.examples.as_ref().filter(|examples| examples.vectors.is_none());
        let examples = examples.map(|examples| Subjects::Examples(examples.written.clone()));
        tools.into_iter().chain(examples).map(|subjects| Self {
            vectors: VectorsBuilder::new(subjects.keys().len(), encoder.dimensions()),
            subjects,
        })
    }

    pub fn missing(&self) -> usize {
        self.vectors.missing().count()
    }
}

/// In the shape that the cache fills.
pub(super) fn wanted(jobs: &mut [Job]) -> Vec<(&[VectorKey], &mut VectorsBuilder)> {
    jobs.iter_mut().map(|job| (job.subjects.keys(), &mut job.vectors)).collect()
}

impl Subjects {
    fn keys(&self) -> &[VectorKey] {
        match self {
            Self::Tools(indexed) => &indexed.vector_keys,
            Self::Examples(written) => &written.vector_keys,
        }
    }

    pub fn get(&self, position: usize) -> Subject<'_> {
        match self {
            Self::Tools(indexed) => Subject::Tool(indexed.set.tool(position)),
            Self::Examples(written) => Subject::Examples(&written.rows[position].1),
        }
    }

    pub fn are_of(&self, source: &Source) -> bool {
        match self {
            Self::Tools(indexed) => Arc::ptr_eq(indexed, &source.indexed),
            Self::Examples(written) => source.examples.as_ref().is_some_and(|own| Arc::ptr_eq(written, &own.written)),
        }
    }

    pub fn give(&self, vectors: &Arc<Vectors>, source: &mut Source) {
        match self {
            Self::Tools(_) => source.vectors = Some(vectors.clone()),
            Self::Examples(_) => source.examples.iter_mut().for_each(|own| own.vectors = Some(vectors.clone())),
        }
    }
}
