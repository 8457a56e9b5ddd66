//! A catalog file's index on disk, so that a warm start parses no JSON.
//!
//! There is one cache file for each catalog path. It holds a checksum (16 bytes), the hash of the content that it was
//! built from (16 bytes), then the index.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use toolcrib_catalog::{Descriptions, Naming};
use toolcrib_sources::catalog_file::CatalogFile;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use crate::source::Indexed;

/// A smaller catalog is indexed as fast as its cache would be read.
const WORTH_CACHING_BYTES: usize = 64 << 10;

pub(super) fn load_or_build(path: &Path, file: &CatalogFile, descriptions: &Descriptions, cache: &Path) -> Indexed {
    let build = || Indexed::build(file.text.clone(), Naming::PerLine, descriptions);
    if file.text.len() < WORTH_CACHING_BYTES {
        return build();
    }
    let path = path.canonicalize().unwrap_or(path.into());
    let cached = cache.join("catalogs").join(format!("{:016x}.index", xxh3_64(path.as_os_str().as_encoded_bytes())));
    let (content, stored) = rayon::join(|| content_hash(file, descriptions), || read(&cached));
    if let Some((_, mut indexed)) = stored.filter(|(built_from, _)| *built_from == content)
        && let Some(set) = Arc::get_mut(&mut indexed.set)
    {
        set.attach(file.text.clone());
        return indexed;
    }
    let indexed = build();
    if let Err(error) = write(&cached, content, &indexed) {
        tracing::warn!(
            "{} cannot be written ({error}), so every start is slow; set TOOLCRIB_HOME to a writable folder",
            cached.display()
        );
    }
    indexed
}

fn content_hash(file: &CatalogFile, descriptions: &Descriptions) -> u128 {
    let rest = serde_json::json!([
        env!("CARGO_PKG_VERSION"),
        toolcrib_catalog::TABLE_FORMAT,
        toolcrib_search::INDEX_FORMAT,
        descriptions
    ]);
    xxh3_128_with_seed(&file.text, xxh3_64(rest.to_string().as_bytes()))
}

fn read(path: &Path) -> Option<(u128, Indexed)> {
    let bytes = std::fs::read(path).ok()?;
    let Some((_, body)) = bytes.split_first_chunk().filter(|(sum, body)| u128::from_le_bytes(**sum) == xxh3_128(body))
    else {
        tracing::warn!("the cache file {} is damaged; it is being rebuilt, and nothing needs doing", path.display());
        return None;
    };
    let (content, index) = body.split_first_chunk()?;
    Some((u128::from_le_bytes(*content), postcard::from_bytes(index).ok()?))
}

fn write(path: &Path, content: u128, indexed: &Indexed) -> io::Result<()> {
    let body = postcard::to_extend(indexed, content.to_le_bytes().to_vec()).map_err(io::Error::other)?;
    let mut file = crate::meaning::temporary_beside(path)?;
    file.write_all(&xxh3_128(&body).to_le_bytes())?;
    file.write_all(&body)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
