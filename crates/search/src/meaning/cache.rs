//! Tool vectors on disk, by the hash of their text, so that only new and changed tools are embedded.
//!
//! One file for each encoder, holding records of a fixed size: checksum (4 bytes), key (8), scale (4), codes. Writers
//! append under a lock. Readers take no lock, and pass over a record that is still being written.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Encoder, EncoderError, Subject, VectorKey, VectorsBuilder};

const HEADER_BYTES: usize = 16;

pub struct VectorCache {
    path: PathBuf,
    record_bytes: usize,
}

/// A subject's vector, ready to be kept.
pub struct Record(Vec<u8>);

impl Record {
    /// One for each subject, in order.
    pub fn embed(encoder: &Encoder, subjects: &[Subject<'_>]) -> Result<Vec<Self>, EncoderError> {
        let records = subjects.iter().zip(encoder.embed_subjects(subjects)?).map(|(subject, vector)| {
            let body = [&subject.key().0.to_le_bytes()[..], &vector.to_bytes()].concat();
            Self([&checksum(&body)[..], &body].concat())
        });
        Ok(records.collect())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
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

/// Where each vector that is lacking belongs: in which builder, and at which position.
#[derive(Default)]
struct Places {
    first: HashMap<VectorKey, (usize, usize)>,
    /// The same tool in two sources is rare, so the first place needs no list.
    twins: HashMap<VectorKey, Vec<(usize, usize)>>,
}

impl Places {
    fn of(wanted: &[(&[VectorKey], &mut VectorsBuilder)]) -> Self {
        let mut places = Self::default();
        for (set, (keys, builder)) in wanted.iter().enumerate() {
            places.first.reserve(keys.len());
            for position in builder.missing() {
                if let Some(twin) = places.first.insert(keys[position], (set, position)) {
                    places.twins.entry(keys[position]).or_default().push(twin);
                }
            }
        }
        places
    }

    fn give(&self, wanted: &mut [(&[VectorKey], &mut VectorsBuilder)], (key, scale, codes): (VectorKey, f32, &[i8])) {
        let twins = self.twins.get(&key).into_iter().flatten();
        self.first.get(&key).into_iter().chain(twins).for_each(|&(set, at)| wanted[set].1.set(at, codes, scale));
    }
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
        let (places, mut damaged) = (Places::of(wanted), 0);
        self.read_each(|record| match decode(record) {
            Some(vector) => places.give(wanted, vector),
            None => damaged += 1,
        })?;
        if damaged > 0 {
            self.drop_damaged()?;
        }
        Ok(damaged)
    }

    /// As [`fill`](Self::fill), from batches of records that were made elsewhere. Then keeps those that the file lacks.
    pub fn adopt(&self, batches: &[Vec<u8>], wanted: &mut [(&[VectorKey], &mut VectorsBuilder)]) -> io::Result<()> {
        let records = || batches.iter().flat_map(|batch| batch.chunks_exact(self.record_bytes));
        let places = Places::of(wanted);
        records().filter_map(decode).for_each(|vector| places.give(wanted, vector));

        let mut kept = HashSet::default();
        self.read_each(|record| kept.extend(decode(record).map(|(key, ..)| key)))?;
        let new = records().filter(|record| decode(record).is_some_and(|(key, ..)| kept.insert(key)));
        self.append(&new.collect::<Vec<_>>().concat())
    }

    /// Takes whole records, end to end.
    pub fn append(&self, records: &[u8]) -> io::Result<()> {
        let mut file = self.lock()?;
        // A writer that was killed may have left part of a record.
        let len = file.metadata()?.len();
        file.set_len(len - len % self.record_bytes as u64)?;
        file.seek(io::SeekFrom::End(0))?;
        file.write_all(records)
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
