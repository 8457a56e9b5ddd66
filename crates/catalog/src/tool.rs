//! One tool: its names and effect, which are always at hand, and its definition, which is parsed when needed.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::ToolSet;
use crate::schema::{self, Fault, Validator};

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
    /// The operator's, as JSON.
    pub schema: Option<Box<str>>,
    /// Where the definition lies in the set's text.
    pub span: Range<usize>,
    /// Of the definition's text, and of how it was given its app and id.
    pub line_hash: u64,
    #[serde(skip)]
    pub validator: OnceLock<Box<Validator>>,
}

impl Entry {
    /// The same line in another text, before anything is said of it.
    pub fn moved_to(&self, span: Range<usize>) -> Self {
        let (name, id) = (self.name.clone(), self.id.clone());
        Self { name, id, description: None, schema: None, span, validator: OnceLock::new(), ..*self }
    }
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

    /// Changes with the tool's definition, its names, or what the operator says of it.
    pub fn fingerprint(self) -> u64 {
        let Entry { line_hash, description, schema, .. } = self.entry;
        let said = [description, schema].into_iter().zip(1..).filter_map(|(text, mark)| Some((text.as_ref()?, mark)));
        said.fold(*line_hash, |hash, (text, mark)| xxh3_64_with_seed(text.as_bytes(), hash ^ mark))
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

    /// Always an object schema, as it is shown: mended, and with its app's spelling of each parameter.
    pub fn input_schema(self) -> Value {
        self.respelt_schema().0
    }

    /// [`Tool::input_schema`], with each respelt parameter as it is shown and as the source has it.
    pub fn respelt_schema(self) -> (Value, Vec<(String, String)>) {
        let mut schema = self.mended_schema().0;
        let respelt = self.set.apps[self.entry.app as usize].spellings.apply(&mut schema);
        (schema, respelt)
    }

    /// The operator's schema or else the source's, with what had to be mended in it.
    pub fn mended_schema(self) -> (Value, BTreeSet<Fault>) {
        schema::repair(self.schema_text().and_then(|schema| serde_json::from_str(schema).ok()).unwrap_or_default())
    }

    fn schema_text(self) -> Option<&'a str> {
        self.entry.schema.as_deref().or_else(|| Some(self.fields().input_schema?.get()))
    }

    /// Without building the schema, which most often takes ten times as long.
    pub fn parameter_names(self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Root {
            properties: indexmap::IndexMap<String, IgnoredAny>,
        }
        match self.schema_text().and_then(|schema| serde_json::from_str(schema).ok()) {
            Some(Root { properties }) => properties.into_keys().collect(),
            None => schema::properties(&self.mended_schema().0).map(|(name, _)| name.clone()).collect(),
        }
    }

    fn fields(self) -> Fields<'a> {
        serde_json::from_slice(self.json()).unwrap_or_default()
    }

    /// Compiled on first use, then kept.
    pub fn validator(self) -> &'a Validator {
        self.entry.validator.get_or_init(|| {
            let (schema, respelt) = self.respelt_schema();
            let mut validator = Validator::new(schema);
            validator.respelt = respelt;
            Box::new(validator)
        })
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
