//! `toolcrib doctor`

use std::collections::BTreeSet;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use toolcrib_catalog::text::nearest;
use toolcrib_catalog::{App, Effect, ToolIndex, may_be_of_app};
use toolcrib_config::{Oidc, Patterns, SkipReason};
use toolcrib_gateway::{Gateway, Meaning, Permission, Purpose, Snapshot, Status};
use toolcrib_sources::oauth;

use super::output::{count, holdings, say};
use super::sources::{Sources, await_servers, with_gateway};

const READ_VERBS: [&str; 10] =
    ["count", "describe", "fetch", "find", "get", "list", "read", "retrieve", "search", "show"];
/// A name with one of these anywhere, such as `get_or_create_user`, is never proposed as read-only.
const WRITE_WORDS: [&str; 14] = [
    "add", "and", "cancel", "create", "delete", "insert", "or", "remove", "replace", "reset", "revoke", "set",
    "update", "write",
];
const MAX_PROPOSALS: usize = 12;

#[derive(Args)]
pub(super) struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    message: String,
}

fn finding(level: Level, message: String) -> Finding {
    Finding { level, message }
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_gateway(self.sources.options(Purpose::Index)?, async |gateway| {
            await_servers(gateway, std::time::Duration::MAX).await;
            let snapshot = gateway.snapshot();
            let mut findings = check_config(&snapshot);
            findings.extend(check_sources(&snapshot));
            findings.extend(check_patterns(&snapshot));
            findings.extend(check_apps(&snapshot));
            findings.extend(check_access(&snapshot).await);
            findings.push(check_encoder(gateway).await);
            findings.push(match gateway.store().check_key().await {
                Ok(()) => finding(Level::Ok, "the store opens".into()),
                Err(error) => finding(Level::Problem, error.to_string()),
            });

            if self.json {
                say!("{:#}", serde_json::json!(findings))?;
            }
            for Finding { level, message } in findings.iter().filter(|_| !self.json) {
                let label = match level {
                    Level::Ok => "ok",
                    Level::Note => "note",
                    Level::Problem => "PROBLEM",
                };
                say!("{label:8}{}", message.replace('\n', "\n        "))?;
            }
            Ok(super::exit_code(findings.iter().all(|finding| finding.level != Level::Problem)))
        })
        .await
    }
}

fn check_config(snapshot: &Snapshot) -> Vec<Finding> {
    let config = &snapshot.config;
    let files = config.files.iter().map(|file| finding(Level::Ok, format!("{} is valid", file.display())));
    let by_choice = config.skipped.iter().filter(|skipped| !matches!(skipped.reason, SkipReason::Broken(_)));
    let by_choice = by_choice
        .map(|skipped| finding(Level::Note, format!("server `{}` is skipped: {}", skipped.name, skipped.reason)));
    let warnings = config.warnings.iter().map(|warning| finding(Level::Problem, warning.clone()));
    let none = (snapshot.sources.is_empty() && config.warnings.is_empty())
        .then(|| finding(Level::Problem, "there is no source of tools; add a server to the config".into()));
    files.chain(by_choice).chain(warnings).chain(none).collect()
}

async fn check_access(snapshot: &Snapshot) -> Vec<Finding> {
    let names = || snapshot.catalog.apps().iter().map(|app| app.name.as_str());
    let patterns = snapshot.config.plans.values().flat_map(|plan| &plan.apps).flat_map(Patterns::each);
    let unmatched = patterns.filter(|(_, pattern)| !names().any(|name| pattern.matches(name)));
    let mut findings: Vec<_> = unmatched
        .map(|(text, _)| finding(Level::Problem, format!("`{text}` in a plan's `apps` matches no app")))
        .collect();
    if let Some(Oidc { issuer, .. }) = &snapshot.config.http.oidc {
        let metadata = async { oauth::issuer_metadata(&issuer.parse().map_err(|_| "it is no URL")?).await };
        findings.push(match metadata.await {
            Ok(metadata) if metadata["issuer"] == *issuer => finding(Level::Ok, format!("the issuer {issuer} answers")),
            Ok(metadata) => {
                finding(Level::Problem, format!("`http.oidc.issuer` must be exactly {}", metadata["issuer"]))
            }
            Err(why) => finding(Level::Problem, format!("`http.oidc.issuer` cannot be used: {why}")),
        });
    }
    findings
}

fn check_sources(snapshot: &Snapshot) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (set, source) in snapshot.sources.iter().enumerate() {
        let name = source.name();
        let allowed: Vec<_> = snapshot
            .catalog
            .range_of_set(set)
            .filter(|&tool| snapshot.rule(tool).permission != Permission::Denied)
            .collect();
        let hidden = Some(source.tools().len() - allowed.len())
            .filter(|hidden| *hidden > 0)
            .map(|hidden| format!(", and {hidden} hidden"));
        let revision = source.listing().map(|listing| format!(" (MCP {})", listing.revision));
        findings.push(match &source.status {
            Status::Failed(why) => finding(Level::Problem, format!("`{name}` is unavailable: {why}")),
            _ if source.has_placeholders() && allowed.is_empty() => {
                finding(Level::Problem, format!("`{name}` offers no app; check its `apps`"))
            }
            _ => finding(
                Level::Ok,
                format!(
                    "`{name}` has {}{}{}",
                    count(allowed.len(), holdings(source)),
                    hidden.unwrap_or_default(),
                    revision.unwrap_or_default()
                ),
            ),
        });
        findings.extend(source.warnings.iter().map(|warning| finding(Level::Problem, warning.clone())));

        let is_unhinted =
            |&tool: &ToolIndex| snapshot.rule(tool).effect == Effect::Unhinted && !source.has_placeholders();
        let unhinted: Vec<_> = allowed.iter().copied().filter(is_unhinted).collect();
        if !unhinted.is_empty() {
            let mut message =
                format!("`{name}` has {} with no read-only hint, which count as writes", count(unhinted.len(), "tool"));
            let proposals = propose_read_only(snapshot, &unhinted);
            if !proposals.is_empty() {
                message += &format!(
                    ". These look like reads; if they are, add under [policy]:\nread_only = {}",
                    serde_json::json!(proposals)
                );
            }
            findings.push(finding(Level::Note, message));
        }
    }
    let shadowed =
        snapshot.catalog.shadowed().iter().filter(|&&tool| !snapshot.source_of(tool).has_placeholders()).take(10).map(
            |&tool| {
                let (id, source) = (snapshot.catalog.tool(tool).id(), snapshot.source_of(tool).name());
                finding(
                    Level::Problem,
                    format!("`{id}` of `{source}` is hidden by an earlier tool with that id; rename one of the apps"),
                )
            },
        );
    findings.into_iter().chain(shadowed).collect()
}

/// Patterns for the tools that read by their names. One that would also take in another tool gives way to exact ids.
fn propose_read_only(snapshot: &Snapshot, unhinted: &[ToolIndex]) -> Vec<String> {
    let catalog = &snapshot.catalog;
    let pattern_for = |index: ToolIndex| {
        let tool = catalog.tool(index);
        let words: Vec<_> = toolcrib_catalog::words::split(tool.name()).collect();
        let is_among = |list: &[&str], word: &str| list.contains(&word.to_lowercase().as_str());
        let verb = words
            .iter()
            .take(2)
            .find(|word| is_among(&READ_VERBS, word))
            .filter(|_| !words.iter().any(|word| is_among(&WRITE_WORDS, word)))?;
        let end = tool.name().find(verb)? + verb.len();
        Some(format!("{}__{}*", tool.app(), &tool.name()[..end]))
    };
    let mut proposals = BTreeSet::new();
    for (&tool, pattern) in unhinted.iter().filter_map(|tool| Some((tool, pattern_for(*tool)?))) {
        if proposals.len() < MAX_PROPOSALS && !proposals.contains(&pattern) {
            let patterns = Patterns::from(vec![pattern.clone()]);
            let mut taken_in = catalog.apps()[catalog.app_of(tool)]
                .tools
                .iter()
                .filter(|&&other| patterns.matches_tool(catalog.tool(other)));
            let is_safe = taken_in.all(|&other| {
                pattern_for(other).is_some()
                    && matches!(snapshot.rule(other).effect, Effect::Unhinted | Effect::ReadOnly)
            });
            proposals.insert(if is_safe { pattern } else { catalog.tool(tool).id().to_owned() });
        }
    }
    proposals.into_iter().collect()
}

/// A misspelt deny rule protects nothing, and nothing else would show it.
fn check_patterns(snapshot: &Snapshot) -> Vec<Finding> {
    let (config, catalog) = (&snapshot.config, &snapshot.catalog);
    let policy = &config.policy;
    let unmatched = |setting: &str, pattern: &str, names: &mut dyn Iterator<Item = &str>| {
        let hint = nearest(pattern, names).map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
        finding(Level::Problem, format!("`{pattern}` in {setting} matches no tool{hint}"))
    };
    // The tools of an app that no one has connected are not known yet.
    let is_unlisted = |app: &App| app.tools.iter().all(|&tool| snapshot.source_of(tool).has_placeholders());
    let mut findings = Vec::new();
    let lists = [
        ("policy.allow", &policy.allow),
        ("policy.ask", &policy.ask),
        ("policy.deny", &policy.deny),
        ("policy.read_only", &policy.read_only),
        ("tools.core", &config.tools.core),
        ("ask.allow", &config.ask.allow),
    ];
    let of_plans = config.plans.values().map(|plan| ("a plan's `deny`", &plan.deny));
    for (setting, patterns) in
        lists.into_iter().chain(of_plans).chain(config.intents.iter().map(|intent| ("intents", &intent.tools)))
    {
        // A pattern with `://` is for resources, and one that starts with `*` is a precaution.
        let misses = patterns.each().filter(|(text, pattern)| {
            !text.contains("://")
                && !text.starts_with('*')
                && !(0..catalog.len()).any(|tool| snapshot.matches(pattern, tool))
                && !catalog.apps().iter().any(|app| is_unlisted(app) && may_be_of_app(text, &app.name))
        });
        findings.extend(misses.map(|(text, _)| unmatched(setting, text, &mut catalog.tools().map(|tool| tool.id()))));
    }
    for server in &config.servers {
        let Some(source) =
            snapshot.sources.iter().find(|source| source.name() == server.name && source.listing().is_some())
        else {
            continue;
        };
        let names = || source.tools().tools().map(|tool| tool.name());
        let patterns = server.include_tools.iter().chain([&server.exclude_tools]).flat_map(Patterns::each);
        let misses = patterns.filter(|(_, pattern)| !names().any(|name| pattern.matches(name)));
        findings.extend(
            misses.map(|(text, _)| unmatched(&format!("the tool lists of `{}`", server.name), text, &mut names())),
        );
    }
    findings
}

fn check_apps(snapshot: &Snapshot) -> Vec<Finding> {
    let apps = || snapshot.catalog.apps().iter().map(|app| app.name.as_str());
    let unknown = snapshot.config.apps.keys().filter(|name| snapshot.catalog.app_number(name).is_none()).map(|name| {
        format!(
            "[apps.{name}] names no app{}",
            nearest(name, apps()).map(|meant| format!("; the nearest is `{meant}`")).unwrap_or_default()
        )
    });
    let calls = snapshot
        .config
        .compounds
        .iter()
        .flat_map(|(name, compound)| compound.calls.iter().map(move |call| (name, &call.tool)));
    let lost = calls
        .filter(|(_, tool)| snapshot.catalog.resolve(tool).is_none())
        .map(|(name, tool)| format!("[compounds.{name}] is not offered, since no tool is `{tool}`"));
    let idle =
        snapshot.catalog.apps().iter().filter_map(|app| Some((app, snapshot.config.apps.get(&app.name)?))).flat_map(
            |(app, settings)| {
                let is_idle = |(_, pattern): &(&str, Patterns)| {
                    !app.tools.iter().any(|&tool| pattern.matches(snapshot.catalog.tool(tool).name()))
                };
                settings
                    .hide
                    .each()
                    .chain(settings.separate.each())
                    .filter(is_idle)
                    .map(|(text, _)| format!("`{text}` under [apps.{}] matches no tool", app.name))
            },
        );
    unknown
        .chain(lost)
        .chain(idle)
        .chain(snapshot.grouping_problems())
        .map(|message| finding(Level::Problem, message))
        .collect()
}

async fn check_encoder(gateway: &Gateway) -> Finding {
    let progress = super::output::show_progress(gateway);
    gateway.await_meaning(std::time::Duration::from_secs(600)).await;
    drop(progress);
    let meaning = gateway.meaning().borrow().clone();
    match meaning {
        Meaning::Ready => finding(Level::Ok, "the encoder works, and every tool is embedded".into()),
        Meaning::Off => finding(Level::Note, "search by meaning is turned off".into()),
        Meaning::Unavailable(why) => finding(Level::Problem, format!("search is keyword-only: {why}")),
        _ => finding(
            Level::Note,
            "not every tool is embedded yet; `toolcrib index` does that now, and `serve` in the background".into(),
        ),
    }
}
