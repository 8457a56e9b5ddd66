//! An action being filled in. Some props bring more props once they are set, and some have their options at the app.

use reqwest::Method;
use serde_json::{Value, json};
use toolcrib_catalog::schema::Validator;
use toolcrib_mcp::{Object, ToolResult};

use super::{Pipedream, props};
use crate::Failure;

/// Times that props may bring more props, which may have defaults and bring more again.
const MAX_RELOADS: usize = 32;

pub(super) struct Form<'a> {
    platform: &'a Pipedream,
    /// What every request about this action carries.
    common: Object,
    props: Vec<Value>,
    /// As the model gave them.
    given: Object,
    account: Option<&'a str>,
}

impl<'a> Form<'a> {
    /// With the props that `given` leads to. `action` has a `key`, a `version` and `configurable_props`.
    pub async fn fill(
        platform: &'a Pipedream,
        action: &Value,
        given: Object,
        user: &str,
        account: Option<&'a str>,
    ) -> Result<Self, Failure> {
        let mut common = Object::new().with("id", &action["key"]).with("external_user_id", user);
        action["version"].as_str().inspect(|version| common.set("version", version));
        let props = action["configurable_props"].as_array().cloned().unwrap_or_default();
        let mut form = Self { platform, common, props, given, account };
        let mut settled = Vec::new();
        for _ in 0..=MAX_RELOADS {
            let is_set = |prop: &&Value| {
                prop["type"] == "app" || !prop["default"].is_null() || form.given.raw(props::name(prop)).is_some()
            };
            let reloading = form.props.iter().filter(|prop| prop["reloadProps"] == true).filter(is_set);
            let new: Vec<_> =
                reloading.map(|prop| props::name(prop).to_owned()).filter(|name| !settled.contains(name)).collect();
            if new.is_empty() {
                return Ok(form);
            }
            settled.extend(new);
            let reply = form.ask("props", form.body()).await?;
            if let Some(props) = reply["dynamicProps"]["configurableProps"].as_array() {
                form.props.clone_from(props);
                form.common.set("dynamic_props_id", &reply["dynamicProps"]["id"]);
            }
        }
        Err(Failure::Unavailable(format!("its fields changed more than {MAX_RELOADS} times without settling")))
    }

    /// Only inputs are taken from the model, and the account goes under the name of the app's own prop.
    fn configured(&self) -> Object {
        let mut configured = Object::new();
        for prop in &self.props {
            let name = props::name(prop);
            match self.given.raw(name).filter(|_| props::is_input(prop)) {
                _ if prop["type"] == "app" => {
                    self.account.iter().for_each(|id| configured.set(name, &json!({"authProvisionId": id})))
                }
                Some(value) if prop["withLabel"] == true => {
                    configured.set(name, &json!({"__lv": {"label": value, "value": value}}));
                }
                Some(value) => configured.set(name, value),
                None if !prop["default"].is_null() => configured.set(name, &prop["default"]),
                None => {}
            }
        }
        configured
    }

    fn body(&self) -> Object {
        self.common.clone().with("configured_props", &self.configured())
    }

    async fn ask(&self, endpoint: &str, body: Object) -> Result<Value, Failure> {
        let Pipedream { rest, .. } = self.platform;
        let reply =
            rest.read(rest.request(Method::POST, &self.platform.path(&["actions", endpoint]))?.json(&body)).await?;
        match reply["errors"].as_array().filter(|errors| !errors.is_empty()) {
            Some(errors) => {
                Err(Failure::Unavailable(format!("its fields could not be had: {:.1000}", json!(errors).to_string())))
            }
            None => Ok(reply),
        }
    }

    /// One page of a prop's options, and what asks for the next.
    async fn options(&self, prop: &Value, query: &Value, page: &Value) -> Result<(Vec<Value>, Value), Failure> {
        let number = page["page"].as_u64().unwrap_or(0);
        let mut body = self.body().with("prop_name", props::name(prop)).with("page", &number);
        query.as_str().filter(|_| prop["useQuery"] == true).inspect(|query| body.set("query", query));
        page["context"].as_object().inspect(|context| body.set("prev_context", context));
        let reply = self.ask("configure", body).await?;
        let options = ["options", "stringOptions"].iter().filter_map(|field| reply[field].as_array()).flatten();
        let options = options.map(props::option).map(|(label, value)| json!({"label": label, "value": value}));
        Ok((options.collect(), json!({"page": number.saturating_add(1), "context": reply["context"]})))
    }

    pub async fn choices(&self, asked: &Value) -> Result<ToolResult, Failure> {
        let Some(prop) = self
            .props
            .iter()
            .find(|prop| prop["name"] == asked["field"] && prop["remoteOptions"] == true && props::is_input(prop))
        else {
            return Ok(ToolResult::error(&format!(
                "That field has no choices to list. The action's fields are {}",
                props::schema(&self.props)
            )));
        };
        let (choices, next) = self.options(prop, &asked["query"], &asked["next"]).await?;
        Ok(ToolResult::text(&json!({"next": (!choices.is_empty()).then_some(next), "choices": choices}).to_string()))
    }

    /// The body of a run, or what is wrong now that all the props are known.
    pub async fn finish(self) -> Result<Object, String> {
        let mut schema = props::schema(&self.props);
        schema["additionalProperties"] = false.into();
        let problems = Validator::new(schema.clone()).problems(&json!(self.given));
        if !problems.is_empty() {
            return Err(format!(
                "Nothing was run:\n- {}\nWith these values, its inputSchema is {schema}",
                problems.join("\n- ")
            ));
        }
        let mut configured = self.configured();
        for prop in self.props.iter().filter(|prop| prop["withLabel"] == true && props::is_input(prop)) {
            let Some(value) = self.given.get::<Value>(props::name(prop)) else { continue };
            // Some actions use the label, such as a sheet's name. Where it cannot be found, the value stands in.
            let options = match prop["options"].as_array() {
                Some(options) => options.clone(),
                None => self.options(prop, &Value::Null, &Value::Null).await.unwrap_or_default().0,
            };
            let pair = |value: &Value| {
                let label = options
                    .iter()
                    .map(props::option)
                    .find(|(_, known)| *known == value)
                    .map_or(value, |(label, _)| label);
                json!({"label": label, "value": value})
            };
            let pairs = value.as_array().map_or_else(|| pair(&value), |values| values.iter().map(pair).collect());
            configured.set(props::name(prop), &json!({"__lv": pairs}));
        }
        Ok(self.common.with("configured_props", &configured))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use toolcrib_config::{Platform, PlatformLogin};

    use super::*;
    use crate::platforms::rest::Rest;

    #[tokio::test]
    async fn props_that_bring_more_props_without_end_are_given_up_on() {
        let props = || json!([{"name": toolcrib_mcp::random_token(), "reloadProps": true, "default": 1}]);
        let reply = move |_: &_| json!({"access_token": "t", "dynamicProps": {"configurableProps": props()}});
        let [client_id, client_secret, project_id, environment] = ["x"; 4].map(String::from);
        let settings = Platform {
            login: PlatformLogin::Pipedream { client_id, client_secret, project_id, environment },
            base_url: crate::stand_in::serve(reply).await,
            apps: None,
            user: "operator".into(),
            refresh: Duration::MAX,
            call_timeout: Duration::MAX,
            secrets: Default::default(),
        };
        let platform = Pipedream { rest: Rest::new(settings), project: "x".into() };
        let form = Form::fill(&platform, &json!({"configurable_props": props()}), Object::new(), "ada", None).await;
        assert!(form.err().unwrap().to_string().contains("without settling"));
    }
}
