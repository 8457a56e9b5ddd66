//! A document's schemas as JSON Schema 2020-12, the dialect of MCP.

mod convert;
mod keywords;
mod shape;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::shape::Shape;
use crate::files::Files;
use crate::{limits, short_hash};

/// Converts each named schema once, however many tools carry it.
pub(crate) struct Schemas<'a> {
    pub files: &'a Files,
    /// Where this version of OpenAPI keeps its named schemas.
    home: &'static str,
    definitions: RwLock<HashMap<String, Arc<Definition>>>,
    broken_references: Mutex<BTreeSet<String>>,
    expanded_bytes: AtomicUsize,
}

struct Definition {
    name: String,
    whole: Box<RawValue>,
    /// What stands in for it in a tool that has no room left.
    outline: Box<RawValue>,
    references: Vec<String>,
}

impl<'a> Schemas<'a> {
    pub fn new(files: &'a Files, is_swagger: bool) -> Self {
        let home = if is_swagger { "#/definitions/" } else { "#/components/schemas/" };
        let (definitions, broken_references, expanded_bytes) = Default::default();
        Self { files, home, definitions, broken_references, expanded_bytes }
    }

    /// The `$defs` for these references and all that they lead to. The nearest are spelt out while there is room.
    pub fn reachable(&self, references: Vec<String>, mut room: usize) -> IndexMap<String, Box<RawValue>> {
        let (mut waiting, mut seen, mut all) = (VecDeque::from(references), HashSet::default(), IndexMap::new());
        while let Some(reference) = waiting.pop_front() {
            if seen.contains(&reference) {
                continue;
            }
            let definition = self.definition(&reference);
            seen.insert(reference);
            let fits = definition.whole.get().len() <= room;
            if fits {
                waiting.extend(definition.references.iter().cloned());
            }
            let json = if fits { &definition.whole } else { &definition.outline };
            room = room.saturating_sub(json.get().len());
            self.spend(json.get().len());
            all.insert(definition.name.clone(), json.clone());
        }
        all
    }

    fn definition(&self, reference: &str) -> Arc<Definition> {
        if let Some(known) = self.definitions.read().get(reference) {
            return known.clone();
        }
        let schema = self.files.find(reference).and_then(|node| node.value()).unwrap_or(&Value::Null);
        let mut references = Vec::new();
        let whole = raw(&self.convert(schema, limits::SCHEMA_DEPTH, &mut references));
        self.spend(whole.get().len());
        let outline = raw(&keywords::outline(schema));
        let definition = Arc::new(Definition { name: self.name_of(reference), whole, outline, references });
        self.definitions.write().insert(reference.to_owned(), definition.clone());
        definition
    }

    /// A key for `$defs` that needs no escaping, and that depends on the reference alone.
    fn name_of(&self, reference: &str) -> String {
        let is_safe = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
        if let Some(name) = reference.strip_prefix(self.home).filter(|name| name.chars().all(is_safe)) {
            return name.to_owned();
        }
        let last = reference.rsplit('/').next().unwrap_or_default();
        format!("{:.40}_{}", last.replace(|c| !is_safe(c), "_"), short_hash(reference))
    }

    pub fn spend(&self, bytes: usize) {
        self.expanded_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Whether the document has expanded beyond its limit, after which nothing made from it is of use.
    pub fn is_spent(&self) -> bool {
        self.expanded_bytes.load(Ordering::Relaxed) > limits::EXPANDED_BYTES
    }

    pub fn broken_references(&self) -> Vec<String> {
        self.broken_references.lock().iter().cloned().collect()
    }
}

pub(crate) fn raw(value: &impl serde::Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("every key is a string")
}
