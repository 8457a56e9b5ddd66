//! Tool vectors on disk, by the hash of their text, so that only new and changed tools are embedded.
//!
//! One file for each encoder, holding records of a fixed size: checksum (4 bytes), key (8), scale (4), codes. Writers
//! append under a lock. Readers take no lock, and pass over a record that is still being written.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use toolcrib_catalog::Tool;
use xxhash_rust::xxh3::xxh3_64;

use super::{Encoder, EncoderError, VectorKey, VectorsBuilder};

const HEADER_BYTES: usize = 16;

pub struct VectorCache {
    path: PathBuf,
    record_bytes: usize,
}

/// A tool's vector, ready to be kept.
pub struct Record(Vec<u8>);

impl Record {
    pub fn embed(encoder: &Encoder, tool: Tool<'_>) -> Result<Self, EncoderError> {
        let vector = encoder.embed_tool(tool)?;
        let body = [&VectorKey::of(tool).0.to_le_bytes()[..], &vector.to_bytes()].concat();
        Ok(Self([&checksum(&body)[..], &body].concat()))
    }

    pub fn place(&self, vectors: &mut VectorsBuilder, position: usize) {
        if let Some((_, scale, codes)) = decode(&self.0) {
            vectors.set(position, codes, scale);
        }
    }
}

fn checksum(body: &[u8]) -> [u8; 4] {
    (xxh3_64(body) as u32).to_le_bytes()
}

fn decode(record: &[u8]) -> Option<(VectorKey, f32, &[i8])> {
    let (_, body) = record.split_first_chunk().filter(|(sum, body)| **sum == checksum(body))?;
    let (key, rest) = body.split_first_chunk()?;
    let (scale, codes) = rest.split_first_chunk()?;
    Some((VectorKey(u64::from_le_bytes(*key)), f32::from_le_bytes(*scale), bytemuck::cast_slice(codes)))
}

impl VectorCache {
    pub fn new(folder: &Path, encoder: &Encoder) -> Self {
        let path = folder.join(format!("{:016x}.vectors", encoder.fingerprint()));
        Self { path, record_bytes: HEADER_BYTES + encoder.dimensions() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives each builder the stored vectors that it lacks, by the keys beside it. Returns the number of damaged
    /// records, which are dropped from the file.
    pub fn fill(&self, wanted: &mut [(&[VectorKey], &mut VectorsBuilder)]) -> io::Result<usize> {
        let mut places: HashMap<VectorKey, (usize, usize)> = HashMap::default();
        // The same tool in two sources is rare, so the first place needs no list.
        let mut twins: HashMap<VectorKey, Vec<(usize, usize)>> = HashMap::default();
        for (set, (keys, builder)) in wanted.iter().enumerate() {
            places.reserve(keys.len());
            for position in builder.missing() {
                if let Some(twin) = places.insert(keys[position], (set, position)) {
                    twins.entry(keys[position]).or_default().push(twin);
                }
            }
        }
        let mut damaged = 0;
        self.read_each(|record| match decode(record) {
            Some((key, scale, codes)) => {
                let twins = twins.get(&key).into_iter().flatten();
                places.get(&key).into_iter().chain(twins).for_each(|&(set, at)| wanted[set].1.set(at, codes, scale));
            }
            None => damaged += 1,
        })?;
        if damaged > 0 {
            self.drop_damaged()?;
        }
        Ok(damaged)
    }

    pub fn append<'a>(&self, records: impl Iterator<Item = &'a Record>) -> io::Result<()> {
        let mut file = self.lock()?;
        // A writer that was killed may have left part of a record.
        let len = file.metadata()?.len();
        file.set_len(len - len % self.record_bytes as u64)?;
        file.seek(io::SeekFrom::End(0))?;
        file.write_all(&records.flat_map(|record| &record.0).copied().collect::<Vec<_>>())
    }

    fn lock(&self) -> io::Result<File> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).truncate(false).write(true).open(&self.path)?;
        file.lock()?;
        Ok(file)
    }

    fn read_each(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            file => BufReader::with_capacity(1 << 18, file?),
        };
        let mut record = vec![0; self.record_bytes];
        loop {
            match file.read_exact(&mut record) {
                Ok(()) => visit(&record),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    fn drop_damaged(&self) -> io::Result<()> {
        let mut file = self.lock()?;
        let mut sound = Vec::new();
        self.read_each(|record| sound.extend(decode(record).map_or(&[][..], |_| record)))?;
        file.write_all(&sound)?;
        file.set_len(sound.len() as u64)
    }
}
