//! OpenAPI 2.0, 3.0 and 3.1 documents as tools, and calls of those tools as HTTP requests. Nothing here does I/O.
//!
//! [`Document::read`] gives a definition for each operation, and keeps only what [`Document::request`] needs. Every
//! error is a sentence for the operator or the model.

mod document;
mod files;
mod limits;
mod node;
mod operation;
mod prose;
mod request;
mod schema;
mod security;
mod servers;
mod syntax;
mod transcode;

pub use document::{Document, Settings, Skipped};
pub use files::Loader;
pub use limits::DOCUMENT_BYTES;
pub use request::{Request, header_map};
pub use security::{Credentials, OauthEndpoints};
pub use syntax::decode;

use serde_json::Value;

/// Documents often hold the wrong kind of value, which counts as none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

/// Tells apart things of one name, the same way in every release.
fn short_hash(text: &str) -> String {
    format!("{:08x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32)
}
