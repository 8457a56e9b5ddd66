//! Cuts a long result to its beginning, once all of it is safely stored.

use toolcrib_config::Mode;
use toolcrib_mcp::{Object, ToolResult};
use toolcrib_store::StoredResult;

use crate::{Caller, Gateway};

const SEPARATOR: &str = "\n\n";

impl Gateway {
    pub(crate) async fn bound(&self, caller: &Caller, result: ToolResult) -> ToolResult {
        let config = self.upkeep.current.borrow().config.clone();
        let max_bytes = config.results.max_bytes.get();
        let size_of = |field| result.0.raw(field).map_or(0, |json| json.get().len());
        let has_long_structure = size_of("structuredContent") > max_bytes;
        // In direct mode there is no read_result to get the rest with.
        if (size_of("content") <= max_bytes && !has_long_structure) || config.tools.mode == Mode::Direct {
            return result;
        }

        let blocks: Vec<_> = result.blocks().into_iter().map(|block| (as_text(&block), block)).collect();
        let text = blocks.iter().filter_map(|(text, _)| text.as_deref()).collect::<Vec<_>>().join(SEPARATOR);
        if text.len() <= max_bytes && !has_long_structure {
            return result;
        }
        let structured = result.0.raw("structuredContent").map(|json| json.get().to_owned());
        let stored = StoredResult { text, structured };
        let handle = match Box::pin(self.store().put_result(&caller.owner, &stored, config.results.keep.0)).await {
            Ok(handle) => handle,
            Err(error) => {
                tracing::warn!("{error}. Until then, long results are sent whole");
                return result;
            }
        };

        // Structured content stands in for the text only where it is all there is. Beside an image, it is that image.
        let is_structure_alone = blocks.is_empty();
        let whole = if is_structure_alone { stored.default_part() } else { &stored.text };
        let shown = whole.floor_char_boundary(max_bytes);
        let mut kept =
            if is_structure_alone { vec![ToolResult::text_block(&whole[..shown])] } else { beginning(blocks, shown) };
        let reader = if config.tools.mode == Mode::Router { "ask" } else { "read_result" };
        let rest = (shown < whole.len()).then(|| {
            let call = format!(r#"{reader} {{"handle": "{handle}", "offset": {shown}}}"#);
            format!(
                r#"Cut: showing {shown} of {} bytes. Continue with {call}, or narrow it with "pointer" or "match"."#,
                whole.len()
            )
        });
        let structure = (stored.structured.is_some() && !is_structure_alone).then(|| {
            format!(r#"Its structured content is left out; it is at {reader} {{"handle": "{handle}", "pointer": ""}}."#)
        });
        kept.push(ToolResult::text_block(&format!(
            "[{}]",
            rest.into_iter().chain(structure).collect::<Vec<_>>().join(" ")
        )));

        let mut fields = result.0.with("content", &kept);
        // Some clients show structured content in place of the text, and would hide the notice.
        fields.remove("structuredContent");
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
