//! Composio, by its REST API v3.1.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Map, Value, json};
use toolcrib_mcp::{Object, ToolResult};

use super::rest::{Paging, Rest};
use super::{App, Link, Platform, RemoteAccount, Run, required, text};
use crate::Failure;

const PAGING: Paging = Paging { items: "items", next: "/next_cursor", parameter: "cursor", limit: "1000" };

pub(super) struct Composio(pub Rest);

fn path<'a>(rest: &[&'a str]) -> Vec<&'a str> {
    [&["api", "v3.1"], rest].concat()
}

impl Composio {
    /// A link needs one. The project's own is used if there is one, else one of Composio's is made.
    async fn auth_config(&self, app: &str) -> Result<String, Failure> {
        let mut known = self.0.list(&path(&["auth_configs"]), &[("toolkit_slug", app)], &PAGING).await?;
        known.retain(|config| config["status"] != "DISABLED" && config["toolkit"]["slug"] == app);
        if let Some(config) = known.iter().min_by_key(|config| config["is_composio_managed"] == true) {
            return required(&config["id"], "auth config");
        }
        let managed = json!({"toolkit": {"slug": app}, "auth_config": {"type": "use_composio_managed_auth"}});
        let made = self.0.write(self.0.request(Method::POST, &path(&["auth_configs"]))?.json(&managed)).await;
        let advise =
            |why: &str| format!("{why}. The operator can add an auth config for {app} in Composio's dashboard");
        required(&made.map_err(|failure| failure.map_text(advise))?["auth_config"]["id"], "auth config")
    }
}

#[async_trait]
impl Platform for Composio {
    fn settings(&self) -> &toolcrib_config::Platform {
        &self.0.settings
    }

    async fn apps(&self) -> Result<Vec<App>, Failure> {
        let app = |toolkit: &Value| App {
            name: text(&toolkit["slug"]),
            title: text(&toolkit["name"]),
            description: text(&toolkit["meta"]["description"]),
            needs_account: toolkit["no_auth"] != true,
        };
        Ok(self.0.list(&path(&["toolkits"]), &[("sort_by", "usage")], &PAGING).await?.iter().map(app).collect())
    }

    async fn actions(&self, app: &str) -> Result<Vec<Value>, Failure> {
        let definition = |tool: &Value| {
            let tags = tool["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let hints: Map<_, _> =
                tags.filter(|tag| tag.ends_with("Hint")).map(|tag| (tag.to_owned(), true.into())).collect();
            json!({
                "name": tool["slug"],
                "title": tool["name"],
                "description": tool["description"],
                "inputSchema": tool["input_parameters"],
                "annotations": hints,
                "version": tool["version"],
            })
        };
        let tools = self
            .0
            .list(
                &path(&["tools"]),
                &[("toolkit_slug", app), ("toolkit_versions", "latest"), ("include_deprecated", "false")],
                &PAGING,
            )
            .await?;
        Ok(tools.iter().filter(|tool| tool["is_deprecated"] != true).map(definition).collect())
    }

    async fn accounts(&self, user: &str) -> Result<Vec<RemoteAccount>, Failure> {
        let account = |account: &Value| RemoteAccount {
            id: text(&account["id"]),
            app: text(&account["toolkit"]["slug"]),
            name: account["alias"].as_str().map(String::from),
            is_healthy: account["status"] == "ACTIVE" && account["is_disabled"] != true,
        };
        let listed = self.0.list(&path(&["connected_accounts"]), &[("user_ids", user)], &PAGING).await?;
        // The filter is split at commas, so a user named `a,b` is sent the accounts of two others.
        Ok(listed.iter().filter(|account| account["user_id"] == user).map(account).collect())
    }

    async fn link(&self, user: &str, app: &str) -> Result<Link, Failure> {
        let body = json!({"auth_config_id": self.auth_config(app).await?, "user_id": user});
        let link =
            self.0.write(self.0.request(Method::POST, &path(&["connected_accounts", "link"]))?.json(&body)).await?;
        Ok(Link {
            url: required(&link["redirect_url"], "link")?,
            account: link["connected_account_id"].as_str().map(String::from),
        })
    }

    async fn disconnect(&self, account: &str) -> Result<(), Failure> {
        self.0.write(self.0.request(Method::DELETE, &path(&["connected_accounts", account]))?).await.map(drop)
    }

    async fn run(&self, Run { tool, arguments, user, account, .. }: Run<'_>) -> Result<ToolResult, Failure> {
        let definition: Object = serde_json::from_slice(tool.json()).unwrap_or_default();
        let mut body = Object::new().with("arguments", arguments).with("user_id", user);
        // The version whose schema the arguments were checked against.
        body.set("version", definition.text("version").as_deref().unwrap_or("latest"));
        account.inspect(|account| body.set("connected_account_id", account));
        self.0.run(&path(&["tools", "execute", tool.name()]), &body, result).await
    }
}

fn result(reply: &Object) -> ToolResult {
    let data = reply.raw("data").map_or("{}", |data| data.get());
    match reply.get("successful") {
        Some(true) => ToolResult::text(data),
        _ => ToolResult::error(
            format!("{}\n{data}", reply.text("error").unwrap_or("It failed.".into())).trim_end_matches("\n{}"),
        ),
    }
}
