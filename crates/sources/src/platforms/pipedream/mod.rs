//! Pipedream Connect.

mod form;
mod props;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};
use toolcrib_mcp::{Object, ToolResult};

use self::form::Form;
use super::rest::{Paging, Rest};
use super::{App, Link, Platform, RemoteAccount, Run, required, text};
use crate::Failure;

const PAGING: Paging = Paging { items: "data", next: "/page_info/end_cursor", parameter: "after", limit: "100" };

pub(super) struct Pipedream {
    pub rest: Rest,
    pub project: String,
}

impl Pipedream {
    fn path<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        [&["v1", "connect", &self.project], rest].concat()
    }
}

#[async_trait]
impl Platform for Pipedream {
    fn settings(&self) -> &toolcrib_config::Platform {
        &self.rest.settings
    }

    async fn apps(&self) -> Result<Vec<App>, Failure> {
        let mut apps = self.rest.list(&["v1", "connect", "apps"], &[("has_actions", "true")], &PAGING).await?;
        apps.sort_by_key(|app| std::cmp::Reverse(app["featured_weight"].as_i64()));
        let app = |app: &Value| App {
            name: text(&app["name_slug"]),
            title: text(&app["name"]),
            description: text(&app["description"]),
            needs_account: app["auth_type"] != "none",
        };
        Ok(apps.iter().map(app).collect())
    }

    async fn actions(&self, app: &str) -> Result<Vec<Value>, Failure> {
        let actions = self.rest.list(&self.path(&["actions"]), &[("app", app)], &PAGING).await?;
        let props_of = |action: &Value| action["configurable_props"].as_array().cloned().unwrap_or_default();
        let definition = |action: &Value| {
            let key = text(&action["key"]);
            json!({
                "name": key.strip_prefix(&format!("{app}-")).unwrap_or(&key),
                "title": action["name"],
                "description": action["description"],
                "inputSchema": props::schema(&props_of(action)),
                "annotations": action["annotations"],
                "key": key,
                "version": action["version"],
                "configurable_props": action["configurable_props"],
            })
        };
        let may_have_choices = |action: &Value| {
            props_of(action).iter().any(|prop| prop["remoteOptions"] == true || prop["reloadProps"] == true)
        };
        let choices = actions.iter().any(may_have_choices).then(props::choices_tool);
        Ok(actions.iter().map(definition).chain(choices).collect())
    }

    async fn accounts(&self, user: &str) -> Result<Vec<RemoteAccount>, Failure> {
        let account = |account: &Value| RemoteAccount {
            id: text(&account["id"]),
            app: text(&account["app"]["name_slug"]),
            name: account["name"].as_str().map(String::from),
            is_healthy: account["healthy"] != false && account["dead"] != true,
        };
        let listed = self.rest.list(&self.path(&["accounts"]), &[("external_user_id", user)], &PAGING).await?;
        Ok(listed
            .iter()
            .filter(|account| account["external_id"].as_str().is_none_or(|id| id == user))
            .map(account)
            .collect())
    }

    async fn link(&self, user: &str, app: &str) -> Result<Link, Failure> {
        let request =
            self.rest.request(Method::POST, &self.path(&["tokens"]))?.json(&json!({"external_user_id": user}));
        let url = url::Url::parse(&required(&self.rest.write(request).await?["connect_link_url"], "link")?);
        let mut url = url.map_err(|_| Failure::Unavailable("its link is no URL".into()))?;
        url.query_pairs_mut().append_pair("app", app);
        Ok(Link { url: url.into(), account: None })
    }

    async fn disconnect(&self, account: &str) -> Result<(), Failure> {
        self.rest.write(self.rest.request(Method::DELETE, &self.path(&["accounts", account]))?).await.map(drop)
    }

    async fn run(&self, Run { tool, arguments, user, account, sibling }: Run<'_>) -> Result<ToolResult, Failure> {
        let definition =
            |tool: toolcrib_catalog::Tool<'_>| serde_json::from_slice::<Value>(tool.json()).unwrap_or_default();
        let mut given = Object::parse(arguments).unwrap_or_default();
        if tool.name() == props::CHOICES_TOOL {
            let Some(action) = given.text("action").and_then(|name| sibling(&name)).map(definition) else {
                return Ok(ToolResult::error("`action` must be the id of one of this app's tools."));
            };
            let form = Form::fill(self, &action, given.take_object("values"), user, account).await?;
            return form.choices(&json!(given)).await;
        }
        match Form::fill(self, &definition(tool), given, user, account).await?.finish().await {
            Ok(body) => self.rest.run(&self.path(&["actions", "run"]), &body, result).await,
            Err(problems) => Ok(ToolResult::error(&problems)),
        }
    }
}

/// A run that failed is still a 200, with an `error` or with one among its observations.
fn result(reply: &Object) -> ToolResult {
    let observations: Vec<Value> = reply.get("os").unwrap_or_default();
    let errors =
        reply.get::<Value>("error").into_iter().chain(observations.into_iter().map(|seen| seen["err"].clone()));
    let describe =
        |error: Value| error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), String::from);
    let mut errors: Vec<_> = errors.filter(|error| !error.is_null()).map(describe).collect();
    errors.dedup();
    let mut output = reply.clone();
    output.retain(|field| {
        ["ret", "exports"].contains(&field) && reply.raw(field).is_some_and(|value| value.get() != "{}")
    });
    match errors.is_empty() {
        true => ToolResult::text(&output.to_string()),
        false => ToolResult::error(format!("{}\n{output}", errors.join("\n")).trim_end_matches("\n{}")),
    }
}
