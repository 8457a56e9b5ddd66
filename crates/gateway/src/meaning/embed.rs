//! Vectors for the sources that have none: from the cache where it has them, else from the encoder.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use toolcrib_search::{Encoder, EncoderError, Record, VectorCache};

use super::Meaning;
use super::job::{Job, Subjects, wanted};
use super::replicas::Replicas;
use crate::Purpose;
use crate::upkeep::{Lists, Upkeep, off_thread};

/// Tools embedded between writes to the cache, which is all that a killed process loses.
const BATCH: usize = 256;
/// A job larger than this is left to one process at a time, whose work the others then find in the cache.
const SHARED_JOB: usize = 1_000;
/// How often a process that waits for another's job looks at how far that has got.
const POLL: Duration = Duration::from_secs(2);
/// Calls of an embeddings endpoint at one time, and the subjects in each.
const SERVICE_CALLS: usize = 4;
const SUBJECTS_IN_CALL: usize = 16;
/// Those that an encoder in this process is given at once.
const SUBJECTS_IN_PASS: usize = 2;

/// Returns once every source has its vectors, or that has failed.
pub(super) async fn give_vectors(upkeep: &Upkeep, encoder: &Arc<Encoder>, replicas: &mut Option<Replicas>) {
    let cache = Arc::new(VectorCache::new(&upkeep.options.folders.cache.join("vectors"), encoder));
    let (mut turn, mut is_queuing) = (None, false);
    loop {
        let jobs: Vec<_> = {
            let draft = upkeep.draft.lock().await;
            let jobs: Vec<_> = draft.sources.iter().flat_map(|source| Job::all_for(source, encoder)).collect();
            if jobs.is_empty() {
                upkeep.meaning.send_replace(Meaning::Ready);
                return;
            }
            jobs
        };
        let mut open = publish_finished(upkeep, fill(jobs, &cache).await).await;
        if let Some(replicas) = replicas.as_mut().filter(|_| !open.is_empty()) {
            open = publish_finished(upkeep, replicas.fill(open, &cache).await).await;
        }

        let total = open.iter().map(Job::missing).sum();
        if total == 0 {
            continue;
        }
        upkeep.meaning.send_replace(Meaning::Embedding { done: 0, total });
        let lock = File::create(cache.path().with_extension("lock")).ok().filter(|_| total > SHARED_JOB);
        if lock.as_ref().is_some_and(|lock| matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock))) {
            tokio::time::sleep(POLL).await;
            continue;
        }
        // The end of another replica's long job is still its own.
        is_queuing = turn.is_none() && (is_queuing || total > SHARED_JOB);
        if let Some(replicas) = replicas.as_ref().filter(|_| is_queuing) {
            // Whether or not the turn has come, another replica may have done the work meanwhile.
            turn = tokio::time::timeout(POLL, replicas.take_turn()).await.ok();
            continue;
        }
        // Tools before examples, and small sources first, so that a large one does not keep them waiting.
        open.sort_by_cached_key(|job| (matches!(job.subjects, Subjects::Examples(_)), job.missing()));
        let outcome = embed(upkeep, encoder, &cache, replicas.as_ref(), open, total).await;
        if let Some(turn) = turn.take().flatten() {
            turn.release().await;
        }
        if let Err(why) = outcome {
            upkeep.meaning.send_replace(Meaning::Unavailable(format!("tools could not be embedded: {why}")));
            return;
        }
    }
}

async fn fill(mut jobs: Vec<Job>, cache: &Arc<VectorCache>) -> Vec<Job> {
    let cache = cache.clone();
    off_thread(move || {
        let path = cache.path().display();
        let _ = cache.path().parent().map(std::fs::create_dir_all);
        match cache.fill(&mut wanted(&mut jobs)) {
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
    replicas: Option<&Replicas>,
    jobs: Vec<Job>,
    total: usize,
) -> Result<(), String> {
    let is_background = upkeep.options.purpose != Purpose::Index && total > SHARED_JOB;
    let mut done = 0;
    let (mut can_write, mut can_share) = (true, true);
    for mut job in jobs {
        for batch in job.vectors.missing().collect::<Vec<_>>().chunks(BATCH) {
            if !upkeep.current.borrow().sources.iter().any(|source| job.subjects.are_of(source)) {
                // The source has changed. Its successor starts from the cache.
                return Ok(());
            }
            let (encoder, cache, subjects, positions) =
                (encoder.clone(), cache.clone(), job.subjects.clone(), batch.to_vec());
            let (records, bytes, written) = off_thread(move || {
                let records = embed_batch(&encoder, &subjects, &positions, is_background)?;
                let bytes = records.iter().map(|(_, record)| record.as_bytes()).collect::<Vec<_>>().concat();
                let written = cache.append(&bytes);
                Ok::<_, String>((
                    records,
                    bytes,
                    written.map_err(|error| format!("{} cannot be written ({error})", cache.path().display())),
                ))
            })
            .await?;
            if let Err(why) = written
                && std::mem::take(&mut can_write)
            {
                tracing::warn!("{why}, so tools are embedded at each start; set TOOLCRIB_HOME to a writable folder");
            }
            if let Some(replicas) = replicas.filter(|_| can_share)
                && let Err(error) = replicas.share(&bytes).await
            {
                can_share = false;
                tracing::warn!("{error}. Other replicas will embed these tools for themselves");
            }
            records.iter().for_each(|(position, record)| record.place(&mut job.vectors, *position));
            done += batch.len();
            upkeep.newly_embedded.fetch_add(batch.len(), Ordering::Relaxed);
            upkeep.meaning.send_replace(Meaning::Embedding { done, total });
        }
        publish_finished(upkeep, vec![job]).await;
    }
    Ok(())
}

/// On plain threads: a rayon worker that waits on the encoder's own pool starts other work on top of it, and stalls.
/// A long job in the background gives way to calls and searches.
fn embed_batch(
    encoder: &Encoder,
    subjects: &Subjects,
    positions: &[usize],
    is_background: bool,
) -> Result<Vec<(usize, Record)>, String> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Only Linux can lower the priority of one thread. Elsewhere, half the cores are left free.
    let threads = if is_background && !cfg!(target_os = "linux") { cores.div_ceil(2) } else { cores };
    let (threads, at_once) =
        if encoder.service().is_some() { (SERVICE_CALLS, SUBJECTS_IN_CALL) } else { (threads, SUBJECTS_IN_PASS) };
    let next = AtomicUsize::new(0);
    let work = || {
        #[cfg(target_os = "linux")]
        if is_background {
            let _ = rustix::process::setpriority_process(None, 19);
        }
        let mut records = Vec::new();
        while let Some(taken) = positions.chunks(at_once).nth(next.fetch_add(1, Ordering::Relaxed)) {
            let subjects: Vec<_> = taken.iter().map(|&position| subjects.get(position)).collect();
            records.extend(taken.iter().copied().zip(Record::embed(encoder, &subjects)?));
        }
        Ok::<_, EncoderError>(records)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads.min(positions.len())).map(|_| scope.spawn(work)).collect();
        let outcomes = workers.into_iter().map(|worker| {
            worker.join().map_err(|_| "the encoder crashed".to_owned())?.map_err(|error| error.to_string())
        });
        Ok(outcomes.collect::<Result<Vec<_>, String>>()?.into_iter().flatten().collect())
    })
}

/// Returns the jobs that are not finished.
async fn publish_finished(upkeep: &Upkeep, jobs: Vec<Job>) -> Vec<Job> {
    let (done, open): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.vectors.missing().next().is_none());
    if done.is_empty() {
        return open;
    }
    let finished: Vec<_> =
        off_thread(|| done.into_iter().map(|job| (job.subjects, Arc::new(job.vectors.finish()))).collect()).await;
    let mut draft = upkeep.draft.lock().await;
    for (subjects, vectors) in &finished {
        draft
            .sources
            .iter_mut()
            .filter(|source| subjects.are_of(source))
            .for_each(|source| subjects.give(vectors, source));
    }
    upkeep.publish(&draft, Lists::AtNextRefresh).await;
    open
}
