//! Tool ids. An id depends on its own app and name alone, so no change elsewhere in a catalog can move it.

use xxhash_rust::xxh3::xxh3_64;

use crate::limits::ID_CHARS;
use crate::words;

/// How much of an alias the app may take once the whole does not fit.
const APP_CHARS: usize = 16;

/// `<app>__<name>`, as spelt by the source. It always resolves, but a model provider may refuse it as a tool name.
pub fn long_id(app: &str, name: &str) -> String {
    format!("{app}__{name}")
}

/// The long id where every provider and client accepts it, otherwise a readable alias that ends in a hash.
pub fn short_id(app: &str, name: &str) -> String {
    let long = long_id(app, name);
    // Without this, app `a__b` with tool `c` and app `a` with tool `b__c` would share an id.
    let app_ends_clearly = !app.contains("__") && !app.ends_with('_');
    if app_ends_clearly && is_legal(&long) {
        return long;
    }

    let hash = xxh3_64(format!("{app}\0{name}").as_bytes());
    let mut prefix = alias_prefix(app);
    let words = legal_words(name);
    let whole = format!("{prefix}__{words}_{}", base36(hash, 4));
    if whole.len() <= ID_CHARS && app.is_ascii() && name.is_ascii() {
        return whole;
    }

    prefix.truncate(APP_CHARS);
    let mut stem = format!("{}__{}", prefix.trim_end_matches(['_', '-']), abridged(app, name));
    // Once words are lost, many names may share what is left, so the hash is longer.
    let is_whole = stem.len() <= ID_CHARS - 5 && app.is_ascii() && name.is_ascii();
    if !is_whole && stem.len() > ID_CHARS - 8 {
        let last_break = stem[..=ID_CHARS - 8].rfind('_').filter(|&at| at > ID_CHARS / 2);
        stem.truncate(last_break.unwrap_or(ID_CHARS - 8));
    }
    format!("{}_{}", stem.trim_end_matches(['_', '-']), base36(hash, if is_whole { 4 } else { 7 }))
}

/// A name's words in lower case, less its app and what tells no tool from another, and with the usual short forms.
fn abridged(app: &str, name: &str) -> String {
    let words: Vec<_> = words::split(name).filter(|word| word.is_ascii()).map(str::to_ascii_lowercase).collect();
    let text = words[words::count_naming_app(&words, app)..]
        .join(" ")
        .replace("belonging to", "of")
        .replace("authenticated user", "me");
    let short = |word| match word {
        "a" | "an" | "the" | "for" | "of" | "specific" | "specified" | "existing" | "given" | "using" => None,
        "repository" => Some("repo"),
        "repositories" => Some("repos"),
        "organization" | "organisation" => Some("org"),
        "organizations" | "organisations" => Some("orgs"),
        "configuration" => Some("config"),
        "configurations" => Some("configs"),
        "information" => Some("info"),
        "application" => Some("app"),
        "applications" => Some("apps"),
        "environment" => Some("env"),
        "authentication" => Some("auth"),
        "retrieve" => Some("get"),
        word => Some(word),
    };
    let mut kept: Vec<_> = text.split(' ').filter_map(short).collect();
    kept.dedup();
    kept.join("_")
}

/// Whether an id, long or an alias, may be that of a tool of this app. It only narrows a look-up.
pub fn may_be_of_app(id: &str, app: &str) -> bool {
    let head = |id: &str| id.split("__").next().unwrap_or_default().chars().take(APP_CHARS).collect::<String>();
    let is_alias = || {
        head(id).trim_end_matches(['_', '-']) == head(&format!("{}__", alias_prefix(app))).trim_end_matches(['_', '-'])
    };
    if !id.contains("__") {
        // Of a name with no ASCII word, the alias keeps only the app and the hash.
        return id.rsplit_once('_').is_some_and(|(start, hash)| {
            matches!(hash.len(), 4 | 7) && start == head(&alias_prefix(app)).trim_end_matches(['_', '-'])
        });
    }
    id.strip_prefix(app).is_some_and(|rest| rest.starts_with("__")) || is_alias()
}

fn alias_prefix(app: &str) -> String {
    let words = legal_words(app);
    if words.starts_with(|c: char| c.is_ascii_alphabetic()) { words } else { format!("app{words}") }
}

/// Whether every provider and client accepts this as a tool's name.
pub fn is_legal(id: &str) -> bool {
    id.len() <= ID_CHARS
        && id.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn legal_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

fn base36(hash: u64, digits: u32) -> String {
    (0..digits).filter_map(|place| char::from_digit((hash / 36u64.pow(place) % 36) as u32, 36)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_legal_name_is_its_own_id() {
        assert_eq!(short_id("context7", "resolve-library-id"), "context7__resolve-library-id");
    }

    #[test]
    fn an_id_is_traced_to_its_own_app_and_not_to_one_that_starts_alike() {
        for app in ["git", "my.db", "a-rather-long-server-name.example"] {
            assert!(
                ["x", "a b", "天气", &"long_".repeat(20)].iter().all(|name| may_be_of_app(&short_id(app, name), app))
            );
        }
        assert!(!may_be_of_app("github__x", "git"));
    }

    #[test]
    fn names_that_differ_only_in_illegal_characters_get_different_ids() {
        let ids = ["a.b", "a/b", "a b", "a_b"].map(|name| short_id("app", name));
        assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), 4);
        assert_ne!(short_id("a__b", "c"), short_id("a", "b__c"));
    }

    /// Users put ids in policies and prompts, so an alias must be the same in every release.
    #[test]
    fn aliases_are_stable() {
        assert_eq!(short_id("example.com", "list/items"), "example_com__list_items_gv22");
        assert_eq!(
            short_id("shop", "SHOP_LIST_ALL_THE_ORDERS_OF_A_CUSTOMER_BY_DATE_RANGE"),
            "shop__list_all_orders_customer_by_date_7p9jinx"
        );
        let long = "GITHUB_ISSUES_LIST_COMMENTS_FOR_A_REPOSITORY_BELONGING_TO_THE_AUTHENTICATED_USER";
        assert_eq!(short_id("github", long), "github__issues_list_comments_repo_me_v3p2");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_id_is_legal(app in ".{1,40}", name in ".{1,120}") {
            let id = short_id(&app, &name);
            prop_assert!(is_legal(&id));
        }
    }
}
