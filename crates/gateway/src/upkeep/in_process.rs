//! Apps that belong to the program around the gateway: its functions, and the tools that it runs itself.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcrib_catalog::Naming;
use toolcrib_config::Config;
use toolcrib_mcp::{Json, to_json};
use toolcrib_store::{Owner, StoreError};

use super::{Lists, Upkeep, off_thread};
use crate::call::compound::{self, COMPOUND_APP};
use crate::source::{Indexed, Kind, SKILLS_APP, as_lines, descriptions};
use crate::{Error, Gateway, Source};

const FOLLOW_EVERY: Duration = Duration::from_secs(2);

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
            kinds
                .extend(self.registered().await.inspect_err(|error| self.warn(&error.to_string())).unwrap_or_default());
        }
        let sources: Vec<_> = kinds.into_iter().map(|kind| source(kind, config)).collect();
        sources.iter().flat_map(|source| &source.warnings).for_each(|warning| self.warn(warning));
        sources
    }

    async fn registered(&self) -> Result<Vec<Kind>, StoreError> {
        let stored = self.store.registered_apps(&Owner::operator(), &self.config_name).await?;
        Ok(stored
            .into_iter()
            .filter_map(|(app, json)| Some(Kind::Registered(app, serde_json::from_str(&json).ok()?)))
            .collect())
    }

    /// Takes up what is registered or removed through other replicas.
    pub(super) async fn follow_registered(self: Arc<Self>) {
        let registrations = |kinds: &mut dyn Iterator<Item = &Kind>| {
            let as_text = |kind: &Kind| match kind {
                Kind::Registered(app, registration) => Some((app.clone(), to_json(registration).get().to_owned())),
                _ => None,
            };
            kinds.filter_map(as_text).collect::<BTreeSet<_>>()
        };
        loop {
            tokio::time::sleep(FOLLOW_EVERY).await;
            let before = self.current.borrow().clone();
            let Ok(stored) = self.registered().await else { continue };
            if registrations(&mut stored.iter()) != registrations(&mut before.sources.iter().map(|source| &source.kind))
            {
                // Read again under the lock, or this could undo what this replica has just registered.
                let mut draft = self.draft.lock().await;
                let (Ok(stored), config) = (self.registered().await, draft.config.clone()) else { continue };
                draft.sources.retain(|source| !matches!(source.kind, Kind::Registered(..)));
                draft.sources.extend(
                    off_thread(move || stored.into_iter().map(|kind| source(kind, &config)).collect::<Vec<_>>()).await,
                );
                self.publish(&draft, Lists::Now).await;
                self.needs_vectors.notify_one();
            }
        }
    }
}

impl Gateway {
    /// Adds or replaces an app, or with `None` removes it. It is stored, and so outlasts a restart.
    pub async fn register_app(&self, app: &str, registration: Option<Registration>) -> Result<(), Error> {
        let upkeep = &self.upkeep;
        let mut draft = upkeep.draft.lock().await;
        let is_its_own = |source: &Source| matches!(&source.kind, Kind::Registered(name, _) if name == app);
        let has_app = |source: &Source| {
            source.platform().is_none() && (source.name() == app || source.tools().apps().any(|other| other == app))
        };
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
