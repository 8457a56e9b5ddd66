//! Ranks tools for a request, by words and by meaning. Synchronous, and unaware of MCP.
//!
//! Each source has a [`KeywordIndex`] and, once its tools are embedded, [`Vectors`]. A [`Searcher`] joins them over one
//! catalog and answers a [`Request`] within a [`Scope`].
//!
//! What the ranking promises, each pinned by a test:
//!
//! - A tool named exactly, by id or by name, comes first.
//! - `boardId`, `board_id` and "boards id" are the same words.
//! - A name with numbers in it, spelt out by the request, beats its look-alikes: account 41 is not account 412.
//! - With several queries, the best hit of each is returned.
//! - A live tool beats its deprecated twin, and one operation under two names takes one place.
//! - Nothing outside the scope is returned, and ties keep catalog order.

mod apps;
mod keyword;
mod look_alikes;
mod meaning;
mod overlap;
mod rank;
mod scope;
mod searcher;
mod signals;
mod top;
mod words;

pub use keyword::KeywordIndex;
pub use meaning::{
    EmbeddingService, Encoder, EncoderError, EncoderFiles, Network, Pooling, Record, Subject, VectorCache, VectorKey,
    Vectors, VectorsBuilder,
};
pub use rank::{Hit, Parts};
pub use scope::Scope;
pub use searcher::{Ranker, Ranking, Request, Searcher, Segment};
pub use signals::examples::{ExampleWords, Examples};
pub use signals::learned::Lessons;
pub use signals::trust::Weighing;

/// Changes whenever a stored [`KeywordIndex`] or [`VectorKey`] would come out differently.
pub const INDEX_FORMAT: u32 = 5;
