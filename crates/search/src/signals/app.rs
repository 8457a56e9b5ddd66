//! Which apps is the request about? It may name one, in whole or in part, or be on the topic of its tools.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::meaning::{Quantised, VectorSum};
use crate::{Searcher, words};

// Bonuses, in standard deviations of the mixed score.
/// For an app's whole name, however common a word that is.
const WHOLE_NAME: f32 = 1.0;
/// For a word of its name that no other app's tools use: "webex" for `acme-webex-messaging`.
const OWN_WORD: f32 = 1.6;
/// Other tools that are assumed to use any word. In a small catalog, every word would seem to be some app's own.
const UNSEEN_USERS: usize = 4;
/// The most tools that an app's topic is taken from.
const TOPIC_SAMPLE: usize = 128;

/// The bonus of each app that the request names, by its position in the catalog.
pub(crate) fn mentions(searcher: &Searcher, request: &str) -> HashMap<usize, f32> {
    let names = &searcher.names().1;
    let mut bonuses: HashMap<_, _> = names.mentioned(request).into_iter().map(|app| (app, WHOLE_NAME)).collect();
    for (word, apps) in names.words_in(request) {
        let own: usize = apps.iter().map(|&app| searcher.catalog.apps()[app].tools.len()).sum();
        let users = searcher.frequency(words::term(word)).max(own) + UNSEEN_USERS;
        let earned = OWN_WORD * (own as f32 / users as f32).powi(2);
        for &app in apps {
            let bonus = bonuses.entry(app).or_default();
            *bonus = bonus.max(earned);
        }
    }
    bonuses
}

/// For each app, the direction in which its tools' vectors lie. Each is worked out when it is first needed.
pub(crate) struct Topics(Vec<OnceLock<Option<Quantised>>>);

impl Topics {
    pub fn new(apps: usize) -> Self {
        Self((0..apps).map(|_| OnceLock::new()).collect())
    }

    /// `None` while none of the app's tools is embedded.
    pub fn cosine(&self, searcher: &Searcher, query: &Quantised, app: usize) -> Option<f32> {
        Some(self.0[app].get_or_init(|| topic(searcher, app)).as_ref()?.cosine(query))
    }
}

fn topic(searcher: &Searcher, app: usize) -> Option<Quantised> {
    let tools = &searcher.catalog.apps()[app].tools;
    let vectors = tools.iter().step_by(tools.len().div_ceil(TOPIC_SAMPLE) | 1).filter_map(|&tool| {
        let (set, position) = searcher.catalog.locate(tool);
        Some(searcher.segments[set].vectors.as_ref()?.get(position))
    });
    let mut sum = VectorSum::default();
    vectors.for_each(|vector| sum.add(&vector));
    sum.direction()
}
