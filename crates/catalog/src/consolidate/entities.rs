//! Groups tools by the entity that they act on.

use std::collections::BTreeMap;

use super::reading::{Reading, is_attribute, is_read_verb, name_words};
use super::{BROWSE, Group, MANAGE, MAX_SCHEMA_BYTES, Merged};
use crate::{Catalog, ToolIndex};

/// More than this in one tool, and a model picks among them no better than among tools.
const MAX_ACTIONS: usize = 16;

type Entity = Vec<String>;
type Entities = BTreeMap<Entity, Vec<(ToolIndex, Reading)>>;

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
    join(&mut entities, owner_of_attribute);
    join(&mut entities, other_name);
    entities.into_iter().filter(|(_, members)| members.len() > 1)
}

/// Moves each entity's tools to the entity that `target` says it is the same as.
fn join(entities: &mut Entities, target: fn(&Entities, &Entity) -> Option<Entity>) {
    let moves: Vec<_> =
        entities.keys().filter_map(|entity| Some((entity.clone(), target(entities, entity)?))).collect();
    for (from, to) in &moves {
        // One step only: a chain of likenesses ends far from where it began.
        if moves.iter().all(|(other, _)| other != to) {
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
fn owner_of_attribute(entities: &Entities, entity: &Entity) -> Option<Entity> {
    let (last, owner) = entity.split_last()?;
    let is_part = last == "object"
        || entities[entity].iter().all(|(_, reading)| !["create", "add", "list"].contains(&reading.verb.as_str()));
    (is_attribute(last) && is_part && entities.contains_key(owner)).then(|| owner.to_vec())
}

/// `meta campaign` is `meta ad campaign`, if those are the app's only kinds of campaign and no verb has both. The name
/// that more tools use is kept.
fn other_name(entities: &Entities, entity: &Entity) -> Option<Entity> {
    let mut same_head = entities.iter().filter(|(other, _)| *other != entity && other.last() == entity.last());
    let (other, theirs) = same_head.next().filter(|_| same_head.next().is_none())?;
    let own = &entities[entity];
    let share_a_verb = own.iter().any(|(_, own)| theirs.iter().any(|(_, their)| own.verb == their.verb));
    let is_within = |a: &Entity, b: &Entity| a.len() < b.len() && a.iter().all(|word| b.contains(word));
    let is_same = (is_within(entity, other) || is_within(other, entity)) && !share_a_verb;
    // The likeness is a guess, and a wrong one must not pass off a write as that of another entity.
    let is_same = is_same && own.iter().all(|(_, reading)| is_read_verb(&reading.verb));
    (is_same && (own.len(), entity.len()) < (theirs.len(), other.len())).then(|| other.clone())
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
            match bins.iter_mut().find(|bin| fits(&[&bin[..], std::slice::from_ref(action)].concat())) {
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
    let name = |own: usize| {
        let is_own = |name: &&String| {
            !name.is_empty() && choices.iter().enumerate().all(|(other, names)| other == own || !names.contains(name))
        };
        choices[own].iter().find(is_own).unwrap_or(&choices[own][3]).clone()
    };
    members.iter().enumerate().map(|(own, (tool, _))| (name(own), *tool)).collect()
}
