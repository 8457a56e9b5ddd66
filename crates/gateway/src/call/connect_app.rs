//! Apps that a caller could use but has not connected, and the `connect_app` meta-tool.

use serde::Deserialize;
use serde_json::Value;
use toolcrib_catalog::text::one_line;
use toolcrib_config::Connect;
use toolcrib_mcp::ToolResult;
use toolcrib_search::Request;

use super::arguments;
use super::refusal::Refusal;
use crate::accounts::{Connector, Home};
use crate::surface::menu;
use crate::surface::meta_tools::MetaTool;
use crate::{Caller, Connecting, Error, Gateway, Purpose, Query, Snapshot, View};

/// An app that a query names is mentioned if it has one of this many best hits. Many apps are named by common words.
const NAMED_APP_HITS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectApp {
    #[serde(alias = "name")]
    app: String,
    label: Option<String>,
}

impl Gateway {
    pub(super) async fn connect_app(&self, caller: &Caller, arguments: &Value) -> Result<ToolResult, Refusal> {
        let ConnectApp { app: name, label } = arguments::parse(MetaTool::ConnectApp, arguments)?;
        let view = self.launched_view(caller).await;
        let is_available = |&app: &usize| {
            let takes_account =
                view.snapshot.homes.get(view.app_name(app)).is_some_and(|home| home.is_for(&caller.owner));
            takes_account || view.is_connectable(app) || view.tools_of_app(app).next().is_some()
        };
        let mut apps = view.snapshot.searcher.resolve_app(&name, view.reach());
        apps.retain(is_available);
        let Some(app) = apps.iter().copied().min_by_key(|&app| (!view.is_connectable(app), view.app_name(app).len()))
        else {
            let others = menu::connectable(&view, 1_000);
            return Err(Refusal::Explained(format!(
                "No app called \"{}\" can be connected. {others}",
                one_line(&name, 60)
            )));
        };
        let (name, label) = (view.app_name(app), label.as_deref().map(str::trim).filter(|label| !label.is_empty()));
        let text = match view.snapshot.homes.get(name) {
            Some(home) if home.is_for(&caller.owner) && (home.needs_account || label.is_some()) => {
                self.offer_link(home, name, self.connect(caller, name, label)).await.map_err(Refusal::Explained)?
            }
            _ if view.is_connectable(app) => view.how_to_connect(caller, app),
            _ => format!("{name} is ready to use."),
        };
        Ok(ToolResult::text(&text))
    }

    /// What a model is told of an attempt to connect.
    pub(super) async fn offer_link(
        &self,
        home: &Home,
        app: &str,
        connecting: impl Future<Output = Result<Connecting, Error>>,
    ) -> Result<String, String> {
        let is_served_here =
            !matches!(home.connector, Connector::Platform { .. }) && self.snapshot().config.http.public_url.is_none();
        // The link would end with this process.
        if is_served_here && self.upkeep.options.purpose != Purpose::Serve {
            return Err(format!("Run `toolcrib connect {app}`."));
        }
        match Box::pin(connecting).await {
            Ok(Connecting::Link(link)) => {
                Ok(format!("Give the user this link to connect {app}, and go on once they have: {link}"))
            }
            Ok(Connecting::Connected) => {
                Ok(format!("{app} is ready to use. To add another account, give a new label."))
            }
            Err(error) => Err(format!("{app} cannot be connected: {}.", error.for_caller())),
        }
    }
}

impl View {
    pub(super) fn connectable_named(&self, name: &str) -> Option<usize> {
        let apps = self.has_connectable_apps().then(|| self.snapshot.searcher.resolve_app(name, self.reach()));
        apps?.into_iter().find(|&app| self.is_connectable(app))
    }

    pub(super) fn how_to_connect(&self, caller: &Caller, app: usize) -> String {
        let (name, config) = (self.app_name(app), &self.snapshot.config);
        if self.snapshot.homes.get(name).is_some_and(|home| home.needs_account && !home.is_shared) {
            let (shown, arguments) = (one_line(name, 200), serde_json::json!({"app": name}));
            let by_command =
                if self.is_operators() { format!(", or run `toolcrib connect {shown}`") } else { String::new() };
            return format!("{shown} is not connected. Get the user's link with connect_app {arguments}{by_command}");
        }
        let template = match config.apps.get(name).and_then(|settings| settings.connect.as_ref()) {
            Some(Connect::At(link)) => Some(link),
            _ => config.connect_link.as_ref(),
        };
        let escaped =
            |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20");
        let link = template.map(|link| {
            link.replace("{app}", &escaped(name))
                .replace("{user}", &escaped(caller.owner.user_name().unwrap_or_default()))
        });
        let way = link.map_or("in the settings of this product".into(), |link| format!("at {link}"));
        format!("{} is not connected. The user can connect it {way}", one_line(name, 200))
    }

    /// What a search should add: that an app it names is unknown, or that the app it needs is not connected.
    pub fn notes_on_connecting(&self, caller: &Caller, query: &Query, unknown_apps: &[String]) -> Vec<String> {
        let note = |name: &String| match self.connectable_named(name) {
            Some(app) => self.how_to_connect(caller, app),
            None => format!("No connected app is called \"{}\".", one_line(name, 60)),
        };
        let mut notes: Vec<_> = unknown_apps.iter().map(note).collect();
        if query.apps.is_empty() && self.has_connectable_apps() {
            // By keywords, which cost a tenth of a second pass of the encoder.
            let Snapshot { searcher, catalog, .. } = &*self.snapshot;
            let hits = searcher.search(&Request::by_keywords(&query.queries, NAMED_APP_HITS), self.reach()).hits;
            let named: Vec<_> = query.queries.iter().flat_map(|query| searcher.mentioned_apps(query)).collect();
            let mut apps = hits.iter().map(|hit| (hit.tool, catalog.app_of(hit.tool)));
            let best = apps.clone().next();
            let is_beyond = |&(tool, app): &(usize, usize)| !self.scope().contains(tool) && self.is_connectable(app);
            let app = apps.find(|hit| named.contains(&hit.1) && is_beyond(hit)).or(best.filter(is_beyond));
            notes.extend(
                app.map(|(_, app)| format!("Another app may fit better: {}", self.how_to_connect(caller, app))),
            );
        }
        notes
    }
}
