//! Requests of revision 2026-07-28, each of which stands alone.

use serde_json::{Value, json};
use toolcrib_gateway::{Caller, Gateway, Notice};
use toolcrib_mcp::{Capabilities, Message, Object, RawJson, Revision, RpcError, code, meta};

use super::methods::{self, Subscriptions};
use super::outbound::{Outbound, Sink};
use super::parking::{Parking, Terms};

/// Lists change seldom, and a client that listens is told when they do.
const LIST_TTL_MS: u64 = 60_000;

pub fn is_modern(method: &str, params: &Object) -> bool {
    method == "server/discover"
        || params.get::<Object>("_meta").is_some_and(|fields| fields.raw(meta::PROTOCOL_VERSION).is_some())
}

pub struct Modern {
    gateway: Gateway,
    parking: Parking,
}

impl Modern {
    pub fn new(gateway: Gateway) -> Self {
        Self { gateway, parking: Parking::default() }
    }

    /// `client` tells apart the clients of one caller, where the transport can.
    pub async fn answer(
        &self,
        caller: &Caller,
        client: u64,
        id: &RawJson,
        method: &str,
        mut params: Object,
        stream: &Outbound,
    ) -> Result<Object, RpcError> {
        let fields: Object = params.get("_meta").unwrap_or_default();
        let missing = |key: &str| RpcError::invalid_params(format!("`_meta` must have `{key}`"));
        let version = fields.text(meta::PROTOCOL_VERSION).ok_or_else(|| missing(meta::PROTOCOL_VERSION))?;
        if version != Revision::MODERN.as_str() {
            let data = json!({"supported": [Revision::MODERN.as_str()], "requested": version});
            return Err(RpcError::new(code::UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(&data));
        }
        let declared = fields
            .get(meta::CLIENT_CAPABILITIES)
            .filter(Value::is_object)
            .ok_or_else(|| missing(meta::CLIENT_CAPABILITIES))?;
        let sink = Sink::take_from(&mut params, stream);
        let terms = Terms {
            capabilities: Capabilities::from_declared(&declared),
            log_level: fields.text(meta::LOG_LEVEL),
            client,
            sink,
        };

        let mut result = match method {
            "server/discover" => Object::new()
                .with("supportedVersions", &Revision::ALL.map(Revision::as_str))
                .with("capabilities", &methods::capabilities())
                .with("instructions", &self.gateway.instructions(caller).await),
            "subscriptions/listen" => self.listen(caller, id, &params, stream).await,
            "tools/call" | "prompts/get" | "resources/read" => {
                let (gateway, name) = (self.gateway.clone(), method.to_owned());
                let run = move |caller: Caller, params| async move {
                    methods::answer(&gateway, &caller, Revision::MODERN, &name, params).await
                };
                self.parking.run(caller, method, params, terms, run).await?
            }
            _ => methods::answer(&self.gateway, caller, Revision::MODERN, method, params).await?,
        };

        if result.raw("resultType").is_none() {
            result.set("resultType", "complete");
            if method == "server/discover" || method.ends_with("/list") {
                result = result.with("ttlMs", &LIST_TTL_MS).with("cacheScope", "private");
            } else if method == "resources/read" {
                let ttl = result.get::<u64>("ttlMs").unwrap_or(0);
                result = result.with("ttlMs", &ttl).with("cacheScope", "private");
            }
        }
        let fields = result.take_object("_meta").with(meta::SERVER_INFO, meta::implementation());
        Ok(result.with("_meta", &fields))
    }

    /// Sends the notices that were asked for, until the stream closes.
    async fn listen(&self, caller: &Caller, id: &RawJson, params: &Object, stream: &Outbound) -> Object {
        let wanted: Value = params.get("notifications").unwrap_or_default();
        let mut watcher = self.gateway.watch(caller);
        let mut granted = json!({});
        for key in ["toolsListChanged", "promptsListChanged", "resourcesListChanged"]
            .into_iter()
            .filter(|key| wanted[key] == true)
        {
            granted[key] = true.into();
        }
        let mut subscriptions = Subscriptions::new(self.gateway.clone());
        if let Some(uris) = wanted["resourceSubscriptions"].as_array() {
            let mut held = Vec::new();
            for uri in uris.iter().filter_map(Value::as_str) {
                held.extend(subscriptions.add(caller, uri).await.map(|()| uri));
            }
            granted["resourceSubscriptions"] = held.into();
        }

        let tag = Object::new().with(meta::SUBSCRIPTION_ID, id);
        let send =
            |method, params: Object| stream.send(Message::notification(method, params.with("_meta", &tag)).into());
        let mut is_open =
            send("notifications/subscriptions/acknowledged", Object::new().with("notifications", &granted))
                .await
                .is_ok();
        while is_open {
            for notice in watcher.next().await {
                let is_wanted = match &notice {
                    Notice::ToolsChanged => granted["toolsListChanged"] == true,
                    Notice::PromptsChanged => granted["promptsListChanged"] == true,
                    Notice::ResourcesChanged => granted["resourcesListChanged"] == true,
                    Notice::ResourceUpdated(uri) => subscriptions.has(uri),
                };
                let (method, params) = methods::notification(notice);
                is_open = !is_wanted || send(method, params).await.is_ok();
            }
        }
        Object::new().with("_meta", &tag)
    }
}
