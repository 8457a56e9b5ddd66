//! JSON that is parsed only where it is looked at. Most of a document is responses and examples, which no tool needs.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

type Children = IndexMap<String, Node, foldhash::fast::RandomState>;

pub(crate) struct Node {
    file: Arc<File>,
    span: Range<usize>,
    children: OnceLock<Result<Children, String>>,
    value: OnceLock<Result<Value, String>>,
}

struct File {
    json: String,
    /// What its references start from. `None` for the main document.
    base: Option<Url>,
}

impl Node {
    /// Checks the syntax of the whole file.
    pub fn root(json: String, base: Option<Url>) -> Result<Self, String> {
        let root = Self::new(0..json.len(), Arc::new(File { json, base }));
        root.children()?;
        Ok(root)
    }

    fn new(span: Range<usize>, file: Arc<File>) -> Self {
        Self { file, span, children: OnceLock::new(), value: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.file.json[self.span.clone()]
    }

    /// An object's fields, or an array's items by their index.
    pub fn children(&self) -> Result<&Children, String> {
        self.children.get_or_init(|| self.split().map_err(unreadable)).as_ref().map_err(String::clone)
    }

    fn split(&self) -> serde_json::Result<Children> {
        let child = |json: &RawValue| {
            let start = json.get().as_ptr().addr() - self.file.json.as_ptr().addr();
            Self::new(start..start + json.get().len(), self.file.clone())
        };
        Ok(match self.text().trim_start().as_bytes().first() {
            Some(b'{') => {
                let fields: IndexMap<String, &RawValue> = serde_json::from_str(self.text())?;
                fields.into_iter().map(|(name, json)| (name, child(json))).collect()
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(self.text())?;
                items.into_iter().enumerate().map(|(at, json)| (at.to_string(), child(json))).collect()
            }
            _ => Children::default(),
        })
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children().ok()?.get(name)
    }

    /// A child's value, which is null if there is no such child.
    pub fn field(&self, name: &str) -> Result<&Value, String> {
        self.children()?.get(name).map_or(Ok(&Value::Null), Self::value)
    }

    /// Its references mean the same as they would in the main document.
    pub fn value(&self) -> Result<&Value, String> {
        let parse = || {
            let mut value = serde_json::from_str(self.text()).map_err(unreadable)?;
            self.file.base.iter().for_each(|base| make_references_absolute(&mut value, base));
            Ok(value)
        };
        self.value.get_or_init(parse).as_ref().map_err(String::clone)
    }

    /// Where it leads, if it is a reference.
    pub fn reference(&self) -> Option<String> {
        let written = self.child("$ref")?.value().ok()?.as_str()?;
        Some(self.file.base.as_ref().and_then(|base| base.join(written).ok()).map_or(written.into(), String::from))
    }
}

fn unreadable(error: serde_json::Error) -> String {
    match error.to_string() {
        why if why.starts_with("recursion limit") => "it nests deeper than the limit of 127 levels".into(),
        why => format!("its JSON cannot be read: {why}"),
    }
}

fn make_references_absolute(value: &mut Value, base: &Url) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| make_references_absolute(item, base)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value.as_str().filter(|_| name == "$ref").and_then(|written| base.join(written).ok()) {
                    Some(absolute) => *value = String::from(absolute).into(),
                    None => make_references_absolute(value, base),
                }
            }
        }
        _ => {}
    }
}
