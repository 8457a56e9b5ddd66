//! The tools of one source.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::schema::Spellings;
use crate::tool::{Entry, Place};
use crate::{Effect, Tool, id, limits, schema, text};

/// Definitions, one JSON object a line, and a table that says where each tool lies among them.
///
/// Only the table is serialised. Give a deserialised set its text back with [`ToolSet::attach`].
#[derive(Default, Serialize, Deserialize)]
pub struct ToolSet {
    pub(crate) apps: Vec<AppEntry>,
    entries: Vec<Entry>,
    set_aside: Vec<SetAside>,
    #[serde(skip)]
    pub(crate) text: Bytes,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct AppEntry {
    pub name: String,
    pub description: String,
    pub spellings: Spellings,
    /// The hash of the tools that `spellings` was settled from.
    settled_from: u64,
}

/// What is said of apps and tools apart from their definitions.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Descriptions {
    pub apps: BTreeMap<String, String>,
    /// By app, then by tool name. Each replaces the tool's own.
    pub tools: BTreeMap<String, BTreeMap<String, String>>,
    /// Input schemas as JSON, likewise.
    pub schemas: BTreeMap<String, BTreeMap<String, String>>,
    /// Apps whose parameters are shown as each tool spells them.
    pub keep_spellings: BTreeSet<String>,
}

/// Where a tool's app and id come from.
#[derive(Clone, Copy, Debug)]
pub enum Naming<'a> {
    /// Each line has an `app` field.
    PerLine,
    /// All the tools belong to this app.
    App(&'a str),
    /// All the tools belong to this app, and their ids leave it out.
    Unprefixed(&'a str),
}

/// A definition that cannot be used. The others are unaffected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    /// Counted from 1.
    pub line: usize,
    pub reason: String,
}

impl ToolSet {
    pub fn parse(text: Bytes, naming: Naming<'_>) -> Self {
        Self::default().revise(text, naming, &Descriptions::default())
    }

    /// The set that `text` defines. It is the same whatever `self` holds, but what the two share is not worked out again.
    pub fn revise(&self, text: Bytes, naming: Naming<'_>, descriptions: &Descriptions) -> Self {
        let mut set = self.read(text, naming);
        set.describe(descriptions);
        set.settle_spellings(self, &descriptions.keep_spellings);
        set
    }

    /// For each tool, its position in `earlier`, if it is there unchanged.
    pub fn positions_in(&self, earlier: &Self) -> Vec<Option<usize>> {
        let positions: HashMap<_, _> = earlier.tools().map(Tool::fingerprint).zip(0..).collect();
        self.tools().map(|tool| positions.get(&tool.fingerprint()).copied()).collect()
    }

    fn read(&self, text: Bytes, naming: Naming<'_>) -> Self {
        let known: HashMap<_, _> = self.tools().map(|tool| (tool.entry.line_hash, tool)).collect();
        let seed = xxh3_64(format!("{naming:?}").as_bytes());
        let head = |span: Range<usize>| {
            let line_hash = xxh3_64_with_seed(&text[span.clone()], seed);
            match known.get(&line_hash) {
                Some(tool) => Ok(Head { app: tool.app().into(), entry: tool.entry.moved_to(span) }),
                None => Head::read(&text, span, naming, line_hash),
            }
        };
        let heads: Vec<_> = json_lines(&text).into_par_iter().map(|(line, span)| (line, head(span))).collect();

        let mut set = Self { text: text.clone(), ..Self::default() };
        let mut app_numbers: HashMap<Cow<'_, str>, u32> = HashMap::default();
        let mut taken_ids: HashSet<Box<str>> = HashSet::default();
        for (line, head) in heads {
            let added = head.and_then(|Head { app, mut entry }| {
                if set.entries.len() == limits::TOOLS_PER_SOURCE {
                    return Err(format!("the source has more than {} tools; split it", limits::TOOLS_PER_SOURCE));
                }
                if !taken_ids.insert(entry.id.clone()) {
                    return Err(format!("`{}` of `{app}` is defined twice; remove or rename one", entry.name));
                }
                entry.app = *app_numbers.entry(app).or_insert_with_key(|name| {
                    set.apps.push(AppEntry { name: name.to_string(), ..AppEntry::default() });
                    set.apps.len() as u32 - 1
                });
                set.entries.push(entry);
                Ok(())
            });
            if let Err(reason) = added {
                set.set_aside.push(SetAside { line, reason });
            }
        }
        set
    }

    /// Restores the text that this set was parsed from.
    pub fn attach(&mut self, text: Bytes) {
        self.text = text;
    }

    fn describe(&mut self, descriptions: &Descriptions) {
        for app in &mut self.apps {
            app.description = descriptions.apps.get(&app.name).cloned().unwrap_or_default();
        }
        for entry in &mut self.entries {
            [entry.description, entry.schema] = [&descriptions.tools, &descriptions.schemas]
                .map(|texts| Some(texts.get(&self.apps[entry.app as usize].name)?.get(&*entry.name)?.as_str().into()));
        }
    }

    fn settle_spellings(&mut self, earlier: &Self, kept_as_they_are: &BTreeSet<String>) {
        let mut by_app = vec![Vec::new(); self.apps.len()];
        let respelt = self.tools().filter(|tool| !kept_as_they_are.contains(tool.app()));
        respelt.for_each(|tool| by_app[tool.entry.app as usize].push(tool));
        let known: HashMap<_, _> = earlier.apps.iter().map(|app| (app.settled_from, &app.spellings)).collect();
        let settle = |tools: Vec<Tool<'_>>| {
            let hash = tools.iter().fold(0, |hash, tool| xxh3_64_with_seed(&tool.fingerprint().to_le_bytes(), hash));
            let afresh = || Spellings::of(tools.into_iter().map(Tool::parameter_names));
            (hash, known.get(&hash).map_or_else(afresh, |&known| known.clone()))
        };
        let settled: Vec<_> = by_app.into_par_iter().map(settle).collect();
        self.apps.iter_mut().zip(settled).for_each(|(app, settled)| (app.settled_from, app.spellings) = settled);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn tool(&self, position: usize) -> Tool<'_> {
        Tool { set: self, entry: &self.entries[position] }
    }

    pub fn tools(&self) -> impl ExactSizeIterator<Item = Tool<'_>> {
        self.entries.iter().map(|entry| Tool { set: self, entry })
    }

    pub fn apps(&self) -> impl Iterator<Item = &str> {
        self.apps.iter().map(|app| app.name.as_str())
    }

    pub fn set_aside(&self) -> &[SetAside] {
        &self.set_aside
    }
}

/// The number and place of each line that is neither blank nor a comment.
pub fn json_lines(text: &[u8]) -> Vec<(usize, Range<usize>)> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    let lines = (1..).zip(ends.map(|end| std::mem::replace(&mut start, end + 1)..end));
    lines.filter(|(_, span)| !matches!(text[span.clone()].trim_ascii(), [] | [b'#', ..] | [b'/', b'/', ..])).collect()
}

/// What the table keeps of one line.
struct Head<'a> {
    app: Cow<'a, str>,
    entry: Entry,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Line<'a> {
    #[serde(default, borrow)]
    app: Cow<'a, str>,
    #[serde(default, borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    description: Option<&'a RawValue>,
    #[serde(rename = "inputSchema", alias = "input_schema", borrow)]
    input_schema: Option<&'a RawValue>,
    #[serde(default)]
    annotations: Value,
    // These are read later, and are here so that a line that has one of them twice is refused now.
    #[serde(rename = "title")]
    _title: Option<IgnoredAny>,
    #[serde(rename = "http")]
    _http: Option<IgnoredAny>,
    #[serde(rename = "deprecated")]
    _deprecated: Option<IgnoredAny>,
}

impl<'a> Head<'a> {
    fn read(text: &'a [u8], span: Range<usize>, naming: Naming<'a>, line_hash: u64) -> Result<Self, String> {
        const SHAPE: &str = r#"write one tool a line, as {"app", "name", "description", "inputSchema"}"#;
        let json = &text[span.clone()];
        if json.len() > limits::DEFINITION_BYTES {
            return Err(format!("the definition is over the limit of {} MiB", limits::DEFINITION_BYTES >> 20));
        }
        let json = std::str::from_utf8(json).map_err(|_| "the line is not UTF-8; save the file as UTF-8")?;
        if !json.trim_start().starts_with('{') {
            return Err(format!("the line is not a JSON object; {SHAPE}"));
        }
        let line: Line<'a> = serde_json::from_str(json.trim_end())
            .map_err(|error| format!("{}; {SHAPE}", error.to_string().replace("line 1 column", "column")))?;
        let app = match naming {
            Naming::PerLine => line.app,
            Naming::App(app) | Naming::Unprefixed(app) => app.into(),
        };
        for (field, value) in [("name", &line.name), ("app", &app)] {
            if value.trim().is_empty() {
                return Err(format!("the tool has no `{field}`; {SHAPE}"));
            }
            if value.len() > limits::NAME_BYTES {
                return Err(format!("`{field}` is over the limit of {} bytes", limits::NAME_BYTES));
            }
        }
        let name = line.name;
        let shown = || text::one_line(&name, 80);
        if schema::nests_deeper_than(json, limits::NESTING) {
            return Err(format!("`{}` nests deeper than the limit of {} levels", shown(), limits::NESTING));
        }
        if line.input_schema.is_some_and(|schema| !schema::can_describe_object(schema)) {
            return Err(format!("the inputSchema of `{}` does not describe an object, as MCP requires", shown()));
        }
        let id = match naming {
            Naming::Unprefixed(_) if id::is_legal(&name) => name.to_string(),
            _ => id::short_id(&app, &name),
        };
        let effect = Effect::from_annotations(&line.annotations);
        let entry = Entry {
            app: 0,
            name: name.into(),
            id: id.into(),
            effect,
            description: None,
            schema: None,
            span,
            description_at: Place::of(line.description, json),
            schema_at: Place::of(line.input_schema, json),
            line_hash,
            validator: Default::default(),
        };
        Ok(Self { app, entry })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(lines: &[&str]) -> ToolSet {
        ToolSet::parse(lines.join("\r\n").into(), Naming::PerLine)
    }

    #[test]
    fn a_bad_line_is_set_aside_alone_with_its_number_and_reason() {
        let deep =
            format!(r#"{{"app":"a","name":"deep","inputSchema":{{"x":{}{}}}}}"#, "[".repeat(200), "]".repeat(200));
        let set = parse(&[
            r#"{"app":"a","name":"good"}"#,
            "",
            "# a comment",
            r#"{"app":"a","name":"cut"#,
            r#"{"name":"homeless"}"#,
            r#"{"app":"a","name":"list","inputSchema":{"type":"array"}}"#,
            r#"{"app":"a","name":"good"}"#,
            &deep,
            r#"{"app":"b","name":"also good","description":null}"#,
            r#"{"app":"b","name":"vague","title":"x","title":"y"}"#,
        ]);
        assert_eq!(set.tools().map(Tool::name).collect::<Vec<_>>(), ["good", "also good"]);
        let expected = [
            (4, "EOF"),
            (5, "no `app`"),
            (6, "not describe an object"),
            (7, "twice"),
            (8, "nests deeper"),
            (10, "duplicate field `title`"),
        ];
        assert_eq!(set.set_aside().len(), expected.len());
        for (found, (line, reason)) in set.set_aside().iter().zip(expected) {
            assert!(found.line == line && found.reason.contains(reason), "{found:?}");
        }
    }

    #[test]
    fn only_an_explicit_hint_makes_a_tool_read_only_or_destructive() {
        let effect =
            |hints: &str| parse(&[&format!(r#"{{"app":"a","name":"t","annotations":{hints}}}"#)]).tool(0).effect();
        assert_eq!(effect(r#"{"readOnlyHint":true}"#), Effect::ReadOnly);
        assert_eq!(effect(r#"{"readOnlyHint":false}"#), Effect::Writes);
        assert_eq!(effect(r#"{"destructiveHint":true}"#), Effect::Destructive);
        assert_eq!(effect(r#"{"readOnlyHint":"yes"}"#), Effect::Unhinted);
        assert_eq!(effect("null"), Effect::Unhinted);
    }
}
