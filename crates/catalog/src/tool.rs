//! One tool: its names and effect, which are always at hand, and its definition, which is parsed when needed.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::ToolSet;
use crate::schema::{self, Validator};

/// What a source says that calling a tool does, least dangerous first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effect {
    ReadOnly,
    Writes,
    /// No hint was given. Such a tool counts as a write.
    Unhinted,
    Destructive,
}

impl Effect {
    pub(crate) fn from_annotations(annotations: &Value) -> Self {
        match (annotations["readOnlyHint"].as_bool(), annotations["destructiveHint"].as_bool()) {
            // MCP gives `destructiveHint` no meaning on a read-only tool, and some SDKs fill in its default of true.
            (Some(true), _) => Self::ReadOnly,
            (_, Some(true)) => Self::Destructive,
            (Some(false), _) => Self::Writes,
            (None, _) => Self::Unhinted,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub app: u32,
    pub name: Box<str>,
    pub id: Box<str>,
    pub effect: Effect,
    pub description: Option<Box<str>>,
    /// Where the definition lies in the set's text.
    pub span: Range<usize>,
    #[serde(skip)]
    pub validator: OnceLock<Box<Validator>>,
}

/// A tool in a [`ToolSet`].
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub(crate) set: &'a ToolSet,
    pub(crate) entry: &'a Entry,
}

impl<'a> Tool<'a> {
    pub fn app(self) -> &'a str {
        &self.set.apps[self.entry.app as usize].name
    }

    /// The name as the source spelt it.
    pub fn name(self) -> &'a str {
        &self.entry.name
    }

    pub fn id(self) -> &'a str {
        &self.entry.id
    }

    pub fn long_id(self) -> String {
        crate::long_id(self.app(), self.name())
    }

    pub fn effect(self) -> Effect {
        self.entry.effect
    }

    /// The definition as the source wrote it: a JSON object.
    pub fn json(self) -> &'a [u8] {
        &self.set.text[self.entry.span.clone()]
    }

    /// The operator's description in place of the source's, if there is one.
    pub fn own_description(self) -> Option<&'a str> {
        self.entry.description.as_deref()
    }

    /// The method and path of the request that it stands for, such as `GET /pets/{id}`, where its source says.
    pub fn http(self) -> Option<String> {
        serde_json::from_str(self.fields().http?.get()).ok()
    }

    /// Whether its definition has `"deprecated": true`.
    pub fn is_marked_deprecated(self) -> bool {
        self.fields().deprecated.is_some_and(|flag| flag.get() == "true")
    }

    /// The description, or the title where there is none.
    pub fn description(self) -> String {
        if let Some(own) = self.own_description() {
            return own.to_owned();
        }
        let Fields { description, title, .. } = self.fields();
        let text = |field: Option<&RawValue>| serde_json::from_str::<String>(field?.get()).ok();
        text(description).filter(|text| !text.trim().is_empty()).or_else(|| text(title)).unwrap_or_default()
    }

    /// Always an object schema: one that is missing or malformed at its root is mended.
    pub fn input_schema(self) -> Value {
        let schema = self.fields().input_schema.and_then(|schema| serde_json::from_str(schema.get()).ok());
        schema::repair(schema.unwrap_or_default())
    }

    fn fields(self) -> Fields<'a> {
        serde_json::from_slice(self.json()).unwrap_or_default()
    }

    /// Compiled on first use, then kept.
    pub fn validator(self) -> &'a Validator {
        self.entry.validator.get_or_init(|| Box::new(Validator::new(self.input_schema())))
    }
}

#[derive(Default, Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    description: Option<&'a RawValue>,
    #[serde(borrow)]
    title: Option<&'a RawValue>,
    #[serde(borrow)]
    http: Option<&'a RawValue>,
    #[serde(borrow)]
    deprecated: Option<&'a RawValue>,
    #[serde(rename = "inputSchema", alias = "input_schema", borrow)]
    input_schema: Option<&'a RawValue>,
}
