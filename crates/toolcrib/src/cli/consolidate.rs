//! `toolcrib consolidate`

use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use rayon::prelude::*;
use serde_json::{Value, json};
use toolcrib_catalog::text::{nearest, one_line};
use toolcrib_gateway::{Caller, Item, View};

use super::output::{count, say};
use super::sources::{Sources, with_catalog};
use crate::cost::Cost;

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
            let names = || view.apps().map(|app| view.app_name(app));
            if let Some(unknown) = self.app.iter().find(|name| names().all(|known| known != *name)) {
                bail!(
                    "no app is named `{unknown}`{}",
                    nearest(unknown, names()).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
                );
            }
            view.snapshot.grouping_problems().iter().for_each(|problem| tracing::warn!("{problem}"));
            let apps = view
                .apps()
                .filter(|&app| self.app.is_empty() || self.app.iter().any(|name| name == view.app_name(app)));
            let apps: Vec<_> = apps.collect();
            // Some at a time, so that printing starts at once.
            let mut previews =
                apps.chunks(64).flat_map(|apps| apps.par_iter().map(|&app| preview(&view, app)).collect::<Vec<_>>());
            if self.json {
                say!("{:#}", previews.collect::<Value>())?
            } else {
                previews.try_for_each(|preview| print(&preview))?
            }
            Ok(())
        })
        .await
    }
}

fn preview(view: &View, app: usize) -> Value {
    let (before, after): (Vec<_>, _) = (view.tools_of_app(app).map(Item::Tool).collect(), view.items(app, true));
    let (mut groups, mut alone) = (Vec::new(), Vec::new());
    for item in &after {
        match item {
            Item::Tool(_) => alone.push(item.name(view)),
            Item::Group(grouped) => {
                let members = grouped
                    .group
                    .members
                    .iter()
                    .map(|member| json!({"values": member.values, "name": view.tool(member.tool).name()}));
                let members: Value = members.collect();
                groups.push(json!({"name": item.name(view), "selectors": grouped.group.selectors, "members": members, "definition": item.definition(view)}));
            }
        }
    }
    let [before, after] = [before, after.clone()].map(|items| Cost::of_items(view, &items, None));
    json!({"app": view.app_name(app), "before": before, "after": after, "groups": groups, "alone": alone})
}

fn print(preview: &Value) -> std::io::Result<()> {
    let text = |value: &Value| one_line(value.as_str().unwrap_or_default(), 200);
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let cost = |cost: &Value| {
        format!("{} ({} tokens)", count(cost["tools"].as_u64().unwrap_or_default() as usize, "tool"), cost["tokens"])
    };
    say!("{}: {} become {}", text(&preview["app"]), cost(&preview["before"]), cost(&preview["after"]))?;
    for group in list(&preview["groups"]) {
        let members = list(&group["members"]);
        say!(
            "  {}({})",
            text(&group["name"]),
            list(&group["selectors"]).iter().map(text).collect::<Vec<_>>().join(", ")
        )?;
        for member in members.iter().take(MEMBERS_SHOWN) {
            say!(
                "    {:24} {}",
                list(&member["values"]).iter().map(text).collect::<Vec<_>>().join(", "),
                text(&member["name"])
            )?;
        }
        if members.len() > MEMBERS_SHOWN {
            say!("    and {} more", members.len() - MEMBERS_SHOWN)?;
        }
    }
    match list(&preview["alone"]).iter().map(text).collect::<Vec<_>>().join(", ") {
        alone if alone.is_empty() => say!(""),
        alone => say!("  As they are: {alone}\n"),
    }
}
