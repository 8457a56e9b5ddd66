//! What a `tools/call` asks for, once any dispatcher is unwrapped.

use toolcrib_catalog::long_id;
use toolcrib_config::Mode;
use toolcrib_mcp::{Json, Object, RawJson};

use super::Route;
use super::arguments::{self, Arguments};
use super::refusal::{self, Refusal};
use crate::surface::meta_tools::MetaTool;
use crate::{Item, View};

pub(super) struct Request {
    pub name: String,
    /// `None` for a real tool or a group.
    pub meta_tool: Option<MetaTool>,
    /// The app that a generated meta-tool is for.
    pub app: Option<String>,
    pub route: Route,
    pub arguments: Arguments,
}

impl Request {
    pub fn read(view: &View, mut name: String, mut arguments: Option<Json>) -> Result<Self, Refusal> {
        let mut named = meta_tool_named(view, &name);
        let route = match named {
            Some((MetaTool::CallTool, _)) => Route::Dispatcher,
            Some((MetaTool::CallReadTool, _)) => Route::ReadDispatcher,
            _ => Route::OwnName,
        };
        if route != Route::OwnName {
            (name, arguments) = unwrap_dispatch(arguments.as_deref())?;
            if let Some((_, Some(app))) = named {
                name = within_app(view, app, &name);
            }
            // Models do send find_tools through a dispatcher.
            named = meta_tool_named(view, &name).filter(|_| view.resolve(&name).is_none());
        }
        let (meta_tool, app) = named.unzip();
        let arguments = Arguments::read(arguments.as_deref())?;
        Ok(Self { name, meta_tool, app: app.flatten().map(String::from), route, arguments })
    }
}

/// The name of the tool that these `params` are meant for, as the caller gave it.
pub(crate) fn tool_meant(view: &View, params: &Object) -> Option<String> {
    let name = params.text("name")?;
    let request = Request::read(view, name.clone(), params.raw("arguments").map(ToOwned::to_owned));
    Some(request.map_or(name, |request| request.name))
}

/// With its app, if it is a generated one.
fn meta_tool_named<'a>(view: &'a View, name: &str) -> Option<(MetaTool, Option<&'a str>)> {
    if view.snapshot.config.tools.mode == Mode::Direct {
        return None;
    }
    let generated = || view.integration_named(name).map(|(tool, app)| (tool, Some(view.app_name(app))));
    MetaTool::named(name).map(|tool| (tool, None)).or_else(generated)
}

/// The real tool's name and arguments, from a dispatcher's.
fn unwrap_dispatch(given: Option<&RawJson>) -> Result<(String, Option<Json>), Refusal> {
    let mut fields = arguments::object(given)?;
    let (name, arguments) = (fields.text("name"), fields.remove("arguments"));
    let misplaced = fields.iter().map(|(key, _)| key).filter(|key| *key != "name").take(8);
    let mut problems: Vec<_> = misplaced
        .map(|key| format!("`{key:.80}` is not a field; the tool's own arguments go inside `arguments`"))
        .collect();
    problems.extend(name.is_none().then(|| "`name` is required: the tool's id, as a string".to_owned()));
    match name.filter(|_| problems.is_empty()) {
        Some(name) => Ok((name, arguments)),
        None => {
            Err(refusal::invalid_arguments(MetaTool::CallTool.name(), &problems, &MetaTool::CallTool.input_schema()))
        }
    }
}

/// The id that a name means to an app's own dispatcher, which reaches no other app.
fn within_app(view: &View, app: &str, name: &str) -> String {
    let is_of_app = match view.resolve(name.trim()) {
        Some(tool) => view.tool(tool).app() == app,
        None => matches!(view.resolve_item(name.trim()), Some(Item::Group(grouped)) if grouped.app == app),
    };
    if is_of_app { name.into() } else { long_id(app, name.trim()) }
}
