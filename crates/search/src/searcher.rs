//! The entry to search: one catalog, its indexes, and a request.

use std::sync::{Arc, OnceLock};

use toolcrib_catalog::text::clip;
use toolcrib_catalog::{Catalog, ToolIndex};

use crate::apps::AppNames;
use crate::signals::app::Topics;
use crate::signals::exact::ExactNames;
use crate::{Encoder, Examples, Hit, KeywordIndex, Lessons, Scope, Vectors, Weighing, rank};

/// Longer than any request for a tool. The rest of a pasted document would only cost time.
const QUERY_BYTES: usize = 4_000;
/// More would crowd the query out of what the encoder reads.
const CONTEXT_BYTES: usize = 100;

/// The indexes of one tool set.
#[derive(Clone)]
pub struct Segment {
    pub keywords: Arc<KeywordIndex>,
    pub vectors: Option<Arc<Vectors>>,
    pub examples: Option<Examples>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranker {
    Hybrid,
    Keyword,
    Overlap,
}

pub struct Request<'a> {
    /// Phrasings of one need, or separate needs.
    pub queries: &'a [String],
    /// Loose app names. The search is confined to those that are known, and the first is preferred.
    pub apps: &'a [String],
    /// An app that is searched whichever others are named, by its position in [`Catalog::apps`].
    pub always: Option<usize>,
    /// What this caller's earlier searches led to.
    pub lessons: Option<&'a Lessons>,
    pub limit: usize,
    pub ranker: Ranker,
}

impl<'a> Request<'a> {
    /// Over every app, by keywords alone.
    pub fn by_keywords(queries: &'a [String], limit: usize) -> Self {
        Self { queries, apps: &[], always: None, lessons: None, limit, ranker: Ranker::Keyword }
    }
}

pub struct Ranking {
    /// Best first. There are more than the limit only if that many were named, or were some query's best.
    pub hits: Vec<Hit>,
    /// `Keyword` in place of `Hybrid` while the encoder or the vectors are not there.
    pub ranker: Ranker,
    /// Names in the request that match no app in scope.
    pub unknown_apps: Vec<String>,
    /// Probably no tool in scope does what any of the queries asks. The hits are then only the nearest tools.
    pub nothing_fits: bool,
    pub(crate) keyword_weight: f32,
}

impl Ranking {
    /// How a hit was weighed, for [`Lessons::add`]. `None` for another tool, or if meaning played no part.
    pub fn weighing(&self, tool: ToolIndex) -> Option<Weighing> {
        let Hit { score, parts, .. } = self.hits.iter().find(|hit| hit.tool == tool)?;
        (self.ranker == Ranker::Hybrid)
            .then_some([parts.keywords / self.keyword_weight, score - parts.keywords - parts.learned])
    }
}

/// Immutable, and shared by every caller.
pub struct Searcher {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) segments: Vec<Segment>,
    pub(crate) encoder: Option<Arc<Encoder>>,
    pub(crate) topics: Topics,
    names: Arc<OnceLock<(ExactNames, AppNames)>>,
}

impl Searcher {
    /// `segments` has one entry for each of the catalog's sets, in the same order.
    pub fn new(catalog: Arc<Catalog>, segments: Vec<Segment>, encoder: Option<Arc<Encoder>>) -> Self {
        Self { topics: Topics::new(catalog.apps().len()), catalog, segments, encoder, names: Arc::default() }
    }

    /// A searcher of the same catalog, which keeps what has been worked out from that.
    pub fn with_segments(&self, segments: Vec<Segment>, encoder: Option<Arc<Encoder>>) -> Self {
        Self { names: self.names.clone(), ..Self::new(self.catalog.clone(), segments, encoder) }
    }

    pub fn encoder(&self) -> Option<&Encoder> {
        self.encoder.as_deref()
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub(crate) fn names(&self) -> &(ExactNames, AppNames) {
        self.names.get_or_init(|| (ExactNames::new(&self.catalog), AppNames::new(&self.catalog)))
    }

    pub fn search(&self, request: &Request<'_>, scope: &Scope) -> Ranking {
        let mut unknown_apps = Vec::new();
        let mut groups = Vec::new();
        for name in request.apps {
            match self.resolve_app(name, scope) {
                apps if apps.is_empty() => unknown_apps.push(name.clone()),
                apps => groups.push(apps),
            }
        }
        let searched: Vec<_> = groups.iter().flatten().copied().chain(request.always).collect();
        let narrowed = (!groups.is_empty()).then(|| Scope::new(self.catalog.len(), self.tools_of(&searched, scope)));
        let scope = narrowed.as_ref().unwrap_or(scope);
        let preferred_apps = if groups.len() > 1 { &groups[0][..] } else { &[] };

        // A name that is no app here may still be a product that some tool mentions.
        let context =
            if groups.is_empty() { clip(&unknown_apps.join(" "), CONTEXT_BYTES).into_owned() } else { String::new() };
        let queries: Vec<_> = request
            .queries
            .iter()
            .map(|query| clip(query.trim(), QUERY_BYTES))
            .filter(|query| !query.is_empty())
            .collect();
        let queries: Vec<&str> = queries.iter().map(AsRef::as_ref).collect();
        let job = rank::Job {
            searcher: self,
            scope,
            preferred_apps,
            context: &context,
            lessons: request.lessons,
            limit: request.limit,
        };
        Ranking { unknown_apps, ..job.run(&queries, request.ranker) }
    }

    /// The apps with tools in scope that a loose name means, as positions in [`Catalog::apps`].
    pub fn resolve_app(&self, name: &str, scope: &Scope) -> Vec<usize> {
        let is_visible = |app: usize| self.tools_of(&[app], scope).next().is_some();
        self.names().1.resolve(&self.catalog, &clip(name, 200), is_visible)
    }

    /// The apps whose name stands in a text, as positions in [`Catalog::apps`].
    pub fn mentioned_apps(&self, text: &str) -> Vec<usize> {
        self.names().1.mentioned(&clip(text, QUERY_BYTES))
    }

    pub(crate) fn rarity(&self, term: crate::words::Term) -> f32 {
        crate::keyword::rarity(self.frequency(term), self.catalog.len())
    }

    /// How many tools hold the term.
    pub(crate) fn frequency(&self, term: crate::words::Term) -> usize {
        self.segments.iter().map(|segment| segment.keywords.frequency(term)).sum()
    }

    fn tools_of(&self, apps: &[usize], scope: &Scope) -> impl Iterator<Item = ToolIndex> {
        apps.iter().flat_map(|&app| &self.catalog.apps()[app].tools).copied().filter(|&tool| scope.contains(tool))
    }
}
