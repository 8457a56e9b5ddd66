//! Reads a tool's entity and action from its HTTP path where it has one, else from its name.

use indexmap::IndexSet;

use crate::text::squash;
use crate::{Tool, words};

/// What a tool does, and to what.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reading {
    /// Singular words, the head noun last: `["issue", "comment"]`.
    pub entity: Vec<String>,
    pub verb: String,
    /// The words of the name that the entity does not account for, verb included.
    pub action: Vec<String>,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

const READ_VERBS: &str =
    "get list fetch retrieve read search find query show describe view lookup count check download";
const OTHER_VERBS: &str = "create add insert post put update edit modify patch set change upsert replace delete remove destroy purge \
    erase clear archive unarchive restore recycle send resend upload import export assign unassign associate disassociate link unlink \
    attach detach merge move copy clone duplicate replicate rename reorder enable disable activate deactivate start stop pause resume \
    cancel close reopen lock unlock publish unpublish subscribe unsubscribe follow unfollow pin unpin star unstar block unblock \
    approve reject decline accept dismiss submit invite revoke reset verify validate generate trigger run rerun execute test ping \
    register unregister schedule unschedule transfer sync refresh redeliver mark join leave reply share initiate save";
/// Say how a tool works, not what on.
const FILLER: &str = "a an the all any one my each new existing specific single multiple given individual partially partial \
    permanently batch bulk paginated info information detail details about or and s api";
/// What follows one of these owns the entity, as in `list_comments_for_an_issue`.
const OWNERS: &str = "for of in from to on";
/// What follows one of these only says how the entity is picked.
const MEANS: &str = "by with using via as";
/// A part of an entity that has no life of its own.
const ATTRIBUTES: &str =
    "name title description desc status state count summary object record closed subscribed pos position";

pub(super) fn is_read_verb(word: &str) -> bool {
    is_in(READ_VERBS, word)
}

pub(super) fn is_verb(word: &str) -> bool {
    is_read_verb(word) || is_in(OTHER_VERBS, word)
}

pub(super) fn is_attribute(word: &str) -> bool {
    is_in(ATTRIBUTES, word)
}

/// The lower-case words of a tool's name, less its app's name in front.
pub(super) fn name_words(tool: Tool<'_>) -> Vec<String> {
    let mut words = lower_words(tool.name());
    words.drain(..words::count_naming_app(&words, tool.app()));
    words
}

/// Digits stay with the letters before them: `v2`, `oauth2`, `s3`.
fn lower_words(text: &str) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for part in text.split(|c: char| !c.is_alphanumeric()) {
        for (place, word) in words::split(part).enumerate() {
            match all.last_mut().filter(|_| place > 0 && word.starts_with(|c: char| c.is_ascii_digit())) {
                Some(last) => last.push_str(word),
                None => all.push(word.to_lowercase()),
            }
        }
    }
    all
}

impl Reading {
    pub fn of(tool: Tool<'_>) -> Option<Self> {
        let reading =
            tool.http().and_then(|http| Self::of_request(&http)).or_else(|| Self::of_name(&name_words(tool)))?;
        // A platform is no entity.
        Some(reading)
            .filter(|reading| !reading.entity.is_empty() && reading.entity.concat() != singular(&squash(tool.app())))
    }

    fn of_name(words: &[String]) -> Option<Self> {
        let is_filler = |word: &String| is_in(FILLER, word);
        let start = words.iter().position(|word| is_verb(word))?;
        // `get_or_create`, and `create_update`. But in `get_list` and `delete_run`, the second word is the entity.
        let is_second_verb = |at: usize| {
            at + 1 < words.len()
                && is_verb(&words[at])
                && (is_in("or and", &words[at - 1]) || is_in("update create", &words[at]))
        };
        let end = (start + 1..words.len())
            .find(|&at| !is_in("or and", &words[at]) && !is_second_verb(at))
            .unwrap_or(words.len());

        let picked_at = words[end..].iter().position(|word| is_in(MEANS, word)).map_or(words.len(), |at| end + at);
        let phrases = words[end..picked_at].split(|word| is_in(OWNERS, word));
        let mut phrases: Vec<Vec<&String>> =
            phrases.map(|phrase| phrase.iter().filter(|word| !is_filler(word)).collect()).collect();
        // "A page of owners" is owners.
        if phrases.len() > 1 && matches!(&phrases[0][..], [word] if is_in("page list", word)) {
            phrases.remove(0);
        }
        let leading = words[..start].iter().filter(|word| !is_filler(word));
        let nouns = leading.chain(phrases.into_iter().rev().flatten()).map(|word| singular(word));
        // "Comments of an issue" and "an issue's comments for an issue" are the same thing, so a word's last use counts.
        let entity: Vec<_> = nouns.rev().collect::<IndexSet<_>>().into_iter().rev().collect();

        let is_idle =
            |word: &String| is_in("a an the s", word) || is_in(OWNERS, word) || entity.contains(&singular(word));
        let is_plural = words[end..picked_at]
            .iter()
            .any(|word| entity.last() == Some(&singular(word)) && entity.last() != Some(word));
        let mut action: Vec<_> = (0..words.len())
            .filter(|&at| (start..end).contains(&at) || at >= picked_at || !is_idle(&words[at]))
            .map(|at| words[at].clone())
            .collect();
        let mut verb = words[start..end].join("_");
        if is_plural && is_in("get fetch retrieve", &verb) && action.len() == 1 {
            (verb, action) = ("list".into(), vec!["list".into()]);
        }
        Some(Self { entity, verb, action })
    }

    /// `GET /repos/{id}/issues` lists issues; `POST /issues/{id}/close` closes one.
    fn of_request(http: &str) -> Option<Self> {
        let (method, path) = http.split_once(' ')?;
        let is_version =
            |segment: &str| segment.trim_start_matches(['v', 'V']).starts_with(|c: char| c.is_ascii_digit());
        let segments: Vec<_> = path
            .split(['/', ':', '#'])
            .filter(|segment| !segment.is_empty() && !is_version(segment) && !is_in("api rest", segment))
            .collect();
        let is_item = segments.last()?.contains('{');
        let mut nouns: Vec<_> = segments
            .iter()
            .filter(|segment| !segment.contains('{'))
            .map(|segment| lower_words(segment.trim_end_matches(".json")))
            .collect();
        let last = nouns.last()?.clone();

        let verb = match &last[..] {
            [verb] if is_verb(verb) && nouns.len() > 1 => nouns.pop()?.concat(),
            // The path is a call, as in `/chat.postMessage`, and is read as a name would be.
            [_, _, ..] if segments.len() == 1 && last.iter().any(|word| is_verb(word)) => return Self::of_name(&last),
            _ => match method.to_ascii_uppercase().as_str() {
                "GET" if !is_item && last.last().is_some_and(|word| singular(word) != *word) => "list".into(),
                "POST" if !is_item => "create".into(),
                "POST" | "PATCH" => "update".into(),
                "PUT" => "put".into(),
                other => other.to_ascii_lowercase(),
            },
        };
        Some(Self {
            entity: nouns.concat().iter().map(|word| singular(word)).collect(),
            action: vec![verb.clone()],
            verb,
        })
    }
}

fn singular(word: &str) -> String {
    let ends_with = |endings: &str| endings.split(' ').any(|ending| word.ends_with(ending));
    match word {
        "repo" | "repos" => "repository".into(),
        "org" | "orgs" => "organization".into(),
        "analyses" => "analysis".into(),
        "people" => "person".into(),
        _ if word.len() <= 2 || word == "pos" || ends_with("ss us is series news alias sms dns") => word.into(),
        _ if ends_with("ies") && !ends_with("movies cookies") => format!("{}y", &word[..word.len() - 3]),
        _ if ends_with("sses xes shes ches statuses aliases") && !ends_with("caches") => word[..word.len() - 2].into(),
        _ => word.strip_suffix('s').unwrap_or(word).into(),
    }
}
