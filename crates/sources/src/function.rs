//! Tools that are Rust functions in this process.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use toolcrib_mcp::ToolResult;
use toolcrib_store::Owner;

type Handler = Arc<dyn Fn(Value, Owner) -> BoxFuture<'static, Result<String, String>> + Send + Sync>;

/// An app whose tools are functions.
#[derive(Clone)]
pub struct Functions {
    pub app: String,
    pub description: String,
    definitions: String,
    handlers: HashMap<String, Handler>,
}

impl Functions {
    pub fn new(app: &str, description: &str) -> Self {
        Self { app: app.into(), description: description.into(), definitions: String::new(), handlers: HashMap::new() }
    }

    /// Adds a tool, from its MCP definition. `run` is given arguments that have passed its `inputSchema`.
    #[must_use]
    pub fn tool<F>(self, definition: &Value, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        self.tool_for_user(definition, move |arguments, _| run(arguments))
    }

    /// Like [`Functions::tool`], for a function that must know who is calling.
    #[must_use]
    pub fn tool_for_user<F>(
        mut self,
        definition: &Value,
        run: impl Fn(Value, Owner) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        self.definitions += &format!("{definition}\n");
        let name = definition["name"].as_str().unwrap_or_default();
        self.handlers.entry(name.into()).or_insert(Arc::new(move |arguments, owner| run(arguments, owner).boxed()));
        self
    }

    /// One JSON object a line.
    pub fn definitions(&self) -> Bytes {
        self.definitions.clone().into()
    }

    /// A function's panic is an error result.
    pub async fn call(&self, name: &str, arguments: Value, owner: &Owner) -> ToolResult {
        let Some(handler) = self.handlers.get(name) else { return ToolResult::error("No function has this name.") };
        match std::panic::AssertUnwindSafe(async { handler(arguments, owner.clone()).await }).catch_unwind().await {
            Ok(Ok(text)) => ToolResult::text(&text),
            Ok(Err(text)) => ToolResult::error(&text),
            Err(_) => ToolResult::error("The tool crashed. It may or may not have taken effect."),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_function_can_know_who_is_calling() {
        let functions =
            Functions::new("app", "").tool_for_user(&json!({"name": "who"}), async |_, owner| Ok(owner.to_string()));
        assert_eq!(functions.call("who", json!({}), &Owner::user("ada")).await.joined_text(), "ada");
    }
}
