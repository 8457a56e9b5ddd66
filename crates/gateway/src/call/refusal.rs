//! Why a call did not give its tool's result, each in words that say what to do next.

use serde_json::Value;
use toolcrib_catalog::schema::{Detail, signature, without_noise};
use toolcrib_catalog::text::{clip, one_line};
use toolcrib_catalog::{Effect, Tool, may_be_of_app};
use toolcrib_mcp::RpcError;
use toolcrib_search::Request;
use toolcrib_sources::Failure;

use crate::{Caller, Status, View};

const SCHEMA_BYTES: usize = 4_000;
const SUGGESTIONS: usize = 3;

pub(super) enum Refusal {
    UnknownTool(String),
    Explained(String),
    /// The call was let through, and its source gave no result.
    Failed(String),
    /// An error from the server, for the client.
    Protocol(RpcError),
}

impl Refusal {
    pub fn into_text(self) -> String {
        match self {
            Self::UnknownTool(text) | Self::Explained(text) | Self::Failed(text) => text,
            Self::Protocol(error) => error.to_string(),
        }
    }
}

pub(super) fn unknown_tool(view: &View, caller: &Caller, name: &str) -> Refusal {
    let catalog = &view.snapshot.catalog;
    let known = catalog.resolve(name).filter(|&tool| view.reach().contains(tool)).map(|tool| catalog.app_of(tool));
    // The tools of an app that takes accounts may not be known yet.
    let by_prefix =
        || catalog.app_number(name.split_once("__").filter(|(app, _)| view.snapshot.homes.contains_key(*app))?.0);
    if let Some(app) = known.or_else(by_prefix).filter(|&app| view.is_connectable(app)) {
        return Refusal::Explained(format!(
            "{} was not run. {}",
            one_line(name, 200),
            view.how_to_connect(caller, app)
        ));
    }
    let name = clip(name, 200);
    if let Some(source) = view.servers_without_tools().find(|source| may_be_of_app(&name, &source.name()))
        && let Status::Failed(why) = &source.status
    {
        return Refusal::Explained(format!("{name} was not run. Server `{}` is unavailable: {why}", source.name()));
    }
    let queries = [name.to_string()];
    let request = Request::by_keywords(&queries, 30);
    let mut near: Vec<_> =
        view.snapshot.searcher.search(&request, view.scope()).hits.iter().map(|hit| hit.tool).collect();
    // A typo may share no word with the name that was meant, but its app is usually right.
    near.extend(
        near.first()
            .map(|&best| view.snapshot.catalog.app_of(best))
            .into_iter()
            .flat_map(|app| view.tools_of_app(app).take(2_000)),
    );
    near.sort_unstable();
    near.dedup();
    let given = name.to_lowercase();
    near.sort_by_cached_key(|&tool| {
        let tool = view.tool(tool);
        [tool.id(), tool.name(), &tool.long_id()]
            .map(|known| strsim::osa_distance(&given, &known.to_lowercase()))
            .into_iter()
            .min()
    });
    let ids: Vec<_> = near.iter().take(SUGGESTIONS).map(|&tool| view.tool(tool).id()).collect();
    let nearest = if ids.is_empty() { String::new() } else { format!(" The nearest ids are {}.", ids.join(", ")) };
    Refusal::UnknownTool(format!(
        "Unknown tool `{}`.{nearest} Search for tools to see their ids.",
        one_line(&name, 200)
    ))
}

pub(super) fn invalid_arguments(id: &str, problems: &[String], schema: &Value) -> Refusal {
    let whole = without_noise(schema).to_string();
    let expected = match whole.len() <= SCHEMA_BYTES {
        true => format!("inputSchema: {whole}"),
        false => format!(
            "{id}{}\nfind_tools with this id as the query gives the whole schema.",
            signature(schema, Detail::CALLABLE[1])
        ),
    };
    Refusal::Explained(format!(
        "Invalid arguments for {id}, so it was not run:\n- {}\n{expected}",
        problems.join("\n- ")
    ))
}

pub(super) fn not_read_only(tool: Tool<'_>, effect: Effect) -> Refusal {
    let why = match effect {
        Effect::Unhinted => "nothing marks it as read-only (the operator can, with `policy.read_only`)",
        _ => "it can change things",
    };
    Refusal::Explained(format!("{} was not run: {why}. Use call_tool.", tool.id()))
}

pub(super) fn cannot_confirm(tool: Tool<'_>) -> Refusal {
    Refusal::Explained(format!(
        "{} was not run: policy requires the user to confirm it, and this client cannot ask (it does not support \
         elicitation, or its session was opened without `confirms`). Use a client that can, or have the operator take the tool out of `policy.ask`.",
        tool.id()
    ))
}

pub(super) fn declined(tool: Tool<'_>) -> Refusal {
    Refusal::Explained(format!("{} was not run: the user did not confirm it.", tool.id()))
}

pub(super) fn not_runnable(tool: Tool<'_>) -> Refusal {
    Refusal::Explained(format!(
        "{} was not run: it comes from a catalog file or a harness, which describes it but runs it elsewhere. To run \
         it here, add its server to the config.",
        tool.id()
    ))
}

pub(super) fn failed(tool: Tool<'_>, server: &str, failure: &Failure, is_read_only: bool) -> Refusal {
    let id = tool.id();
    Refusal::Failed(match failure {
        Failure::Rejected(_) => format!("{id} failed: {failure}"),
        _ if !failure.is_outcome_unknown() => format!("{id} was not run. Server `{server}` is unavailable: {failure}"),
        _ if is_read_only => format!("{id} gave no result; it is safe to try again. Server `{server}`: {failure}"),
        _ => format!(
            "The outcome of {id} is unknown: the call was sent but not answered, so it may or may not have taken \
             effect. Check before trying again. Server `{server}`: {failure}"
        ),
    })
}
