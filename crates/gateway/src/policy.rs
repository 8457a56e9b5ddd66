//! The one decision on each real tool. Search, lists, suggestions and every route of a call all read it.

use std::collections::HashMap;

use rayon::prelude::*;
use toolcrib_catalog::{Catalog, Effect, Tool, ToolIndex};
use toolcrib_config::{Config, Patterns, Policy, Tier, Verdict};

use crate::Source;
use crate::accounts::Home;
use crate::source::Kind;

/// Fewer are not worth handing to another thread.
const TOOLS_IN_JOB: usize = 4_096;

/// What holds for one tool, whoever calls it. A plan can only take more away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub permission: Permission,
    /// The source's hint, as corrected by the operator.
    pub effect: Effect,
    /// Always listed.
    pub is_core: bool,
}

/// From the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Allowed,
    /// A dispatcher hides the real tool from the client's own approval, so toolcrib asks in its place if it can.
    ConfirmedBehindDispatcher,
    Confirmed,
    /// To a caller, the tool does not exist.
    Denied,
}

/// One for each tool, before what the config says of groups. `compounds` has the tools that each compound calls.
pub(crate) fn rules(
    catalog: &Catalog,
    sources: &[Source],
    config: &Config,
    homes: &HashMap<String, Home>,
    compounds: &HashMap<ToolIndex, Vec<Option<ToolIndex>>>,
) -> Vec<Rule> {
    let rule = |index: ToolIndex| {
        let (tool, source) = (catalog.tool(index), &sources[catalog.locate(index).0]);
        let rule = Rule::of(tool, source, config);
        // A platform may list an app whose name belongs to another source.
        let is_displaced = source.platform().is_some_and(|part| {
            homes.get(tool.app()).is_none_or(|home| home.provider != part.platform.settings().name())
        });
        if is_displaced { Rule { permission: Permission::Denied, ..rule } } else { rule }
    };
    let mut rules: Vec<_> = (0..catalog.len()).into_par_iter().with_min_len(TOOLS_IN_JOB).map(rule).collect();
    catalog.shadowed().iter().for_each(|&tool| rules[tool].permission = Permission::Denied);
    for (&compound, calls) in compounds {
        if let Some(effect) = calls.iter().flatten().map(|&call| rules[call].effect).max() {
            rules[compound].effect = effect;
        }
    }
    rules
}

impl Rule {
    fn of(tool: Tool<'_>, source: &Source, config: &Config) -> Self {
        let (server, policy, app) = (source.server(), &config.policy, config.apps.get(tool.app()));
        let settings = server.map(|server| &*server.settings);
        let effect = match tool.effect() {
            // A broad pattern must not turn a known danger into a call that needs no approval.
            Effect::Destructive => Effect::Destructive,
            _ if settings.is_some_and(|server| server.read_only) || policy.read_only.matches_tool(tool) => {
                Effect::ReadOnly
            }
            _ if settings.is_some_and(|server| !server.trust_hints) => Effect::Unhinted,
            hinted => hinted,
        };
        let is_hidden = app.is_some_and(|app| app.hide.matches(tool.name()));
        let is_withheld =
            server.is_some_and(|server| !server.settings.offers(tool.name()) || server.held.contains(tool.name()));
        let by_name = verdict(policy, |patterns| patterns.matches_tool(tool));
        let permission = match by_name.unwrap_or(policy.default) {
            // Its app can be connected unless all of it is denied. What may then be called is decided tool by tool.
            _ if source.has_placeholders() && by_name != Some(Verdict::Deny) => Permission::Allowed,
            _ if is_withheld || is_hidden => Permission::Denied,
            Verdict::Deny => Permission::Denied,
            Verdict::Ask => Permission::Confirmed,
            Verdict::Allow if by_name.is_none() && effect == Effect::Destructive && policy.confirm_destructive => {
                Permission::ConfirmedBehindDispatcher
            }
            Verdict::Allow => Permission::Allowed,
        };
        let is_core = config.tools.core.matches_tool(tool)
            || settings.is_some_and(|server| server.core)
            || app.is_some_and(|app| {
                app.tier == Some(Tier::Core) || app.tools.get(tool.name()).is_some_and(|own| own.core)
            })
            || matches!(&source.kind, Kind::Registered(_, registration) if registration.core.iter().any(|name| name == tool.name()));
        Self { permission, effect, is_core }
    }
}

/// Whether a prompt or a resource is hidden. Patterns see it as `<server>__<name or URI>`.
pub(crate) fn denies(policy: &Policy, server: &str, name: &str) -> bool {
    let id = toolcrib_catalog::long_id(server, name);
    verdict(policy, |patterns| patterns.matches(&id)).unwrap_or(policy.default) == Verdict::Deny
}

fn verdict(policy: &Policy, matches: impl Fn(&Patterns) -> bool) -> Option<Verdict> {
    let lists = [(&policy.deny, Verdict::Deny), (&policy.ask, Verdict::Ask), (&policy.allow, Verdict::Allow)];
    lists.into_iter().find(|(patterns, _)| matches(patterns)).map(|(_, verdict)| verdict)
}
