//! Cuts a long result to its beginning, once all of it is safely stored.

use toolcrib_mcp::{Object, ToolResult};
use toolcrib_store::StoredResult;

use crate::{Caller, Gateway};

const SEPARATOR: &str = "\n\n";

/// What may be cut from a result.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    All,
    /// Its `structuredContent` must stay.
    TextOnly,
}

impl Gateway {
    pub(crate) async fn bound(&self, caller: &Caller, result: ToolResult, bound: Option<Bound>) -> ToolResult {
        let Some(bound) = bound else { return result };
        let settings = self.upkeep.current.borrow().config.results.clone();
        let max_bytes = settings.max_bytes.get();
        let size_of = |field| result.0.raw(field).map_or(0, |json| json.get().len());
        let cuts_structured = bound == Bound::All && size_of("structuredContent") > max_bytes;
        if size_of("content") <= max_bytes && !cuts_structured {
            return result;
        }

        let blocks: Vec<_> = result.blocks().into_iter().map(|block| (as_text(&block), block)).collect();
        let text = blocks.iter().filter_map(|(text, _)| text.as_deref()).collect::<Vec<_>>().join(SEPARATOR);
        if text.len() <= max_bytes && !cuts_structured {
            return result;
        }
        let structured = result.0.raw("structuredContent").map(|json| json.get().to_owned());
        let stored = StoredResult { text, structured };
        let handle = match self.store().put_result(&caller.owner, &stored, settings.keep.0).await {
            Ok(handle) => handle,
            Err(error) => {
                tracing::warn!("{error}. Until then, long results are sent whole");
                return result;
            }
        };

        let whole = stored.default_part();
        let shown = whole.floor_char_boundary(max_bytes);
        let mut kept = beginning(blocks, shown);
        if stored.text.is_empty() {
            kept.push(ToolResult::text_block(&whole[..shown]));
        }
        let mut notice = format!("[Cut: showing {shown} of {} bytes.", whole.len());
        if shown < whole.len() {
            notice += &format!(
                r#" Continue with read_result {{"handle": "{handle}", "offset": {shown}}}, or narrow it with "pointer" or "match"."#
            );
        }
        if bound == Bound::All && stored.structured.is_some() && !stored.text.is_empty() {
            notice += &format!(
                r#" Its structured content is left out: read_result {{"handle": "{handle}", "pointer": ""}}."#
            );
        }
        kept.push(ToolResult::text_block(&(notice + "]")));

        let mut fields = result.0.with("content", &kept);
        // Some clients show structured content in place of the text, and would hide the notice.
        if bound == Bound::All {
            fields.remove("structuredContent");
        }
        ToolResult(fields)
    }
}

/// A block as it is stored. Images, audio and other binary blocks are never cut, and so not stored.
fn as_text(block: &Object) -> Option<String> {
    match block.text("type")?.as_str() {
        "resource_link" => Some(block.to_string()),
        "resource" => {
            Some(format!("{}\n{}", block.get::<Object>("resource")?.text("uri")?, ToolResult::text_of(block)?))
        }
        _ => ToolResult::text_of(block),
    }
}

/// The blocks that hold the first `shown` bytes of text, and every block that is not text.
fn beginning(blocks: Vec<(Option<String>, Object)>, shown: usize) -> Vec<Object> {
    let mut start = 0;
    let keep = |(text, block): (Option<String>, Object)| {
        let Some(text) = text else { return Some(block) };
        let room = shown.checked_sub(start).filter(|room| *room > 0);
        start += text.len() + SEPARATOR.len();
        Some(if text.len() <= room? { block } else { ToolResult::text_block(&text[..room?]) })
    };
    blocks.into_iter().filter_map(keep).collect()
}
