//! What the encoder is told about a tool.

use serde::{Deserialize, Serialize};
use toolcrib_catalog::Tool;
use xxhash_rust::xxh3::xxh3_64;

use crate::{INDEX_FORMAT, words};

/// The bare name's share of a tool's vector. A long description would otherwise drown it.
const NAME_WEIGHT: f32 = 0.35;

/// The hash of all that a tool's vector is made from. A change to its schema or its source needs no new vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VectorKey(pub(super) u64);

impl VectorKey {
    pub fn of(tool: Tool<'_>) -> Self {
        let (app, name) = (tool.app(), tool.name());
        Self(xxh3_64(format!("{INDEX_FORMAT}\0{app}\0{name}\0{}", tool.description()).as_bytes()))
    }
}

/// The texts whose vectors are added up for a tool, each with its weight.
pub(super) fn weighted_texts(tool: Tool<'_>) -> Vec<(String, f32)> {
    let (app, name) = (words::spaced(tool.app()), words::spaced(tool.name()));
    let bare_name = name.strip_prefix(&format!("{app} ")).unwrap_or(&name);
    let heading = if app == name { app.clone() } else { format!("{app} {bare_name}") };

    vec![(format!("{heading}: {}", tool.description()), 1.0), (bare_name.to_owned(), NAME_WEIGHT)]
}
