//! The result of a tool call.

use serde::Serialize;

use crate::{Object, Revision};

/// A `CallToolResult` with every field that its tool gave, known or not.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct ToolResult(pub Object);

impl ToolResult {
    pub fn text(text: &str) -> Self {
        Self(Object::new().with("content", &[Self::text_block(text)]))
    }

    /// Always text alone: clients check structured content against the tool's output schema, even in an error.
    pub fn error(text: &str) -> Self {
        Self(Self::text(text).0.with("isError", &true))
    }

    /// Several results as one, each under its heading with a failure marked. It is an error only if all of them are.
    pub fn joined(sections: impl Iterator<Item = (String, Self)>) -> Self {
        let (mut blocks, mut is_error) = (Vec::new(), true);
        for (heading, result) in sections {
            is_error &= result.is_error();
            blocks.push(Self::text_block(&format!("[{heading}{}]", if result.is_error() { " FAILED" } else { "" })));
            let own = result.blocks();
            // Beside an image, structured content is usually that image again.
            let structured =
                result.unsaid_structured().filter(|_| own.iter().all(|block| Self::text_of(block).is_some()));
            blocks.extend(own.into_iter().chain(structured.map(Self::text_block)));
        }
        Self(Object::new().with("content", &blocks).with("isError", &is_error))
    }

    pub fn text_block(text: &str) -> Object {
        Object::new().with("type", "text").with("text", text)
    }

    pub fn is_error(&self) -> bool {
        self.0.get("isError") == Some(true)
    }

    pub fn blocks(&self) -> Vec<Object> {
        self.0.get("content").unwrap_or_default()
    }

    /// The text of a text block or of an embedded text resource.
    pub fn text_of(block: &Object) -> Option<String> {
        let holder = match block.text("type")?.as_str() {
            "text" => block,
            "resource" => &block.get::<Object>("resource")?,
            _ => return None,
        };
        // A server that cuts a string in UTF-16 may leave half a character, which only reading it as bytes allows.
        let bytes: serde_bytes::ByteBuf = holder.get("text")?;
        Some(
            String::from_utf8(bytes.into_vec())
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        )
    }

    /// All the result's text, one block a paragraph.
    pub fn joined_text(&self) -> String {
        self.blocks().iter().filter_map(Self::text_of).collect::<Vec<_>>().join("\n\n")
    }

    /// The JSON of the structured content, unless a text block says the same, as it should.
    pub fn unsaid_structured(&self) -> Option<&str> {
        let json = self.0.raw("structuredContent")?.get();
        let data: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        // SDKs wrap a plain value in an object with one field.
        let wrapped = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        let says_it = |text: String| {
            wrapped.is_some_and(|value| *value == text)
                || serde_json::from_str(&text)
                    .is_ok_and(|said: serde_json::Value| said == data || Some(&said) == wrapped)
        };
        Some(json).filter(|_| !self.blocks().iter().filter_map(Self::text_of).any(says_it))
    }

    /// Recasts what an older client would reject, so that it still gets all of it.
    pub fn adapt_to(&mut self, revision: Revision) {
        if self.0.raw("content").is_none() {
            self.0.set("content", &[(); 0]);
        }
        let structured = self.0.raw("structuredContent").map(|structured| structured.get());
        let is_rejected = !revision.is_modern() && structured.is_some_and(|json| !json.starts_with('{'));
        if revision >= Revision::V2025_06_18 && !is_rejected {
            return;
        }
        let mut blocks = self.blocks();
        blocks.iter_mut().for_each(|block| Self::adapt_block(block, revision));
        blocks.extend(self.unsaid_structured().map(Self::text_block));
        self.0.set("content", &blocks);
        if is_rejected {
            self.0.remove("structuredContent");
        }
    }

    /// Recasts a content block whose type the revision does not have.
    pub fn adapt_block(block: &mut Object, revision: Revision) {
        match block.text("type").as_deref() {
            Some("resource_link") if revision < Revision::V2025_06_18 => *block = Self::text_block(&block.to_string()),
            Some("audio") if revision < Revision::V2025_03_26 => {
                let resource = Object::new().with("uri", "toolcrib:audio").with("mimeType", &block.raw("mimeType"));
                *block =
                    Object::new().with("type", "resource").with("resource", &resource.with("blob", &block.raw("data")));
            }
            _ => {}
        }
    }
}
