//! Search within a caller's view.

use std::sync::Arc;
use std::time::Duration;

use toolcrib_config::RankerChoice;
use toolcrib_search::{Lessons, Ranker, Ranking, Request};

use crate::{Caller, Gateway, Meaning, View};

/// Embedding this many tools takes a second or two, which a better answer is worth. For more, keywords answer at once.
const WORTH_WAITING_FOR: usize = 1_000;

/// What to search for.
#[derive(Clone)]
pub struct Query {
    /// Phrasings of one need, or separate needs.
    pub queries: Vec<String>,
    /// Loose app names, likeliest first.
    pub apps: Vec<String>,
    pub limit: usize,
    /// In place of the config's.
    pub ranker: Option<Ranker>,
    /// From [`Gateway::lessons`].
    pub lessons: Option<Arc<Lessons>>,
}

impl Query {
    /// Over all apps, with no lessons.
    pub fn new(queries: Vec<String>, limit: usize) -> Self {
        Self { queries, apps: Vec::new(), limit, ranker: None, lessons: None }
    }
}

/// The outcome of [`Gateway::search`].
pub struct Found {
    /// What the hits' indexes refer to.
    pub view: View,
    pub ranking: Ranking,
    /// Why meaning played no part, where it should have.
    pub keyword_only: Option<String>,
}

impl Gateway {
    /// Takes a few milliseconds of CPU. It waits only for an embeddings endpoint, so with one, call it off the runtime.
    pub fn search(&self, caller: &Caller, query: &Query) -> Found {
        let view = self.view(caller);
        let ranker = query.ranker.unwrap_or(match view.snapshot.config.search.ranker {
            RankerChoice::Hybrid => Ranker::Hybrid,
            RankerChoice::Keyword => Ranker::Keyword,
            RankerChoice::Overlap => Ranker::Overlap,
        });
        let request = Request {
            queries: &query.queries,
            apps: &query.apps,
            always: view.snapshot.skills_app(),
            lessons: query.lessons.as_deref(),
            limit: query.limit,
            ranker,
        };
        let started = std::time::Instant::now();
        let ranking = view.snapshot.searcher.search(&request, view.scope());
        self.upkeep.observation.search_seconds.observe(started.elapsed().as_secs_f64());
        let failure = || view.snapshot.searcher.encoder()?.service()?.failure();
        let keyword_only =
            (ranking.ranker != ranker && !view.scope().is_empty()).then(|| match &*self.upkeep.meaning.borrow() {
                Meaning::Unavailable(why) => why.clone(),
                Meaning::Downloading { .. } => "the encoder is being downloaded".into(),
                _ => {
                    failure().unwrap_or("the tools are not all embedded yet; `toolcrib index` does that at once".into())
                }
            });
        Found { view, ranking, keyword_only }
    }

    /// Waits for search by meaning if it is nearly there, and for no longer than `patience`.
    pub async fn await_meaning(&self, patience: Duration) {
        let is_not_near = |meaning: &Meaning| match meaning {
            Meaning::Loading | Meaning::Downloading { .. } => false,
            Meaning::Embedding { total, .. } => *total > WORTH_WAITING_FOR,
            Meaning::Off | Meaning::Ready | Meaning::Unavailable(_) => true,
        };
        let settled = async {
            self.upkeep.await_examples().await;
            let _ = self.meaning().wait_for(is_not_near).await;
        };
        let _ = tokio::time::timeout(patience, settled).await;
    }
}
