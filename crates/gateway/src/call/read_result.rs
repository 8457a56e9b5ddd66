//! The `read_result` meta-tool: a stored result by range, by JSON Pointer or by text match.

use serde::Deserialize;
use serde_json::Value;
use toolcrib_catalog::text::{clip, one_line};
use toolcrib_mcp::{Json, Object, RawJson, ToolResult};
use toolcrib_store::StoredResult;

use super::arguments::{self, Count};
use super::refusal::Refusal;
use crate::surface::meta_tools::MetaTool;
use crate::upkeep::off_thread;
use crate::{Caller, Gateway};

/// Bytes shown on each side of a match.
const CONTEXT: usize = 160;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadResult {
    handle: String,
    offset: Option<Count>,
    length: Option<Count>,
    pointer: Option<String>,
    #[serde(rename = "match")]
    wanted: Option<String>,
}

impl Gateway {
    pub(super) async fn read_result(&self, caller: &Caller, arguments: &Value) -> Result<ToolResult, Refusal> {
        let request: ReadResult = arguments::parse(MetaTool::ReadResult, arguments)?;
        let stored = self.store().result(&caller.owner, request.handle.trim()).await.map_err(|error| {
            tracing::warn!("{error}");
            Refusal::Explained("Stored results cannot be read just now; try again.".into())
        })?;
        let stored = stored.ok_or(Refusal::Explained("No result has this handle; it may have expired.".into()))?;
        let max_bytes = self.snapshot().config.results.max_bytes.get();
        off_thread(move || read(&stored, &request, max_bytes)).await.map_err(Refusal::Explained)
    }
}

fn read(stored: &StoredResult, request: &ReadResult, max_bytes: usize) -> Result<ToolResult, String> {
    let pointed = request.pointer.as_ref().map(|pointer| point(stored, pointer)).transpose()?;
    let text = pointed.as_deref().unwrap_or(stored.default_part());
    let offset = request.offset.as_ref().map_or(0, |offset| offset.0);
    if offset > text.len() {
        return Err(format!("`offset` is past the end, which is at {}.", text.len()));
    }
    let start = text.floor_char_boundary(offset);
    let length = request.length.as_ref().map_or(max_bytes, |length| length.0.min(max_bytes));
    let (body, end) = match request.wanted.as_deref().filter(|wanted| !wanted.is_empty()) {
        Some(wanted) => matches(text, start, wanted, length)?,
        None => {
            // Both ends round down, so that consecutive ranges neither overlap nor leave a gap.
            let end = text.floor_char_boundary(offset + length).max(text.ceil_char_boundary(start + 1));
            (text[start..end].to_owned(), end)
        }
    };
    let next = if end < text.len() { format!("Continue with \"offset\": {end}.") } else { "This is the end.".into() };
    let note = format!("[Bytes {start} to {end} of {}. {next}]", text.len());
    Ok(ToolResult(Object::new().with("content", &[body, note].map(|text| ToolResult::text_block(&text)))))
}

/// The places from `start` on that hold `wanted` in any case, and where the search stopped.
fn matches(text: &str, start: usize, wanted: &str, max_bytes: usize) -> Result<(String, usize), String> {
    let pattern = regex::RegexBuilder::new(&regex::escape(wanted))
        .case_insensitive(true)
        .build()
        .map_err(|_| "`match` is too long.")?;
    let (mut places, mut from) = (String::new(), start);
    while let Some(found) = pattern.find_at(text, from) {
        let around = text.floor_char_boundary(found.start().saturating_sub(CONTEXT))
            ..text.ceil_char_boundary(found.end() + CONTEXT);
        if !places.is_empty() && places.len() + around.len() > max_bytes {
            return Ok((places, found.start()));
        }
        places += &format!("@{}: {}\n", around.start, &text[around.clone()]);
        // Later matches that were shown whole need no place of their own.
        from = text.floor_char_boundary(around.end.saturating_sub(wanted.len()) + 1).max(found.end());
    }
    Ok((if places.is_empty() { "No match.".into() } else { places }, text.len()))
}

/// The part at a JSON Pointer, in the structured content or else in text that is JSON. Its numbers are as written.
fn point(stored: &StoredResult, pointer: &str) -> Result<String, String> {
    let roots =
        stored.structured.iter().chain([&stored.text]).filter_map(|json| RawJson::from_string(json.clone()).ok());
    let mut first_error = None;
    for root in roots {
        let steps = pointer.strip_prefix('/').unwrap_or(pointer).split('/').filter(|_| !pointer.is_empty());
        match steps
            .map(|step| step.replace("~1", "/").replace("~0", "~"))
            .try_fold(root, |parent, step| child(&parent, &step))
        {
            Ok(part) => return Ok(part.get().to_owned()),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or("This result is not JSON; use `offset` or `match`.".into()))
}

fn child(parent: &RawJson, step: &str) -> Result<Json, String> {
    let missing = |has: String| format!("The pointer fails at `{}`: {has}.", one_line(step, 80));
    if let Some(fields) = Object::parse(parent) {
        let keys = || clip(&fields.iter().map(|(key, _)| key).collect::<Vec<_>>().join(", "), 1_000).into_owned();
        let found = fields.iter().find(|(key, _)| *key == step).map(|(_, value)| value.to_owned());
        return found.ok_or_else(|| missing(format!("the object there has the keys {}", keys())));
    }
    let items: Vec<&RawJson> =
        serde_json::from_str(parent.get()).map_err(|_| missing("the value there has no parts".into()))?;
    let item = step.parse().ok().and_then(|index: usize| items.get(index));
    item.map(|item| (*item).to_owned())
        .ok_or_else(|| missing(format!("the array there has {} items, counted from 0", items.len())))
}
