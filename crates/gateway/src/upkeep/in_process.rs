//! Apps that belong to the program around the gateway: its functions, and the tools that it runs itself.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolcrib_catalog::Naming;
use toolcrib_config::Config;
use toolcrib_mcp::{Json, to_json};
use toolcrib_store::Owner;

use super::{Lists, Upkeep, off_thread};
use crate::call::compound::{self, COMPOUND_APP};
use crate::source::{Indexed, Kind, SKILLS_APP, as_lines, descriptions};
use crate::{Error, Gateway, Source};

/// An app whose tools the harness runs itself. toolcrib finds, filters, groups and validates them, and hands back calls.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    #[serde(default)]
    pub description: String,
    /// As MCP defines tools: `name`, `description`, `inputSchema`, and perhaps `annotations`.
    #[schema(value_type = Vec<Object>)]
    pub tools: Vec<Json>,
    /// The names of those that are always listed.
    #[serde(default)]
    pub core: Vec<String>,
}

/// Indexes a kind of source that carries its own definitions.
pub(super) fn source(kind: Kind, config: &Config) -> Source {
    let own = (COMPOUND_APP.to_owned(), "Several tools in one call".to_owned());
    let (app, description, definitions) = match &kind {
        Kind::Compounds => (
            &own.0,
            &own.1,
            as_lines(
                &config
                    .compounds
                    .iter()
                    .map(|(name, compound)| compound::definition(name, compound))
                    .collect::<Vec<_>>(),
            ),
        ),
        Kind::Functions(functions) => (&functions.app, &functions.description, functions.definitions()),
        Kind::Registered(app, registration) => (app, &registration.description, as_lines(&registration.tools)),
        _ => unreachable!("other kinds are read from somewhere"),
    };
    let indexed =
        Indexed::build(definitions, Naming::App(app), &descriptions(config, [(app.clone(), description.clone())]));
    let warnings = indexed
        .set
        .set_aside()
        .iter()
        .map(|bad| format!("tool {} of `{app}` cannot be used: {}", bad.line, bad.reason))
        .collect();
    Source { warnings, ..Source::new(kind, indexed) }
}

impl Upkeep {
    pub(super) async fn in_process_sources(&self, config: &Config) -> Vec<Source> {
        let mut kinds: Vec<_> =
            self.options.functions.iter().map(|functions| Kind::Functions(Arc::new(functions.clone()))).collect();
        if self.options.loads_registered && self.store.exists() {
            let stored = self
                .store
                .registered_apps(&Owner::operator(), &self.config_name)
                .await
                .inspect_err(|error| self.warn(&error.to_string()));
            let registered =
                |(app, json): (String, String)| Some(Kind::Registered(app, serde_json::from_str(&json).ok()?));
            kinds.extend(stored.into_iter().flatten().filter_map(registered));
        }
        let sources: Vec<_> = kinds.into_iter().map(|kind| source(kind, config)).collect();
        sources.iter().flat_map(|source| &source.warnings).for_each(|warning| self.warn(warning));
        sources
    }
}

impl Gateway {
    /// Adds or replaces an app, or with `None` removes it. It is stored, and so outlasts a restart.
    pub async fn register_app(&self, app: &str, registration: Option<Registration>) -> Result<(), Error> {
        let upkeep = &self.upkeep;
        let mut draft = upkeep.draft.lock().await;
        let is_its_own = |source: &Source| matches!(&source.kind, Kind::Registered(name, _) if name == app);
        let has_app = |source: &Source| source.name() == app || source.tools().tools().any(|tool| tool.app() == app);
        if [SKILLS_APP, COMPOUND_APP].contains(&app)
            || draft.sources.iter().any(|source| !is_its_own(source) && has_app(source))
        {
            return Err(Error::Invalid(format!("the name `{app}` is taken by another source; choose another")));
        }

        if !toolcrib_catalog::is_legal_id(app) || app.contains("__") || app.ends_with('_') {
            return Err(Error::Invalid(
                "an app's name is a letter, then up to 47 letters, digits, hyphens or single underscores".into(),
            ));
        }

        let json = registration.as_ref().map(to_json);
        let (name, config) = (app.to_owned(), draft.config.clone());
        let core = registration.as_ref().map(|registration| registration.core.clone()).unwrap_or_default();
        let new = off_thread(move || Some(source(Kind::Registered(name, Arc::new(registration?)), &config))).await;
        if let Some(new) = &new {
            let unknown = core.iter().find(|name| new.tools().tools().all(|tool| tool.name() != *name));
            let problem = new
                .warnings
                .first()
                .cloned()
                .or(unknown.map(|name| format!("`core` names `{name}`, which is not among the tools")));
            problem.map_or(Ok(()), |problem| Err(Error::Invalid(problem)))?;
        }
        upkeep
            .store
            .set_registered_app(&Owner::operator(), &upkeep.config_name, app, json.as_ref().map(|json| json.get()))
            .await?;
        draft.sources.retain(|source| !is_its_own(source));
        draft.sources.extend(new);
        upkeep.publish(&draft, Lists::Now).await;
        upkeep.needs_vectors.notify_one();
        Ok(())
    }
}
