//! Tools that are Rust functions in this process.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use toolcrib_mcp::ToolResult;

type Handler = Arc<dyn Fn(Value) -> BoxFuture<'static, Result<String, String>> + Send + Sync>;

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
    pub fn tool<F>(mut self, definition: &Value, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        self.definitions += &format!("{definition}\n");
        let name = definition["name"].as_str().unwrap_or_default();
        self.handlers.entry(name.into()).or_insert(Arc::new(move |arguments| run(arguments).boxed()));
        self
    }

    /// One JSON object a line.
    pub fn definitions(&self) -> Bytes {
        self.definitions.clone().into()
    }

    pub async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        let Some(handler) = self.handlers.get(name) else { return ToolResult::error("No function has this name.") };
        match std::panic::AssertUnwindSafe(async { handler(arguments).await }).catch_unwind().await {
            Ok(Ok(text)) => ToolResult::text(&text),
            Ok(Err(text)) => ToolResult::error(&text),
            Err(_) => ToolResult::error("The tool crashed. It may or may not have taken effect."),
        }
    }
}
