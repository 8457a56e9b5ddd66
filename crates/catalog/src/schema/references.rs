//! Follows the `$ref`s that point into one schema.

use std::cell::Cell;

use serde_json::Value;

/// References can make a small schema stand for a huge one, so one reading takes at most this much through them.
const REFERRED_BYTES: usize = 64 << 20;
/// References in a row that lead only to another.
const CHAIN: usize = 8;

pub(super) struct References<'a> {
    root: &'a Value,
    bytes_left: Cell<usize>,
}

impl<'a> References<'a> {
    pub fn within(root: &'a Value) -> Self {
        Self { root, bytes_left: Cell::new(REFERRED_BYTES) }
    }

    /// `None` for a reference that leads elsewhere, and for all once too much has been read.
    pub fn target(&self, reference: &str) -> Option<&'a Value> {
        let target = self.root.pointer(reference.strip_prefix('#')?).filter(|_| self.bytes_left.get() > 0)?;
        self.bytes_left.update(|left| left.saturating_sub(bytes_in_memory(target)));
        Some(target)
    }

    /// The schema at the end of this one's references, as far as they can be followed.
    pub fn follow<'s>(&self, mut schema: &'s Value) -> &'s Value
    where
        'a: 's,
    {
        for _ in 0..CHAIN {
            let Some(target) = schema["$ref"].as_str().and_then(|reference| self.target(reference)) else { break };
            schema = target;
        }
        schema
    }
}

fn bytes_in_memory(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(bytes_in_memory).sum(),
            Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + bytes_in_memory(field)).sum(),
            _ => 0,
        }
}
