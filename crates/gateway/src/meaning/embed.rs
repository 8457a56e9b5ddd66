//! Vectors for the sources that have none: from the cache where it has them, else from the encoder.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use toolcrib_catalog::ToolSet;
use toolcrib_search::{Encoder, EncoderError, Record, VectorCache, VectorsBuilder};

use super::Meaning;
use crate::Purpose;
use crate::source::Indexed;
use crate::upkeep::{Lists, Upkeep, off_thread};

/// Tools embedded between writes to the cache, which is all that a killed process loses.
const BATCH: usize = 256;
/// A job larger than this is left to one process at a time, whose work the others then find in the cache.
const SHARED_JOB: usize = 1_000;

struct Job {
    indexed: Arc<Indexed>,
    vectors: VectorsBuilder,
}

/// Returns once every source has its vectors, or that has failed.
pub(super) async fn give_vectors(upkeep: &Upkeep, encoder: &Arc<Encoder>) {
    let cache = Arc::new(VectorCache::new(&upkeep.options.folders.cache.join("vectors"), encoder));
    loop {
        let jobs: Vec<_> = {
            let draft = upkeep.draft.lock().await;
            let lacking = draft.sources.iter().filter(|source| source.vectors.is_none());
            let new_job = |indexed: &Arc<Indexed>| Job {
                vectors: VectorsBuilder::new(indexed.set.len(), encoder.dimensions()),
                indexed: indexed.clone(),
            };
            let jobs: Vec<_> = lacking.map(|source| new_job(&source.indexed)).collect();
            if jobs.is_empty() {
                upkeep.meaning.send_replace(Meaning::Ready);
                return;
            }
            jobs
        };
        let (done, mut open): (Vec<_>, Vec<_>) =
            fill(jobs, &cache).await.into_iter().partition(|job| job.vectors.missing().next().is_none());
        publish(upkeep, done).await;

        let total = open.iter().map(|job| job.vectors.missing().count()).sum();
        if total == 0 {
            continue;
        }
        upkeep.meaning.send_replace(Meaning::Embedding { done: 0, total });
        let lock = File::create(cache.path().with_extension("lock")).ok().filter(|_| total > SHARED_JOB);
        if lock.as_ref().is_some_and(|lock| matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock))) {
            tokio::time::sleep(Duration::from_secs(2)).await;
            continue;
        }
        // Small sources first, so that a large one does not keep them waiting.
        open.sort_by_cached_key(|job| job.vectors.missing().count());
        if let Err(why) = embed(upkeep, encoder, &cache, open, total).await {
            upkeep.meaning.send_replace(Meaning::Unavailable(format!("tools could not be embedded: {why}")));
            return;
        }
    }
}

async fn fill(mut jobs: Vec<Job>, cache: &Arc<VectorCache>) -> Vec<Job> {
    let cache = cache.clone();
    off_thread(move || {
        let mut wanted: Vec<_> = jobs.iter_mut().map(|job| (&job.indexed.vector_keys[..], &mut job.vectors)).collect();
        let path = cache.path().display();
        let _ = cache.path().parent().map(std::fs::create_dir_all);
        match cache.fill(&mut wanted) {
            Ok(0) => {}
            Ok(_) => tracing::warn!(
                "the cache file {path} is damaged; what was lost is being embedded again, and nothing needs doing"
            ),
            Err(error) => {
                tracing::warn!("the cache file {path} cannot be read ({error}); delete it, or check its permissions")
            }
        }
        jobs
    })
    .await
}

async fn embed(
    upkeep: &Upkeep,
    encoder: &Arc<Encoder>,
    cache: &Arc<VectorCache>,
    jobs: Vec<Job>,
    total: usize,
) -> Result<(), String> {
    let is_background = upkeep.options.purpose != Purpose::Index && total > SHARED_JOB;
    let mut done = 0;
    let mut can_write = true;
    for mut job in jobs {
        for batch in job.vectors.missing().collect::<Vec<_>>().chunks(BATCH) {
            if !upkeep.current.borrow().sources.iter().any(|source| Arc::ptr_eq(&source.indexed, &job.indexed)) {
                // The source has changed. Its successor starts from the cache.
                return Ok(());
            }
            let (encoder, cache, indexed, positions) =
                (encoder.clone(), cache.clone(), job.indexed.clone(), batch.to_vec());
            let (records, written) = off_thread(move || {
                let records = embed_batch(&encoder, &indexed.set, &positions, is_background)?;
                let written = cache.append(records.iter().map(|(_, record)| record));
                Ok::<_, String>((
                    records,
                    written.map_err(|error| format!("{} cannot be written ({error})", cache.path().display())),
                ))
            })
            .await?;
            if let Err(why) = written
                && std::mem::take(&mut can_write)
            {
                tracing::warn!("{why}, so tools are embedded at each start; set TOOLCRIB_HOME to a writable folder");
            }
            records.iter().for_each(|(position, record)| record.place(&mut job.vectors, *position));
            done += batch.len();
            upkeep.newly_embedded.fetch_add(batch.len(), Ordering::Relaxed);
            upkeep.meaning.send_replace(Meaning::Embedding { done, total });
        }
        publish(upkeep, vec![job]).await;
    }
    Ok(())
}

/// On plain threads: a rayon worker that waits on the encoder's own pool starts other work on top of it, and stalls.
/// A long job in the background gives way to calls and searches.
fn embed_batch(
    encoder: &Encoder,
    set: &ToolSet,
    positions: &[usize],
    is_background: bool,
) -> Result<Vec<(usize, Record)>, String> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Only Linux can lower the priority of one thread. Elsewhere, half the cores are left free.
    let threads = if is_background && !cfg!(target_os = "linux") { cores.div_ceil(2) } else { cores };
    let next = AtomicUsize::new(0);
    let work = || {
        #[cfg(target_os = "linux")]
        if is_background {
            let _ = rustix::process::setpriority_process(None, 19);
        }
        let taken = std::iter::from_fn(|| positions.get(next.fetch_add(1, Ordering::Relaxed)));
        taken
            .map(|&position| Ok((position, Record::embed(encoder, set.tool(position))?)))
            .collect::<Result<Vec<_>, EncoderError>>()
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads.min(positions.len())).map(|_| scope.spawn(work)).collect();
        let outcomes = workers.into_iter().map(|worker| {
            worker.join().map_err(|_| "the encoder crashed".to_owned())?.map_err(|error| error.to_string())
        });
        Ok(outcomes.collect::<Result<Vec<_>, String>>()?.into_iter().flatten().collect())
    })
}

async fn publish(upkeep: &Upkeep, jobs: Vec<Job>) {
    if jobs.is_empty() {
        return;
    }
    let finished: Vec<_> =
        off_thread(|| jobs.into_iter().map(|job| (job.indexed, Arc::new(job.vectors.finish()))).collect()).await;
    let mut draft = upkeep.draft.lock().await;
    for source in &mut draft.sources {
        if let Some((_, vectors)) = finished.iter().find(|(indexed, _)| Arc::ptr_eq(indexed, &source.indexed)) {
            source.vectors = Some(vectors.clone());
        }
    }
    upkeep.publish(&draft, Lists::AtNextRefresh).await;
}
