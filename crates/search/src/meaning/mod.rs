//! Search by meaning: a sentence encoder, the vectors that it gives for tools, and their cache on disk.

mod cache;
mod encoder;
mod graph;
mod local;
mod minilm;
mod subject;
mod tool_text;
mod vectors;

pub use cache::{Record, VectorCache};
pub use encoder::{EmbeddingService, Encoder, EncoderError, EncoderFiles, Network, Pooling};
pub use subject::Subject;
pub use tool_text::VectorKey;
pub(crate) use vectors::{Quantised, VectorSum};
pub use vectors::{Vectors, VectorsBuilder};
