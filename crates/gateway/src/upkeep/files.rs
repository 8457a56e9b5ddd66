//! Catalog files as sources, and how a change to any file is noticed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolcrib_sources::catalog_file::{self, apps_file};

use super::catalog_cache;
use crate::source::Kind;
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

pub(super) fn load(path: &Path, cache: &Path) -> Result<Source, OpenError> {
    let mut file = catalog_file::read(path)?;
    let mut warnings = std::mem::take(&mut file.warnings);
    let indexed = catalog_cache::load_or_build(path, &file, cache);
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
