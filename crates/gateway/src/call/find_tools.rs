//! The `find_tools` meta-tool.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use toolcrib_mcp::ToolResult;

use super::arguments::{self, Count, Strings};
use super::find_reply;
use super::refusal::Refusal;
use crate::surface::meta_tools::MetaTool;
use crate::upkeep::off_thread;
use crate::{Caller, Gateway, Meaning, Query};

const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;
/// Of queries, and of apps.
const MAX_LIST: usize = 32;
/// How long a search waits for vectors that are nearly there.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FindTools {
    #[serde(default, alias = "query")]
    queries: Strings,
    #[serde(default, alias = "app")]
    apps: Strings,
    limit: Option<Count>,
}

impl Gateway {
    /// With `only_app`, as that app's own generated tool.
    pub(super) async fn find_tools(
        &self,
        caller: &Caller,
        arguments: &Value,
        only_app: Option<String>,
    ) -> Result<ToolResult, Refusal> {
        let FindTools { queries: Strings(mut queries), apps: Strings(apps), limit } =
            arguments::parse(MetaTool::FindTools, arguments)?;
        let apps = only_app.map_or(apps, |app| vec![app]);
        if queries.len().max(apps.len()) > MAX_LIST {
            return Err(Refusal::Explained(format!("Give at most {MAX_LIST} queries and {MAX_LIST} apps at a time.")));
        }
        if queries.is_empty() {
            // Apps alone ask what those apps have.
            queries.clone_from(&apps);
        }
        if queries.is_empty() {
            return Err(Refusal::Explained(
                r#"Give at least one query, as in {"queries": ["list open issues"]}."#.into(),
            ));
        }

        let view = self.launched_view(caller).await;
        let (seen, ids) = (view.clone(), queries.clone());
        let whole = move || {
            Some(find_reply::whole(
                &seen,
                &ids.iter().map(|id| seen.resolve_item(id.trim())).collect::<Option<Vec<_>>>()?,
            ))
        };
        if queries.iter().all(|query| view.resolve(query.trim()).is_some() || !query.trim().contains(' '))
            && let Some(reply) = off_thread(whole).await
        {
            return Ok(ToolResult::text(&reply));
        }
        if !matches!(*self.meaning().borrow(), Meaning::Downloading { .. }) {
            self.await_meaning(PATIENCE).await;
        }
        let limit = limit.map_or(DEFAULT_LIMIT, |limit| limit.0.clamp(1, MAX_LIMIT));
        let query = Query { apps, lessons: self.lessons(caller).await, ..Query::new(queries, limit) };
        let (gateway, caller) = (self.clone(), caller.clone());
        let reply = off_thread(move || {
            let found = gateway.search(&caller, &query);
            let reply = find_reply::ranked(&found, &caller, &query);
            let hits = found.ranking.hits.iter().map(|hit| (hit.tool, hit.query));
            gateway.note_search(&caller, &found, &query.queries, &query.apps, hits);
            reply
        });
        Ok(ToolResult::text(&reply.await))
    }
}
