//! Integration platforms, which hold users' accounts at thousands of apps and run actions with them.

mod composio;
mod pipedream;
mod rest;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_catalog::Tool;
use toolcrib_config::PlatformLogin;
use toolcrib_mcp::{RawJson, ToolResult};

use crate::Failure;

/// An app that a platform offers.
#[derive(Clone, Serialize, Deserialize)]
pub struct App {
    pub name: String,
    pub title: String,
    pub description: String,
    pub needs_account: bool,
}

/// A user's account at an app, as its platform knows it.
pub struct RemoteAccount {
    pub id: String,
    pub app: String,
    /// What its user would know it by.
    pub name: Option<String>,
    pub is_healthy: bool,
}

/// Where a user signs in to an app.
pub struct Link {
    pub url: String,
    /// The id that the account will have, where the platform says.
    pub account: Option<String>,
}

/// `user` and `account` come from the caller's identity. No argument can take their place.
pub struct Run<'a> {
    pub tool: Tool<'a>,
    pub arguments: &'a RawJson,
    pub user: &'a str,
    pub account: Option<&'a str>,
    /// Another tool of the app, by its name or id, if the caller may use it.
    pub sibling: &'a (dyn Fn(&str) -> Option<Tool<'a>> + Sync),
}

/// A `user` is an id at the platform, and an `account` the id of a [`RemoteAccount`].
#[async_trait]
pub trait Platform: Send + Sync {
    fn settings(&self) -> &toolcrib_config::Platform;

    /// The most used first.
    async fn apps(&self) -> Result<Vec<App>, Failure>;

    /// As MCP defines tools, with whatever more [`Platform::run`] needs.
    async fn actions(&self, app: &str) -> Result<Vec<Value>, Failure>;

    async fn accounts(&self, user: &str) -> Result<Vec<RemoteAccount>, Failure>;

    async fn link(&self, user: &str, app: &str) -> Result<Link, Failure>;

    async fn disconnect(&self, account: &str) -> Result<(), Failure>;

    /// Never sent twice.
    async fn run(&self, run: Run<'_>) -> Result<ToolResult, Failure>;
}

/// Sends nothing until it is first asked something.
pub fn open(settings: &toolcrib_config::Platform) -> Arc<dyn Platform> {
    let rest = rest::Rest::new(settings.clone());
    match &settings.login {
        PlatformLogin::Composio { .. } => Arc::new(composio::Composio(rest)),
        PlatformLogin::Pipedream { project_id, .. } => {
            Arc::new(pipedream::Pipedream { rest, project: project_id.clone() })
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn required(value: &Value, what: &str) -> Result<String, Failure> {
    value.as_str().map(String::from).ok_or_else(|| Failure::Unavailable(format!("its reply has no {what}")))
}
