//! A catalog file's index on disk, so that a warm start parses no JSON, and a changed file only its changed lines.
//!
//! There is one cache file for each catalog path. It holds a checksum, the hash of the formats and that of the
//! content that it was built from (16 bytes each), then the index.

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
    if file.text.len() < WORTH_CACHING_BYTES {
        return Indexed::build(file.text.clone(), Naming::PerLine, descriptions);
    }
    let path = path.canonicalize().unwrap_or(path.into());
    let cached = cache.join("catalogs").join(format!("{:016x}.index", xxh3_64(path.as_os_str().as_encoded_bytes())));
    let (content, stored) = rayon::join(|| content_hash(file, descriptions), || read(&cached));
    let (built_from, mut indexed) = stored.unwrap_or_default();
    if built_from == content
        && let Some(set) = Arc::get_mut(&mut indexed.set)
    {
        set.attach(file.text.clone());
        return indexed;
    }
    let indexed = indexed.revise(file.text.clone(), Naming::PerLine, descriptions);
    if let Err(error) = write(&cached, content, &indexed) {
        tracing::warn!(
            "{} cannot be written ({error}), so every start is slow; set TOOLCRIB_HOME to a writable folder",
            cached.display()
        );
    }
    indexed
}

fn formats() -> [u8; 16] {
    let formats = (env!("CARGO_PKG_VERSION"), toolcrib_catalog::TABLE_FORMAT, toolcrib_search::INDEX_FORMAT);
    xxh3_128(format!("{formats:?}").as_bytes()).to_le_bytes()
}

fn content_hash(file: &CatalogFile, descriptions: &Descriptions) -> u128 {
    xxh3_128_with_seed(&file.text, xxh3_64(serde_json::json!(descriptions).to_string().as_bytes()))
}

fn read(path: &Path) -> Option<(u128, Indexed)> {
    let bytes = std::fs::read(path).ok()?;
    let Some((_, body)) = bytes.split_first_chunk().filter(|(sum, body)| u128::from_le_bytes(**sum) == xxh3_128(body))
    else {
        tracing::warn!("the cache file {} is damaged; it is being rebuilt, and nothing needs doing", path.display());
        return None;
    };
    let (content, index) = body.strip_prefix(&formats())?.split_first_chunk()?;
    Some((u128::from_le_bytes(*content), postcard::from_bytes(index).ok()?))
}

fn write(path: &Path, content: u128, indexed: &Indexed) -> io::Result<()> {
    let body = postcard::to_extend(indexed, [formats(), content.to_le_bytes()].concat()).map_err(io::Error::other)?;
    let mut file = crate::meaning::temporary_beside(path)?;
    file.write_all(&xxh3_128(&body).to_le_bytes())?;
    file.write_all(&body)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
