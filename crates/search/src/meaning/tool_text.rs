//! What the encoder is told about a tool.

use serde::{Deserialize, Serialize};
use toolcrib_catalog::Tool;
use xxhash_rust::xxh3::xxh3_64;

use crate::words;

/// Changes with [`weighted_texts`]. It is part of each encoder's fingerprint.
pub(super) const TEXT_FORMAT: u32 = 1;

/// The bare name's share of a tool's vector. A long description would otherwise drown it.
const NAME_WEIGHT: f32 = 0.35;
/// A description is cut to this where parameters follow, so that they are within what the encoder reads.
const DESCRIPTION_BYTES: usize = 280;
const PARAMETERS: usize = 8;

/// The hash of all that a tool's vector is made from. A change to its source, or to a type in its schema, needs no new vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VectorKey(pub(super) u64);

impl VectorKey {
    pub fn of(tool: Tool<'_>) -> Self {
        let (app, name, parameters) = (tool.app(), tool.name(), tool.parameter_names().join("\0"));
        Self(xxh3_64(format!("{app}\0{name}\0{}\0{parameters}", tool.description()).as_bytes()))
    }
}

/// The texts whose vectors are added up for a tool, each with its weight.
pub(super) fn weighted_texts(tool: Tool<'_>) -> Vec<(String, f32)> {
    let (app, name) = (words::spaced(tool.app()), words::spaced(tool.name()));
    let bare_name = name.strip_prefix(&format!("{app} ")).unwrap_or(&name);
    let heading = if app == name { app.clone() } else { format!("{app} {bare_name}") };

    let mut about = tool.description();
    let parameters: Vec<_> = tool.parameter_names().iter().take(PARAMETERS).map(|name| words::spaced(name)).collect();
    if !parameters.is_empty() {
        about = format!("{} ({})", &about[..about.floor_char_boundary(DESCRIPTION_BYTES)], parameters.join(", "));
    }
    vec![(format!("{heading}: {about}"), 1.0), (bare_name.to_owned(), NAME_WEIGHT)]
}
