//! Does the request spell out a name that holds numbers?
//!
//! In a generated catalog, `get_us_east_1_account_412_compute_instances` has hundreds of siblings that mean nearly the
//! same to an encoder. Only their exact words, and the order of those, tell them apart.

use foldhash::HashSet;

use crate::words::{self, Term};

/// Shorter names with a number in them are usually versions, such as `search_v2`.
const MIN_WORDS: usize = 4;
/// More than the other signals can differ between look-alikes.
const PER_MATCH: f32 = 4.0;

/// A request's words, stop words included, and its pairs of neighbouring words.
pub(crate) struct Spelling {
    words: HashSet<Term>,
    pairs: HashSet<(Term, Term)>,
}

impl Spelling {
    /// `None` where the request has no number, and so spells out no such name.
    pub fn of(request: &str) -> Option<Self> {
        request.contains(|c: char| c.is_ascii_digit()).then(|| {
            let terms: Vec<_> = words::split(request).map(term).collect();
            Self {
                pairs: terms.windows(2).map(|pair| (pair[0], pair[1])).collect(),
                words: terms.into_iter().collect(),
            }
        })
    }

    /// Above zero where the request has three quarters of the name's words and all of its numbers, at least one of
    /// them beside the same word.
    pub fn bonus(&self, name: &str) -> f32 {
        let parts: Vec<_> = words::split(name).collect();
        let mut numbers = parts.iter().filter(|word| words::is_number(word)).peekable();
        if parts.len() < MIN_WORDS
            || numbers.peek().is_none()
            || !numbers.all(|number| self.words.contains(&term(number)))
        {
            return 0.0;
        }
        let terms: Vec<_> = parts.iter().map(|word| term(word)).collect();
        let missing = terms.iter().filter(|term| !self.words.contains(term)).count();
        let is_pair = |pair: &&[Term]| self.pairs.contains(&(pair[0], pair[1]));
        let has_number_in_place = (terms.windows(2).zip(parts.windows(2)))
            .any(|(pair, words)| is_pair(&pair) && words.iter().any(|word| words::is_number(word)));
        if missing * 4 > terms.len() || !has_number_in_place {
            return 0.0;
        }
        // Pairs tell "east 1, account 2" from "east 2, account 1". A word that the request lacks outweighs them all.
        let pairs = terms.windows(2).filter(is_pair).count();
        let matched = terms.iter().filter(|term| self.words.contains(term)).collect::<HashSet<_>>().len();
        PER_MATCH * (matched + pairs + if missing == 0 { terms.len() } else { 0 }) as f32
    }
}

fn term(word: &str) -> Term {
    words::term(&word.to_lowercase())
}
