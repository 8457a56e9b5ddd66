//! Results as the messages that a provider expects after its model's calls.

use serde_json::{Value, json};
use toolcrib_mcp::{Object, ToolResult};

use super::{ModelCall, Provider};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) struct Answer<'a> {
    pub call: &'a ModelCall,
    pub result: &'a ToolResult,
    /// Deferred tools that this result makes available, for Anthropic.
    pub references: Vec<&'a str>,
}

/// What a model can be given of a result.
struct Content {
    text: String,
    /// The media type and Base64 of each.
    images: Vec<(String, String)>,
}

impl Content {
    fn of(result: &ToolResult) -> Self {
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in result.blocks() {
            let holder = block.get::<Object>("resource").unwrap_or(block.clone());
            let (kind, data) = (
                holder.text("mimeType").unwrap_or("binary".into()),
                holder.text("data").or_else(|| holder.text("blob")),
            );
            match (ToolResult::text_of(&block), data) {
                (Some(text), _) => texts.push(text),
                (None, Some(data)) if IMAGE_TYPES.contains(&kind.as_str()) => images.push((kind, data)),
                (None, Some(data)) => texts.push(format!(
                    "[{} bytes of {kind}, which the application has but cannot show you]",
                    data.len() / 4 * 3
                )),
                (None, None) => texts.push(block.to_string()),
            }
        }
        texts.extend(result.unsaid_structured().map(str::to_owned));
        texts.retain(|text| !text.trim().is_empty());
        // Providers refuse an empty text.
        Self { text: if texts.is_empty() { "(no text)".into() } else { texts.join("\n\n") }, images }
    }
}

impl Provider {
    pub(crate) fn messages(self, answers: &[Answer<'_>]) -> Vec<Value> {
        // Every provider wants the results first, before whatever cannot go inside them.
        let (mut results, mut extras) = (Vec::new(), Vec::new());
        for Answer { call, result, references } in answers {
            let Content { text, images } = Content::of(result);
            let flagged = || if result.is_error() { format!("Error: {text}") } else { text.clone() };
            let urls = images.iter().map(|(kind, data)| format!("data:{kind};base64,{data}"));
            results.push(match self {
                Self::Anthropic => {
                    let images = images.iter().map(|(kind, data)| json!({"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}));
                    let mut content: Vec<_> = std::iter::once(json!({"type": "text", "text": text})).chain(images).collect();
                    if !references.is_empty() {
                        extras.append(&mut content);
                        content.extend(references.iter().map(|name| json!({"type": "tool_reference", "tool_name": name})));
                    }
                    json!({"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": result.is_error()})
                }
                Self::OpenaiChat => {
                    extras.extend(urls.map(|url| json!({"type": "image_url", "image_url": {"url": url}})));
                    json!({"role": "tool", "tool_call_id": call.id, "content": flagged()})
                }
                Self::OpenaiResponses => {
                    let parts = std::iter::once(json!({"type": "input_text", "text": flagged()})).chain(urls.map(|url| json!({"type": "input_image", "image_url": url})));
                    json!({"type": "function_call_output", "call_id": call.id, "output": if images.is_empty() { flagged().into() } else { parts.collect::<Value>() }})
                }
                Self::Gemini => {
                    extras.extend(images.iter().map(|(kind, data)| json!({"inlineData": {"mimeType": kind, "data": data}})));
                    let mut response = json!({"name": call.name, "response": {if result.is_error() { "error" } else { "output" }: text}});
                    if call.has_own_id {
                        response["id"] = call.id.as_str().into();
                    }
                    json!({"functionResponse": response})
                }
            });
        }
        match self {
            _ if answers.is_empty() => Vec::new(),
            Self::Anthropic => vec![json!({"role": "user", "content": ([results, extras].concat())})],
            Self::Gemini => vec![json!({"role": "user", "parts": ([results, extras].concat())})],
            Self::OpenaiChat | Self::OpenaiResponses => results
                .into_iter()
                .chain((!extras.is_empty()).then(|| json!({"role": "user", "content": extras})))
                .collect(),
        }
    }
}
