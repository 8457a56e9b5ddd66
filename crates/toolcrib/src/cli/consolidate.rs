//! `toolcrib consolidate`

use std::collections::HashMap;
use std::fmt;
use std::process::ExitCode;

use clap::Args;
use rayon::iter::Either;
use rayon::prelude::*;
use serde::Serialize;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{Caller, Grouped, Item, View};
use toolcrib_mcp::Object;

use super::output::{count, progress_bar, say};
use super::sources::{Sources, check_apps, with_catalog};
use crate::cost::{Cost, Counter};

/// Some are done at a time, so that printing starts at once.
const APPS_AT_ONCE: usize = 256;
/// Of a group's members, in text. A family may have thousands.
const MEMBERS_SHOWN: usize = 20;

#[derive(Args)]
pub(super) struct Consolidate {
    /// Only this app; may be repeated
    #[arg(long)]
    app: Vec<String>,
    /// Print JSON, with each group's definition
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

impl Consolidate {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_catalog(self.sources, async |gateway| {
            let view = gateway.view(&Caller::operator());
            check_apps(&self.app, view.apps().map(|app| view.app_name(app)))?;
            view.snapshot.grouping_problems().iter().for_each(|problem| tracing::warn!("{problem}"));
            let apps = view
                .apps()
                .filter(|&app| self.app.is_empty() || self.app.iter().any(|name| name == view.app_name(app)));
            let (apps, counter): (Vec<_>, _) = (apps.collect(), Counter::new(None));
            let preview = |&app: &usize| Preview::of(&view, app, &counter);
            if self.json {
                let bar = progress_bar("Grouping apps", apps.len());
                let previews: Vec<_> = apps.par_iter().map(preview).inspect(|_| bar.inc(1)).collect();
                drop(bar);
                return Ok(say!("{:#}", serde_json::json!(previews))?);
            }
            for apps in apps.chunks(APPS_AT_ONCE) {
                let texts: Vec<_> = apps.par_iter().map(|app| preview(app).to_string()).collect();
                say!("{}", texts.join("\n"))?;
            }
            Ok(())
        })
        .await
    }
}

#[derive(Serialize)]
struct Preview<'a> {
    app: &'a str,
    before: Cost,
    after: Cost,
    groups: Vec<ShownGroup<'a>>,
    alone: Vec<&'a str>,
}

#[derive(Serialize)]
struct ShownGroup<'a> {
    name: String,
    selectors: Vec<String>,
    members: Vec<ShownMember<'a>>,
    definition: Object,
}

#[derive(Serialize)]
struct ShownMember<'a> {
    values: Vec<String>,
    name: &'a str,
}

impl<'a> Preview<'a> {
    fn of(view: &'a View, app: usize, counter: &Counter) -> Self {
        let tools: Vec<_> = view.tools_of_app(app).collect();
        let cost_alone = |tool| (tool, counter.definition(&Item::Tool(tool).definition(view)));
        let costs: HashMap<_, _> = tools.into_par_iter().map(cost_alone).collect();
        let items = view.items(app, true);
        let (groups, alone): (Vec<_>, Vec<_>) = items.par_iter().partition_map(|item| match item {
            Item::Group(grouped) => Either::Left(ShownGroup::of(view, grouped, item.definition(view))),
            Item::Tool(tool) => Either::Right(*tool),
        });
        let of_groups = groups.par_iter().map(|group| counter.definition(&group.definition)).sum();
        Self {
            app: view.app_name(app),
            before: costs.values().copied().sum(),
            after: alone.iter().map(|tool| costs[tool]).chain([of_groups]).sum(),
            groups,
            alone: alone.iter().map(|&tool| view.tool(tool).name()).collect(),
        }
    }
}

impl<'a> ShownGroup<'a> {
    fn of(view: &'a View, Grouped { group, .. }: &Grouped, definition: Object) -> Self {
        let members = group.members.iter();
        let members =
            members.map(|member| ShownMember { values: member.values.clone(), name: view.tool(member.tool).name() });
        Self { name: group.name.clone(), selectors: group.selectors.clone(), members: members.collect(), definition }
    }
}

impl fmt::Display for Preview<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] =
            [self.before, self.after].map(|cost| format!("{} ({} tokens)", count(cost.tools, "tool"), cost.tokens));
        writeln!(out, "{}: {before} become {after}", shown(self.app))?;
        for ShownGroup { name, selectors, members, .. } in &self.groups {
            writeln!(out, "  {}({})", shown(name), listed(selectors))?;
            for member in members.iter().take(MEMBERS_SHOWN) {
                writeln!(out, "    {:24} {}", listed(&member.values), shown(member.name))?;
            }
            if members.len() > MEMBERS_SHOWN {
                writeln!(out, "    and {} more", members.len() - MEMBERS_SHOWN)?;
            }
        }
        if !self.alone.is_empty() {
            writeln!(out, "  As they are: {}", listed(&self.alone))?;
        }
        Ok(())
    }
}

fn shown(name: &str) -> String {
    one_line(name, 200)
}

fn listed(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| shown(name.as_ref())).collect::<Vec<_>>().join(", ")
}
