//! Catalog files and skills as sources, and how a change to any file is noticed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::json;
use toolcrib_catalog::{Descriptions, Naming};
use toolcrib_config::Config;
use toolcrib_sources::catalog_file::{self, apps_file};
use toolcrib_sources::skills::{self, Skill};

use super::catalog_cache;
use crate::source::{Indexed, Kind, SKILLS_APP, as_lines, descriptions};
use crate::{OpenError, Source};

/// Bad lines reported one by one. A file of the wrong kind has nothing else.
const LINES_REPORTED: usize = 10;

/// The time and size of files when they were last read. Polling these works on every file system, and across the
/// renames that editors save with.
#[derive(Default)]
pub(super) struct Stamps(HashMap<Vec<PathBuf>, Vec<Option<(SystemTime, u64)>>>);

impl Stamps {
    /// Whether this group of files is new here, or one of them has changed since the last call.
    pub fn renew(&mut self, paths: &[PathBuf]) -> bool {
        let stamp = |path: &PathBuf| {
            path.metadata().ok().and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())))
        };
        let stamps: Vec<_> = paths.iter().map(stamp).collect();
        self.0.insert(paths.into(), stamps.clone()) != Some(stamps)
    }

    pub fn renew_catalog(&mut self, path: &Path) -> bool {
        self.renew(&[path.into(), apps_file(path)])
    }
}

/// The paths whose change may be a change to the skills: each skill's file, and the folders above it.
pub(super) fn watched_for_skills(roots: &[PathBuf], skills: &[Skill]) -> Vec<PathBuf> {
    let parents = skills.iter().filter_map(|skill| skill.file.ancestors().nth(2));
    let paths: std::collections::BTreeSet<_> =
        skills.iter().map(|skill| skill.file.as_path()).chain(parents).chain(roots.iter().map(AsRef::as_ref)).collect();
    paths.into_iter().map(Path::to_owned).collect()
}

/// The skills as they are on disk now, or `old` if they are as it has them.
pub(super) fn load_skills(roots: &[PathBuf], old: Option<Source>) -> Source {
    let (skills, warnings) = skills::load(roots);
    if let Some(same) = old.filter(|old| matches!(&old.kind, Kind::Skills(known) if **known == skills)) {
        return Source { warnings, ..same };
    }
    let as_tool = |skill: &Skill| {
        toolcrib_mcp::to_json(
            &json!({"name": skill.name, "description": skill.description, "annotations": {"readOnlyHint": true}}),
        )
    };
    let indexed = Indexed::build(
        as_lines(&skills.iter().map(as_tool).collect::<Vec<_>>()),
        Naming::App(SKILLS_APP),
        &Descriptions::default(),
    );
    Source { warnings, ..Source::new(Kind::Skills(skills.into()), indexed) }
}

pub(super) fn load(path: &Path, config: &Config, cache: &Path) -> Result<Source, OpenError> {
    let mut file = catalog_file::read(path)?;
    let mut warnings = std::mem::take(&mut file.warnings);
    let indexed =
        catalog_cache::load_or_build(path, &file, &descriptions(config, file.app_descriptions.clone()), cache);
    let set_aside = indexed.set.set_aside();
    if indexed.set.is_empty() {
        let why = set_aside.first().map_or("it is empty".into(), |bad| format!("line {}: {}", bad.line, bad.reason));
        return Err(OpenError::NoTools(path.into(), why));
    }
    let shown = path.display();
    warnings.extend(
        set_aside
            .iter()
            .take(LINES_REPORTED)
            .map(|bad| format!("{shown}, line {} is skipped: {}", bad.line, bad.reason)),
    );
    if set_aside.len() > LINES_REPORTED {
        warnings.push(format!("{shown}: {} more lines are skipped", set_aside.len() - LINES_REPORTED));
    }
    Ok(Source { warnings, ..Source::new(Kind::File(path.into()), indexed) })
}
