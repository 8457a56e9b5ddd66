//! `toolcrib lint`

use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use toolcrib_catalog::Tool;
use toolcrib_catalog::schema::Fault;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{Meaning, Purpose};

use super::output::{count, progress_bar, say, warn_keyword_only};
use super::sources::{Sources, await_index, check_apps, with_gateway};

#[derive(Args)]
pub(super) struct Lint {
    /// Only this app; may be repeated
    #[arg(long)]
    app: Vec<String>,
    /// Findings to show of each kind
    #[arg(long, short = 'n', default_value_t = 10)]
    limit: usize,
    /// Print every finding, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    NoSchema,
    NoDescription,
    TooAlike,
    Repaired,
    Respelt,
    Aliased,
}

impl Kind {
    fn heading(self) -> &'static str {
        match self {
            Self::NoSchema => "No schema. Give one as `input_schema` under [apps.APP.tools.NAME]",
            Self::NoDescription => "No description. Give one as `description` under [apps.APP.tools.NAME]",
            Self::TooAlike => "Too alike to tell apart. Describe them, or `hide` one under [apps.APP]",
            Self::Repaired => "Schemas that are shown repaired",
            Self::Respelt => "Parameters that are shown in their app's usual spelling, and sent in their own",
            Self::Aliased => "Names that are shown as an alias",
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    kind: Kind,
    tool: &'a str,
    detail: String,
}

fn findings(tool: Tool<'_>) -> impl Iterator<Item = Finding<'_>> {
    let faults = tool.mended_schema().1.into_iter().map(|fault| match fault {
        Fault::Missing => (Kind::NoSchema, String::new()),
        fault => (Kind::Repaired, fault.describe().into()),
    });
    let respelt = tool.respelt_schema().1.into_iter().map(|(shown, own)| (Kind::Respelt, format!("{shown} for {own}")));
    let undescribed = tool.description().trim().is_empty().then(|| (Kind::NoDescription, String::new()));
    let aliased = (tool.id() != tool.long_id() && tool.id() != tool.name())
        .then(|| (Kind::Aliased, format!("for {}", tool.name())));
    faults.chain(respelt).chain(undescribed).chain(aliased).map(move |(kind, detail)| Finding {
        kind,
        tool: tool.id(),
        detail,
    })
}

impl Lint {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_gateway(self.sources.options(Purpose::Query)?, async |gateway| {
            if let Meaning::Unavailable(why) = await_index(gateway).await {
                warn_keyword_only(&why);
            }
            let snapshot = gateway.snapshot();
            let catalog = &snapshot.catalog;
            check_apps(&self.app, catalog.apps().iter().map(|app| app.name.as_str()))?;
            let apps = catalog.apps().iter().filter(|app| self.app.is_empty() || self.app.contains(&app.name));
            let (apps, mut all, mut checked): (Vec<_>, _, _) = (apps.collect(), Vec::new(), 0);
            for app in progress_bar("Checking apps", apps.len()).wrap_iter(apps.into_iter()) {
                let tools: Vec<_> = app.tools.iter().copied().filter(|&tool| snapshot.is_callable(tool)).collect();
                if tools.is_empty() && !self.app.is_empty() {
                    tracing::warn!("`{}` has no tools to check: it is denied, or no one has connected it", app.name);
                }
                checked += tools.len();
                all.extend(tools.iter().flat_map(|&tool| findings(catalog.tool(tool))));
                let alike = |(a, b)| Finding {
                    kind: Kind::TooAlike,
                    tool: catalog.tool(b).id(),
                    detail: format!("and {}", catalog.tool(a).id()),
                };
                all.extend(snapshot.look_alikes(&tools).into_iter().map(alike));
            }
            all.sort_by_key(|finding| finding.kind);
            if self.json {
                say!("{:#}", serde_json::json!(all))?;
                return Ok(ExitCode::SUCCESS);
            }
            for group in all.chunk_by(|a, b| a.kind == b.kind) {
                say!("{} ({})", group[0].kind.heading(), group.len())?;
                for Finding { tool, detail, .. } in group.iter().take(self.limit) {
                    say!("  {}", one_line(&format!("{tool} {detail}"), 300))?;
                }
                say!("{}", if group.len() > self.limit { "  …\n" } else { "" })?;
            }
            say!("{} in {}.", count(all.len(), "finding"), count(checked, "tool"))?;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
