//! The methods that both eras have, translated onto the gateway.

use serde_json::{Value, json};
use toolcrib_gateway::{Caller, Gateway, Notice, OfferKind};
use toolcrib_mcp::{Json, Object, Revision, RpcError, ToolResult, code, meta};

pub(super) fn capabilities() -> Value {
    // All are declared whatever the sources offer now, since a source may come up late.
    json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
        "logging": {},
    })
}

pub(super) fn notification(notice: Notice) -> (&'static str, Object) {
    match notice {
        Notice::ToolsChanged => ("notifications/tools/list_changed", Object::new()),
        Notice::PromptsChanged => ("notifications/prompts/list_changed", Object::new()),
        Notice::ResourcesChanged => ("notifications/resources/list_changed", Object::new()),
        Notice::ResourceUpdated(uri) => ("notifications/resources/updated", Object::new().with("uri", &uri)),
    }
}

pub(super) async fn answer(
    gateway: &Gateway,
    caller: &Caller,
    revision: Revision,
    method: &str,
    mut params: Object,
) -> Result<Object, RpcError> {
    // Some clients read only the first page, so there is only one.
    if method.ends_with("/list") && params.text("cursor").is_some_and(|cursor| !cursor.is_empty()) {
        return Err(RpcError::invalid_params("Invalid cursor: every list has one page"));
    }
    let list = |field: &str, items: Json| Ok(Object::from_iter([(field.to_owned(), items)]));
    let mut result = match method {
        "tools/list" => list("tools", Box::pin(gateway.list_tools(caller)).await),
        "prompts/list" => list("prompts", gateway.list_offers(caller, OfferKind::Prompt).await),
        "resources/list" => list("resources", gateway.list_offers(caller, OfferKind::Resource).await),
        "resources/templates/list" => list("resourceTemplates", gateway.list_offers(caller, OfferKind::Template).await),
        "tools/call" => {
            params.remove("task");
            let mut result =
                gateway.handle_call(caller, params).await.or_else(|error| link_as_result(error, revision))?;
            result.adapt_to(revision);
            Ok(result.0)
        }
        "prompts/get" => {
            Box::pin(gateway.get_prompt(caller, params)).await.map(|prompt| adapt_prompt(prompt, revision))
        }
        "resources/read" => {
            Box::pin(gateway.read_resource(caller, params)).await.map_err(|error| adapt_not_found(error, revision))
        }
        "completion/complete" => Box::pin(gateway.complete(caller, params)).await,
        _ => Err(RpcError::method_not_found(method)),
    }?;

    if let Some(mut fields) = result.get::<Object>("_meta") {
        fields.retain(|key| !meta::is_for_one_hop(key));
        if fields.is_empty() { drop(result.remove("_meta")) } else { result.set("_meta", &fields) }
    }
    Ok(result)
}

/// Only 2025-11-25 has an error that asks the user to open a link. Others are given the link to show.
fn link_as_result(error: RpcError, revision: Revision) -> Result<ToolResult, RpcError> {
    match &error.data {
        Some(data) if error.code == code::URL_ELICITATION_REQUIRED && revision != Revision::V2025_11_25 => {
            Ok(ToolResult::error(&format!("The user must first open a link: {error} {data}")))
        }
        _ => Err(error),
    }
}

fn adapt_prompt(prompt: Object, revision: Revision) -> Object {
    let Some(mut messages) = prompt.get::<Vec<Object>>("messages").filter(|_| revision < Revision::V2025_06_18) else {
        return prompt;
    };
    for message in &mut messages {
        let mut block = message.take_object("content");
        ToolResult::adapt_block(&mut block, revision);
        message.set("content", &block);
    }
    prompt.with("messages", &messages)
}

fn adapt_not_found(error: RpcError, revision: Revision) -> RpcError {
    let names_uri = error.data.as_deref().and_then(Object::parse).is_some_and(|data| data.raw("uri").is_some());
    match (error.code, revision.is_modern()) {
        (code::RESOURCE_NOT_FOUND, true) => RpcError { code: code::INVALID_PARAMS, ..error },
        (code::INVALID_PARAMS, false) if names_uri => RpcError { code: code::RESOURCE_NOT_FOUND, ..error },
        _ => error,
    }
}

/// Subscriptions to resources, which end when this is dropped.
pub(super) struct Subscriptions {
    gateway: Gateway,
    held: Vec<(Caller, String)>,
}

impl Subscriptions {
    const MAX: usize = 1_024;

    pub fn new(gateway: Gateway) -> Self {
        Self { gateway, held: Vec::new() }
    }

    pub fn has(&self, uri: &str) -> bool {
        self.held.iter().any(|(_, held)| held == uri)
    }

    pub async fn add(&mut self, caller: &Caller, uri: &str) -> Result<(), RpcError> {
        if self.held.len() == Self::MAX {
            return Err(RpcError::invalid_params(format!("At most {} resources can be subscribed to", Self::MAX)));
        }
        if !self.has(uri) {
            Box::pin(self.gateway.subscribe(caller, uri, true)).await?;
            self.held.push((caller.clone(), uri.to_owned()));
        }
        Ok(())
    }

    /// Ends those that `is_ended` picks.
    pub fn end(&mut self, is_ended: impl Fn(&str) -> bool) {
        for (caller, uri) in self.held.extract_if(.., |(_, uri)| is_ended(uri)) {
            let gateway = self.gateway.clone();
            tokio::spawn(async move { gateway.subscribe(&caller, &uri, false).await });
        }
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        self.end(|_| true);
    }
}
