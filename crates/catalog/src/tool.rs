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
    /// Where the source's description and schema lie in the definition, so that each is read without the other.
    pub description_at: Place,
    pub schema_at: Place,
    /// Of the definition's text, and of how it was given its app and id.
    pub line_hash: u64,
    #[serde(skip)]
    pub validator: OnceLock<Box<Validator>>,
}

/// Where a value lies in a definition. It is empty where there is none.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Place(u32, u32);

impl Place {
    /// `value` must be borrowed from `definition`.
    pub fn of(value: Option<&RawValue>, definition: &str) -> Self {
        value.map_or_else(Self::default, |value| {
            let start = value.get().as_ptr().addr() - definition.as_ptr().addr();
            Self(start as u32, (start + value.get().len()) as u32)
        })
    }

    fn within(self, definition: &[u8]) -> &[u8] {
        &definition[self.0 as usize..self.1 as usize]
    }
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
        let text = |json: &[u8]| serde_json::from_slice::<String>(json).ok();
        let description = text(self.entry.description_at.within(self.json())).filter(|text| !text.trim().is_empty());
        description.or_else(|| text(self.fields().title?.get().as_bytes())).unwrap_or_default()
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
        schema::repair(serde_json::from_slice(self.schema_text()).unwrap_or_default())
    }

    fn schema_text(self) -> &'a [u8] {
        self.entry.schema.as_deref().map_or_else(|| self.entry.schema_at.within(self.json()), str::as_bytes)
    }

    /// Without building the schema, which most often takes ten times as long.
    pub fn parameter_names(self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Root {
            properties: indexmap::IndexMap<String, IgnoredAny>,
        }
        match serde_json::from_slice(self.schema_text()) {
            Ok(Root { properties }) => properties.into_keys().collect(),
            Err(_) => schema::properties(&self.mended_schema().0).map(|(name, _)| name.clone()).collect(),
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
    title: Option<&'a RawValue>,
    #[serde(borrow)]
    http: Option<&'a RawValue>,
    #[serde(borrow)]
    deprecated: Option<&'a RawValue>,
}
