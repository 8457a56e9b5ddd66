//! Brings the sources into line with the config, touching only those that changed.

use std::sync::Arc;

use toolcrib_config::Config;

use super::{Draft, Lists, Upkeep, files, off_thread};
use crate::source::{Indexed, Kind, descriptions};
use crate::{OpenError, Source, Status};

/// Descriptions are indexed, so a change to them is a change to every source that they may be for.
pub(super) fn describes_alike(a: &Config, b: &Config) -> bool {
    descriptions(a, []) == descriptions(b, [])
}

impl Upkeep {
    pub(super) async fn reload_if_changed(self: &Arc<Self>) {
        let mut draft = self.draft.lock().await;
        let Draft { config, stamps, sources, api_keepers, is_config_settling, .. } = &mut *draft;
        let mut config = config.clone();
        let mut has_changed = false;
        for source in sources {
            if let Kind::Skills(skills) = &source.kind {
                has_changed |= stamps.renew(&files::watched_for_skills(&config.skills, skills));
            }
            if matches!(&source.kind, Kind::File(path) if stamps.renew_catalog(path)) || api_keepers.has_changed(source)
            {
                source.status = Status::Listing;
                has_changed = true;
            }
        }
        // Half a config is a valid one with servers missing, so a file is read only once it is at rest and not empty.
        let was_settling = std::mem::replace(is_config_settling, stamps.renew(&config.files));
        let is_empty = |file: &std::path::PathBuf| file.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if was_settling && !*is_config_settling && !config.files.iter().any(is_empty) {
            let options = self.options.clone();
            match off_thread(move || options.load_config()).await {
                // Clients rewrite their files all the time, mostly for reasons of their own.
                Ok(new) if new == *config => {}
                Ok(new) => {
                    tracing::info!("the config has changed, and is reloaded");
                    if new.http != config.http {
                        tracing::warn!("changes under [http] take effect when toolcrib is restarted");
                    }
                    (config, has_changed) = (Arc::new(new), true);
                }
                Err(error) => tracing::warn!("{error}. The config stays as it was until this is corrected"),
            }
        }
        if has_changed {
            self.apply(&mut draft, config).await.iter().for_each(|failure| self.warn(&failure.to_string()));
        }
    }

    /// Publishes the config with its sources. Returns why any catalog or OpenAPI file could not be loaded.
    pub(super) async fn apply(self: &Arc<Self>, draft: &mut Draft, config: Arc<Config>) -> Vec<OpenError> {
        config
            .warnings
            .iter()
            .filter(|warning| !draft.config.warnings.contains(warning))
            .for_each(|warning| self.warn(warning));
        let before = std::mem::take(&mut draft.sources);
        let is_alike = describes_alike(&draft.config, &config);
        let in_process =
            before.iter().filter(|source| matches!(source.kind, Kind::Functions(_) | Kind::Registered(..)));
        draft.sources.extend(in_process.map(|source| {
            if is_alike { source.clone() } else { super::in_process::source(source.kind.clone(), &config) }
        }));

        for server in before.iter().filter_map(Source::server) {
            if !config.servers.iter().any(|new| new.name == server.settings.name && new.runs_like(&server.settings)) {
                draft.keepers.remove(&server.settings.name);
                server.upstream.drain();
            }
        }
        for settings in &config.servers {
            let old = before
                .iter()
                .find(|source| source.server().is_some_and(|server| server.settings.name == settings.name));
            let source = self.server_source(draft, &config, settings, old).await;
            draft.sources.push(source);
        }

        let mut failures = self.add_apis(draft, &config, &before).await;
        for path in &config.catalogs {
            let old = before.iter().find(|source| matches!(&source.kind, Kind::File(other) if other == path));
            if let Some(unchanged) = old.filter(|old| old.status != Status::Listing && is_alike) {
                draft.sources.push(unchanged.clone());
                continue;
            }
            draft.stamps.renew_catalog(path);
            let (file, settings, cache) = (path.clone(), config.clone(), self.options.folders.cache.clone());
            let source = off_thread(move || files::load(&file, &settings, &cache)).await.unwrap_or_else(|failure| {
                // A file caught half written keeps the tools that it had.
                let kept = old.cloned().unwrap_or_else(|| Source::new(Kind::File(path.clone()), Indexed::default()));
                let source = Source { status: Status::Failed(failure.to_string()), ..kept };
                failures.push(failure);
                source
            });
            source.warnings.iter().for_each(|warning| self.warn(warning));
            draft.sources.push(source);
        }

        if !config.skills.is_empty() {
            let (roots, old) =
                (config.skills.clone(), before.iter().find(|source| matches!(source.kind, Kind::Skills(_))).cloned());
            let known = old.as_ref().map(|old| old.warnings.clone()).unwrap_or_default();
            let source = off_thread(move || files::load_skills(&roots, old)).await;
            source.warnings.iter().filter(|warning| !known.contains(warning)).for_each(|warning| self.warn(warning));
            draft.sources.push(source);
        }

        draft
            .sources
            .extend((!config.compounds.is_empty()).then(|| super::in_process::source(Kind::Compounds, &config)));

        draft.sources.extend(self.platform_sources(&config, if is_alike { &before } else { &[] }));

        draft.config = config;
        self.publish(draft, Lists::Now).await;
        self.needs_vectors.notify_one();
        failures
    }
}
