//! Groups tools by the entity that they act on.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::reading::{Reading, is_attribute, is_read_verb, name_words};
use super::{BROWSE, Group, MANAGE, MAX_SCHEMA_BYTES, Merged};
use crate::{Catalog, ToolIndex};

/// More than this in one tool, and a model picks among them no better than among tools.
const MAX_ACTIONS: usize = 16;
/// An action is tried in this many of its entity's newest tools, since each try merges their schemas.
const OPEN_BINS: usize = 16;

type Entity = Vec<String>;
type Entities = BTreeMap<Entity, Vec<(ToolIndex, Reading)>>;
/// For some entities, the one that each is the same as.
type Moves = BTreeMap<Entity, Entity>;

pub(super) fn find(catalog: &Catalog, tools: &[ToolIndex]) -> Vec<Group> {
    shared_entities(catalog, tools).flat_map(|(entity, members)| tools_for(catalog, &entity, members)).collect()
}

/// Every name that [`tools_for`] could give, whatever the sizes of the schemas.
pub(super) fn possible_names(catalog: &Catalog, tools: &[ToolIndex]) -> impl Iterator<Item = String> {
    shared_entities(catalog, tools).flat_map(|(entity, members)| {
        let noun = entity.join("_");
        [BROWSE, MANAGE].into_iter().flat_map(move |verb| names(verb, &noun).take(members.len() / 2))
    })
}

fn names(verb: &str, noun: &str) -> impl Iterator<Item = String> + use<> {
    let first = format!("{verb}_{noun}");
    std::iter::once(first.clone()).chain((2..).map(move |number| format!("{first}_{number}")))
}

/// The entities that several of `tools` act on.
fn shared_entities(
    catalog: &Catalog,
    tools: &[ToolIndex],
) -> impl Iterator<Item = (Entity, Vec<(ToolIndex, Reading)>)> {
    let mut entities = Entities::new();
    for (&tool, reading) in tools.iter().filter_map(|tool| Some((tool, Reading::of(catalog.tool(*tool))?))) {
        entities.entry(reading.entity.clone()).or_default().push((tool, reading));
    }
    join(&mut entities, owners_of_attributes);
    join(&mut entities, other_names);
    entities.into_iter().filter(|(_, members)| members.len() > 1)
}

/// Moves each entity's tools to the entity that it is the same as.
fn join(entities: &mut Entities, find_moves: fn(&Entities) -> Moves) {
    let moves = find_moves(entities);
    for (from, to) in &moves {
        // One step only: a chain of likenesses ends far from where it began.
        if !moves.contains_key(to) {
            let mut members = entities.remove(from).unwrap_or_default();
            // The action keeps the words that set its own entity apart, or else that entity's noun.
            let is_within = from.iter().all(|word| to.contains(word));
            let left_over = from.iter().filter(|&word| !to.contains(word) || (is_within && from.last() == Some(word)));
            members.iter_mut().for_each(|(_, reading)| drop(reading.action.splice(1..1, left_over.clone().cloned())));
            entities.entry(to.clone()).or_default().extend(members);
        }
    }
}

/// `update_card_name` acts on a card. But statuses that can be created are entities.
fn owners_of_attributes(entities: &Entities) -> Moves {
    let moves = entities.iter().filter_map(|(entity, members)| {
        let (last, owner) = entity.split_last()?;
        let is_part = last == "object"
            || members.iter().all(|(_, reading)| !["create", "add", "list"].contains(&reading.verb.as_str()));
        (is_attribute(last) && is_part && entities.contains_key(owner)).then(|| (entity.clone(), owner.to_vec()))
    });
    moves.collect()
}

/// `meta campaign` is `meta ad campaign`, if those are the app's only kinds of campaign and no verb has both. The name
/// that more tools use is kept.
fn other_names(entities: &Entities) -> Moves {
    let mut kinds: HashMap<_, Vec<_>> = HashMap::default();
    entities.iter().for_each(|kind| kinds.entry(kind.0.last()).or_default().push(kind));
    let moves = kinds.into_values().filter_map(|mut kinds| {
        kinds.sort_by_key(|(entity, members)| (members.len(), entity.len()));
        let [(entity, own), (other, theirs)] = kinds[..] else { return None };
        let is_within = |a: &Entity, b: &Entity| a.len() < b.len() && a.iter().all(|word| b.contains(word));
        let their_verbs: HashSet<_> = theirs.iter().map(|(_, reading)| &reading.verb).collect();
        // The likeness is a guess, and a wrong one must not pass off a write as that of another entity.
        let has_only_other_reads =
            own.iter().all(|(_, own)| is_read_verb(&own.verb) && !their_verbs.contains(&own.verb));
        let is_same = (is_within(entity, other) || is_within(other, entity)) && has_only_other_reads;
        is_same.then(|| (entity.clone(), other.clone()))
    });
    moves.collect()
}

/// One tool for the entity. If that is too large, its reads and its writes go apart, each in as few tools as fit.
fn tools_for(catalog: &Catalog, entity: &Entity, mut members: Vec<(ToolIndex, Reading)>) -> Vec<Group> {
    members.sort_by_key(|(tool, reading)| {
        (!is_read_verb(&reading.verb), reading.action.clone(), catalog.tool(*tool).name())
    });
    let actions = action_names(catalog, &members);
    let group = |name: String, actions: &[(String, ToolIndex)]| {
        Group::of_actions(catalog, name, format!("Actions on {}.", entity.join(" ")), actions.to_vec())
    };
    let fits = |actions: &[(String, ToolIndex)]| {
        actions.len() <= MAX_ACTIONS
            && Merged::of(catalog, &group(String::new(), actions)).schema.to_string().len() <= MAX_SCHEMA_BYTES
    };
    let noun = entity.join("_");
    if fits(&actions) {
        return vec![group(format!("{MANAGE}_{noun}"), &actions)];
    }

    let (reads, writes) = actions.split_at(members.partition_point(|(_, reading)| is_read_verb(&reading.verb)));
    let mut groups = Vec::new();
    for (verb, actions) in [(BROWSE, reads), (MANAGE, writes)] {
        let mut bins: Vec<Vec<_>> = Vec::new();
        for action in actions {
            let first_open = bins.len().saturating_sub(OPEN_BINS);
            match bins[first_open..].iter_mut().find(|bin| fits(&[&bin[..], std::slice::from_ref(action)].concat())) {
                Some(bin) => bin.push(action.clone()),
                None => bins.push(vec![action.clone()]),
            }
        }
        let names = names(verb, &noun);
        groups.extend(bins.iter().filter(|bin| bin.len() > 1).zip(names).map(|(bin, name)| group(name, bin)));
    }
    groups
}

/// The shortest name that tells each action from the others: its verb, its own words, or its tool's whole name.
fn action_names(catalog: &Catalog, members: &[(ToolIndex, Reading)]) -> Vec<(String, ToolIndex)> {
    let choices: Vec<[String; 4]> = members
        .iter()
        .map(|(tool, reading)| {
            let tool = catalog.tool(*tool);
            let before_means = reading.action.split(|word| word == "by").next().unwrap_or_default();
            let brief: Vec<_> =
                before_means.iter().filter(|word| !["info", "details"].contains(&word.as_str())).cloned().collect();
            [brief.join("_"), reading.action.join("_"), name_words(tool).join("_"), tool.name().to_owned()]
        })
        .collect();
    let mut claims: HashMap<&String, usize> = HashMap::default();
    for name in choices.iter().flat_map(HashSet::from_iter) {
        *claims.entry(name).or_default() += 1;
    }
    let name =
        |own: &[String; 4]| own.iter().find(|name| !name.is_empty() && claims[name] == 1).unwrap_or(&own[3]).clone();
    choices.iter().zip(members).map(|(own, (tool, _))| (name(own), *tool)).collect()
}
