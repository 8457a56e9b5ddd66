//! Prompts and resources: the servers' lists joined, and each request routed to the server that it belongs to.

use std::collections::HashMap;

use toolcrib_catalog::{long_id, short_id};
use toolcrib_mcp::{Json, Object, RpcError, code, to_json};
use toolcrib_sources::Failure;
use toolcrib_sources::mcp::Request;
use toolcrib_sources::oauth::Credential;

use crate::accounts::NoAccount;
use crate::source::ServerSource;
use crate::{Caller, Gateway, View};

/// Starts the URI of a resource whose own URI an earlier server has taken: `toolcrib://<server>/<own URI>`.
const ALIAS: &str = "toolcrib://";

/// What servers offer besides tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OfferKind {
    Prompt,
    Resource,
    Template,
}

pub(crate) struct Offers {
    lists: [Json; 3],
    /// The source and the server's own name, for each name or URI that is listed.
    routes: HashMap<(OfferKind, String), (usize, String)>,
}

impl Offers {
    pub fn of(view: &View) -> Self {
        let mut routes = HashMap::new();
        let lists = [OfferKind::Prompt, OfferKind::Resource, OfferKind::Template].map(|kind| {
            let mut list = Vec::new();
            for (number, source) in view.snapshot.sources.iter().enumerate() {
                let (Some(server), Some(listing)) = (source.server(), source.listing()) else { continue };
                let (items, key) = match kind {
                    OfferKind::Prompt => (&listing.prompts, "name"),
                    OfferKind::Resource => (&listing.resources, "uri"),
                    OfferKind::Template => (&listing.resource_templates, "uriTemplate"),
                };
                let app = &server.settings.name;
                // These were listed with the operator's account, and may be the operator's own.
                let is_private = listing.is_for_account && !server.upstream.is_shared() && kind != OfferKind::Template;
                if is_private && !view.is_operators() {
                    continue;
                }
                for item in items.iter().filter_map(|item| Object::parse(item)) {
                    let Some(own) = item.text(key).filter(|own| view.shows(app, own)) else {
                        continue;
                    };
                    let is_taken = routes.contains_key(&(kind, own.clone()));
                    let shown = match kind {
                        OfferKind::Prompt if server.settings.prefix || is_taken => short_id(app, &own),
                        OfferKind::Resource | OfferKind::Template if is_taken => {
                            format!("{}{own}", alias_prefix(app))
                        }
                        _ => own.clone(),
                    };
                    if kind == OfferKind::Prompt {
                        routes.entry((kind, long_id(app, &own))).or_insert((number, own.clone()));
                    }
                    // Clients reject a whole list over one item without a name.
                    let name = item.text("name").unwrap_or(own.clone());
                    list.push(item.with("name", &name).with(key, &shown));
                    routes.insert((kind, shown), (number, own));
                }
            }
            to_json(&list)
        });
        Self { lists, routes }
    }

    pub fn list(&self, kind: OfferKind) -> &Json {
        &self.lists[kind as usize]
    }
}

fn alias_prefix(server: &str) -> String {
    format!("{ALIAS}{}/", short_id(server, "").replace('_', "-").trim_end_matches('-'))
}

impl View {
    fn route(&self, kind: OfferKind, name: &str) -> Option<(&ServerSource, String)> {
        let (source, own) = self.offers().routes.get(&(kind, name.to_owned()))?;
        Some((self.snapshot.sources[*source].server()?, own.clone()))
    }

    /// The URI under which callers know a server's resource.
    pub(crate) fn shown_uri(&self, server: &str, own: String) -> String {
        match self.route(OfferKind::Resource, &own) {
            Some((first, _)) if first.settings.name != server => format!("{}{own}", alias_prefix(server)),
            _ => own,
        }
    }

    /// The servers that may have a resource, likeliest first, each with its own URI for it.
    fn resource_routes(&self, caller: &Caller, uri: &str) -> Vec<(&ServerSource, String)> {
        if let Some(listed) = self.route(OfferKind::Resource, uri) {
            return vec![listed];
        }
        let mut routes = Vec::new();
        for source in &self.snapshot.sources {
            let (Some(server), Some(listing)) =
                (source.server(), source.listing().filter(|listing| listing.has_resources))
            else {
                continue;
            };
            let aliased = uri.strip_prefix(&alias_prefix(&server.settings.name));
            let templates =
                listing.resource_templates.iter().filter_map(|template| Object::parse(template)?.text("uriTemplate"));
            let stems = templates
                .filter_map(|template| Some(template.split('{').next().filter(|stem| uri.starts_with(stem))?.len()));
            // A URI that nothing lists may be a link from a result, and then its server is running.
            let fit = aliased
                .map(|_| usize::MAX)
                .or(stems.max())
                .or_else(|| server.upstream.is_up_for(&caller.owner).then_some(0));
            let own = aliased.unwrap_or(uri);
            if let Some(fit) = fit.filter(|_| self.shows(&server.settings.name, own)) {
                routes.push((fit, server, own.to_owned()));
            }
        }
        let best = routes.iter().map(|(fit, ..)| *fit).max();
        routes.into_iter().filter(|(fit, ..)| Some(*fit) == best).map(|(_, server, own)| (server, own)).collect()
    }
}

impl Gateway {
    /// A JSON array.
    pub async fn list_offers(&self, caller: &Caller, kind: OfferKind) -> Json {
        self.await_launch().await;
        self.listed_view(caller).offers().list(kind).clone()
    }

    /// Relays the `params` of `prompts/get` to the server that has the prompt.
    pub async fn get_prompt(&self, caller: &Caller, params: Object) -> Result<Object, RpcError> {
        let view = self.launched_view(caller).await;
        let name = params.text("name").unwrap_or_default();
        let (server, own) = view
            .route(OfferKind::Prompt, &name)
            .ok_or_else(|| RpcError::invalid_params(format!("Unknown prompt: {name:.200}")))?;
        self.relay(caller, &view, server, "prompts/get", params.with("name", &own)).await
    }

    /// Relays the `params` of `resources/read`. A URI that nothing lists is tried on the likeliest servers.
    pub async fn read_resource(&self, caller: &Caller, params: Object) -> Result<Object, RpcError> {
        let view = self.launched_view(caller).await;
        let uri = params.text("uri").unwrap_or_default();
        let mut outcome = Err(not_found(&uri));
        for (server, own) in view.resource_routes(caller, &uri) {
            outcome = self.relay(caller, &view, server, "resources/read", params.clone().with("uri", &own)).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Each call with `is_wanted` must be matched by one without.
    pub async fn subscribe(&self, caller: &Caller, uri: &str, is_wanted: bool) -> Result<(), RpcError> {
        let view = self.launched_view(caller).await;
        let (server, own) = view.resource_routes(caller, uri).into_iter().next().ok_or_else(|| not_found(uri))?;
        let credential = self.credential_at(caller, &view, server).await?;
        let subscribing =
            server.upstream.subscribe(&caller.owner, credential.as_ref(), &caller.client, &own, is_wanted);
        subscribing.await.map_err(|failure| rpc_error(server, failure))
    }

    /// Relays the `params` of `completion/complete`. A server that cannot complete gives no values.
    pub async fn complete(&self, caller: &Caller, mut params: Object) -> Result<Object, RpcError> {
        let view = self.launched_view(caller).await;
        let reference = params.take_object("ref");
        let (key, route) = match (reference.text("name"), reference.text("uri")) {
            (_, Some(uri)) => {
                ("uri", view.route(OfferKind::Template, &uri).or_else(|| view.route(OfferKind::Resource, &uri)))
            }
            (name, None) => ("name", view.route(OfferKind::Prompt, &name.unwrap_or_default())),
        };
        match route.ok_or_else(|| RpcError::invalid_params("`ref` names no prompt or resource template"))? {
            (server, own) if server.listing.as_ref().is_some_and(|listing| listing.has_completions) => {
                self.relay(caller, &view, server, "completion/complete", params.with("ref", &reference.with(key, &own)))
                    .await
            }
            _ => Ok(Object::new().with("completion", &serde_json::json!({"values": []}))),
        }
    }

    async fn relay(
        &self,
        caller: &Caller,
        view: &View,
        server: &ServerSource,
        method: &str,
        params: Object,
    ) -> Result<Object, RpcError> {
        let credential = self.credential_at(caller, view, server).await?;
        let (owner, client, credential) = (&caller.owner, &caller.client, credential.as_ref());
        let request = Request { method, params, owner, credential, client, is_read_only: true, tool: None };
        server.upstream.call(&request).await.map_err(|failure| rpc_error(server, failure))
    }

    async fn credential_at(
        &self,
        caller: &Caller,
        view: &View,
        server: &ServerSource,
    ) -> Result<Option<Credential>, RpcError> {
        match self.account_for(caller, &view.snapshot, &server.settings.name).await {
            Ok(account) => Ok(account.map(|account| self.upkeep.credential(&account))),
            Err(NoAccount::Undecided(why)) => Err(RpcError::invalid_params(why)),
            Err(NoAccount::Unconnected(_)) => Err(rpc_error(server, Failure::SignIn)),
        }
    }
}

fn not_found(uri: &str) -> RpcError {
    RpcError::new(code::RESOURCE_NOT_FOUND, "Resource not found").with_data(&serde_json::json!({"uri": uri}))
}

fn rpc_error(server: &ServerSource, failure: Failure) -> RpcError {
    match failure {
        Failure::Rejected(error) => error,
        failure => RpcError::new(code::INTERNAL_ERROR, format!("Server `{}` failed: {failure}", server.settings.name)),
    }
}
