//! Apps that a caller could use but has not connected, and the `connect_app` meta-tool.

use serde::Deserialize;
use serde_json::Value;
use toolcrib_catalog::text::one_line;
use toolcrib_config::Connect;
use toolcrib_mcp::ToolResult;
use toolcrib_search::Request;

use super::arguments;
use super::refusal::Refusal;
use crate::surface::menu;
use crate::surface::meta_tools::MetaTool;
use crate::{Caller, Gateway, Query, View};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectApp {
    #[serde(alias = "name")]
    app: String,
}

impl Gateway {
    pub(super) async fn connect_app(&self, caller: &Caller, arguments: &Value) -> Result<ToolResult, Refusal> {
        let ConnectApp { app: name } = arguments::parse(MetaTool::ConnectApp, arguments)?;
        let view = self.launched_view(caller).await;
        match (view.connectable_named(&name), view.snapshot.searcher.resolve_app(&name, view.scope()).first()) {
            (Some(app), _) => Ok(ToolResult::text(&view.how_to_connect(caller, app))),
            (None, Some(&app)) => Ok(ToolResult::text(&format!("{} is ready to use.", view.app_name(app)))),
            (None, None) => Err(Refusal::Explained(format!(
                "No app called \"{}\" can be connected. {}",
                one_line(&name, 60),
                menu::connectable(&view, 1_000)
            ))),
        }
    }
}

impl View {
    pub(super) fn connectable_named(&self, name: &str) -> Option<usize> {
        let apps =
            (!self.connectable_apps().is_empty()).then(|| self.snapshot.searcher.resolve_app(name, self.reach()));
        apps?.into_iter().find(|app| self.connectable_apps().contains(app))
    }

    pub(super) fn how_to_connect(&self, caller: &Caller, app: usize) -> String {
        let (name, config) = (self.app_name(app), &self.snapshot.config);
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
    pub(crate) fn notes_on_connecting(&self, caller: &Caller, query: &Query, unknown_apps: &[String]) -> Vec<String> {
        let note = |name: &String| match self.connectable_named(name) {
            Some(app) => self.how_to_connect(caller, app),
            None => format!("No connected app is called \"{}\".", one_line(name, 60)),
        };
        let mut notes: Vec<_> = unknown_apps.iter().map(note).collect();
        if query.apps.is_empty() && !self.connectable_apps().is_empty() {
            // By keywords, which cost a tenth of a second pass of the encoder.
            let request = Request::by_keywords(&query.queries, 1);
            let best = self.snapshot.searcher.search(&request, self.reach()).hits.first().map(|hit| hit.tool);
            let app = best.filter(|&tool| !self.scope().contains(tool)).map(|tool| self.snapshot.catalog.app_of(tool));
            notes.extend(app.map(|app| format!("Another app may fit better: {}", self.how_to_connect(caller, app))));
        }
        notes
    }
}
