//! Text to words, and words to terms. Identifiers split as prose does.

use std::borrow::Cow;

use foldhash::HashMap;
use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use toolcrib_catalog::words::is_unspaced;
pub(crate) use toolcrib_catalog::words::{spaced, split};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

/// The hash of a stemmed word.
pub(crate) type Term = u32;

pub(crate) fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

/// Turns words into terms, remembering those it has stemmed.
#[derive(Default)]
pub(crate) struct Analyzer {
    known: HashMap<Box<str>, Option<Term>>,
}

impl Analyzer {
    /// The terms of `text` in order, without stop words.
    pub fn terms(&mut self, text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        self.each_term(text, |term| terms.push(term));
        terms
    }

    pub fn each_term(&mut self, text: &str, mut emit: impl FnMut(Term)) {
        let text: Cow<'_, str> = if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() };
        for word in split(&text) {
            if !word.is_ascii() && word.starts_with(is_unspaced) {
                character_pairs(word).for_each(|pair| emit(hash(pair)));
                continue;
            }
            let term = match self.known.get(word) {
                Some(term) => *term,
                None => {
                    let lower = word.to_lowercase();
                    *self.known.entry(word.into()).or_insert((!is_stop_word(&lower)).then(|| term(&lower)))
                }
            };
            if let Some(term) = term {
                emit(term);
            }
        }
    }
}

/// A request's terms, each once.
pub(crate) fn distinct_terms(request: &str) -> impl Iterator<Item = Term> {
    Analyzer::default().terms(request).into_iter().sorted_unstable().dedup()
}

/// Overlapping pairs of characters, which stand in for words where a script does not mark them.
fn character_pairs(run: &str) -> impl Iterator<Item = &str> {
    let starts = || run.char_indices().map(|(at, _)| at);
    starts().zip(starts().skip(2).chain([run.len()])).map(|(start, end)| &run[start..end])
}

/// The term of one lower-case word, be it a stop word or not.
pub(crate) fn term(lower: &str) -> Term {
    if lower.is_ascii() {
        return hash(&Stemmer::create(Algorithm::English).stem(lower));
    }
    if lower.starts_with(|c| ('\u{0400}'..='\u{04FF}').contains(&c)) {
        return hash(&Stemmer::create(Algorithm::Russian).stem(lower));
    }
    // People type "cafe" for "café".
    let plain: String = lower.nfd().filter(|c| !('\u{0300}'..='\u{036F}').contains(c)).collect();
    if plain.is_ascii() { term(&plain) } else { hash(&plain) }
}

fn hash(stem: &str) -> Term {
    xxh3_64(stem.as_bytes()) as Term
}

/// Words that never tell tools apart. "us", "all", "on" and "off" do, so they are not here.
#[rustfmt::skip]
pub(crate) fn is_stop_word(lower: &str) -> bool {
    matches!(
        lower,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been" | "but" | "by" | "can"
            | "could" | "d" | "did" | "do" | "does" | "for" | "from" | "had" | "has" | "have" | "he" | "her" | "his"
            | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "just" | "ll" | "m" | "me" | "my" | "of" | "or"
            | "our" | "please" | "s" | "she" | "should" | "so" | "some" | "t" | "that" | "the" | "their" | "them"
            | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "ve" | "was" | "we" | "were" | "what"
            | "when" | "where" | "which" | "who" | "will" | "with" | "would" | "you" | "your"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_into_their_words() {
        assert_eq!(spaced("getHTTPStatus_v2.userIDs/ÜberSicht"), "get http status v 2 user ids über sicht");
        assert_eq!(spaced("GITHUB_LIST-repos"), "github list repos");
    }

    #[test]
    fn spellings_of_the_same_words_give_the_same_terms() {
        let mut analyzer = Analyzer::default();
        for (a, b) in [("boardId", "the boards_ID"), ("café", "CAFE"), ("ｆｉｌｅ", "files"), ("погода", "погоду")]
        {
            assert_eq!(analyzer.terms(a), analyzer.terms(b));
        }
        assert_ne!(analyzer.terms("41"), analyzer.terms("412"));
    }

    #[test]
    fn a_word_inside_unspaced_text_is_found() {
        let mut analyzer = Analyzer::default();
        assert!(analyzer.terms("指定した都市の天気を取得します").contains(&analyzer.terms("天気")[0]));
    }
}
