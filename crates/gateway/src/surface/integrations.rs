//! The two tools that stand for a long-tail app in a list, however many it has.

use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_catalog::{is_legal_id, short_id};
use toolcrib_config::Tier;
use toolcrib_mcp::Object;

use super::meta_tools::MetaTool;
use crate::View;

const PREFIX: &str = "integration_";
const KINDS: [MetaTool; 2] = [MetaTool::FindTools, MetaTool::CallTool];

fn name(app: &str, kind: MetaTool) -> String {
    let name = |app: &str| format!("{PREFIX}{app}_{}", kind.name());
    if is_legal_id(&format!("{PREFIX}{app}_find_tools")) {
        return name(app);
    }
    // An alias starts with what is legal of the app's name, and ends in a hash of all of it.
    let alias = short_id(app, "?");
    name(&format!("{:.20}_{}", alias.split("__").next().unwrap_or_default(), &alias[alias.len() - 4..]))
}

impl View {
    pub(super) fn long_tail_apps(&self) -> impl Iterator<Item = usize> {
        self.apps().filter(|&app| self.snapshot.tier(app) == Tier::LongTail)
    }

    /// What a generated tool does, and for which app. It works whether or not the list had room for it.
    pub(crate) fn integration_named(&self, given: &str) -> Option<(MetaTool, usize)> {
        let kind = KINDS
            .into_iter()
            .find(|kind| may_be_integration(given) && given.ends_with(kind.name()) && self.resolve(given).is_none())?;
        Some((kind, self.long_tail_apps().find(|&app| name(self.app_name(app), kind) == given)?))
    }
}

pub(crate) fn may_be_integration(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub(super) fn definitions(view: &View, app: usize) -> [Object; 2] {
    let [find, call] = KINDS.map(|kind| name(view.app_name(app), kind));
    let shown = one_line(view.app_name(app), 64);
    let about = one_line(&view.snapshot.catalog.apps()[app].description, 100);
    let queries = json!({"type": "object", "properties": {"queries": {"type": "array", "items": {"type": "string"}}}, "required": ["queries"]});
    let define = |name: &str, description: String, schema, is_read_only: bool| {
        let definition = Object::new().with("name", name).with("description", description.trim_end());
        definition.with("inputSchema", &schema).with("annotations", &json!({"readOnlyHint": is_read_only}))
    };
    [
        define(&find, format!("Find the best 8 tools of {shown}, by verb + object. {about}"), queries, true),
        define(&call, format!("Run a tool of {shown}, as given by {find}."), MetaTool::CallTool.input_schema(), false),
    ]
}
