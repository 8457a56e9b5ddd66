//! Splits identifiers and prose alike into words.

use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    /// A letter of a script that puts no spaces between words.
    Unspaced,
    Other,
}

fn classify(c: char) -> Class {
    match c {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Digit,
        _ if c.is_ascii() => Class::Other,
        // Thai and Lao, Khmer, kana, Han, Hangul (whose particles attach to the word).
        '\u{0E00}'..='\u{0EFF}'
        | '\u{1780}'..='\u{17FF}'
        | '\u{3041}'..='\u{30FF}'
        | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' => Class::Unspaced,
        _ if c.is_uppercase() => Class::Upper,
        _ if c.is_alphanumeric() || is_combining_mark(c) => Class::Lower,
        _ => Class::Other,
    }
}

/// Splits at punctuation, at changes of case (`getHTTPStatus`) and between letters and digits.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| classify(c) == Class::Other);
        let mut chars = rest.char_indices().map(|(at, c)| (at, classify(c)));
        let (mut previous_at, mut previous) = chars.next()?;
        let mut end = rest.len();
        for (at, class) in chars {
            match (previous, class) {
                // `HTTPStatus` ends before the S, but `IDs` is one word.
                (Class::Upper, Class::Lower) if previous_at > 0 && !is_plural_ending(&rest[at..]) => end = previous_at,
                (Class::Upper, Class::Lower) => {}
                _ if previous != class => end = at,
                _ => {}
            }
            if end < rest.len() {
                break;
            }
            (previous_at, previous) = (at, class);
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

/// Its words in lower case, with one space between them.
pub fn spaced(text: &str) -> String {
    split(text).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// How many of a name's lower-case words spell its app's name in front. Never all of them.
pub(crate) fn count_naming_app(words: &[String], app: &str) -> usize {
    let app = crate::text::squash(app);
    (1..words.len()).find(|&count| words[..count].concat() == app).unwrap_or(0)
}

fn is_plural_ending(text: &str) -> bool {
    text.strip_prefix('s').is_some_and(|after| !after.starts_with(char::is_lowercase))
}

/// Whether a letter is of a script that puts no spaces between words.
pub fn is_unspaced(letter: char) -> bool {
    classify(letter) == Class::Unspaced
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn splitting_keeps_every_letter_and_digit(text in "[a-cA-Cs0-2éÉ天 _.]{0,24}") {
            prop_assert!(split(&text).all(|word| !word.is_empty()));
            prop_assert_eq!(split(&text).collect::<String>(), text.replace([' ', '_', '.'], ""));
        }
    }
}
