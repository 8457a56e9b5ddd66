//! Tools that differ only by values in their names, such as `get_us_east_1_account_412_compute_instances`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::reading::is_verb;
use super::{Group, Member, free_selector};
use crate::{Catalog, ToolIndex};

/// Two or three tools with a number in their names are more likely versions than values.
const MIN_MEMBERS: usize = 4;

/// A cloud region, or a number after the word that says what it is.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let direction = "(?:north|south)?(?:east|west)|north|south|central";
    let region = format!("(?:[a-z]{{2}}|europe|asia|australia)(?:_gov)?_(?:{direction})_?[0-9]");
    Regex::new(&format!("^_(?:(?:region_)?(?<region>{region})|(?<label>[a-z]+)_(?<number>[0-9]+))(?:_|$)"))
        .expect("the pattern is valid")
});

/// A name with its values taken out.
struct Pattern {
    /// The words before the last value that are not values or their labels.
    stem: String,
    selectors: Vec<String>,
    values: Vec<String>,
    /// The words after the last value.
    tail: String,
}

impl Pattern {
    fn of(name: &str) -> Option<Self> {
        let name =
            name.contains(|c: char| c.is_ascii_digit()).then(|| name.to_lowercase().replace(['-', '.', ' '], "_"))?;
        let mut pattern = Self { stem: String::new(), selectors: Vec::new(), values: Vec::new(), tail: String::new() };
        let (mut done, mut at) = (0, 0);
        while let Some(next) = name[at..].find('_') {
            at += next;
            let Some(found) = VALUE.captures(&name[at..]) else {
                at += 1;
                continue;
            };
            let value = found.name("region").or(found.name("number"))?;
            pattern.stem += &name[done..at];
            pattern.selectors.push(found.name("label").map_or("region", |label| label.as_str()).to_owned());
            pattern.values.push(value.as_str().to_owned());
            at += value.end();
            done = at;
        }
        pattern.tail = name[done..].trim_start_matches('_').to_owned();
        let has_distinct_selectors =
            pattern.selectors.iter().enumerate().all(|(at, name)| !pattern.selectors[..at].contains(name));
        (has_distinct_selectors && pattern.stem.split('_').any(is_verb)).then_some(pattern)
    }
}

/// The families among `tools`, and the tools that are in none.
pub(super) fn find(catalog: &Catalog, tools: &[ToolIndex]) -> (Vec<Group>, Vec<ToolIndex>) {
    // Members must take the same arguments, so the schema is part of what makes a family.
    let mut families: BTreeMap<_, Vec<(ToolIndex, Pattern)>> = BTreeMap::new();
    let mut rest = Vec::new();
    for &tool in tools {
        match Pattern::of(catalog.tool(tool).name()) {
            Some(pattern) => {
                let mut schema = catalog.tool(tool).input_schema();
                crate::schema::visit_schemas(&mut schema, &mut |keywords| {
                    keywords.retain(|keyword, _| keyword != "description" && keyword != "title")
                });
                families
                    .entry((pattern.stem.clone(), pattern.selectors.clone(), schema.to_string()))
                    .or_default()
                    .push((tool, pattern));
            }
            None => rest.push(tool),
        }
    }
    let mut groups = Vec::new();
    for ((stem, mut selectors, _), found) in families {
        let first = &found[0].1;
        let tails_vary = found.iter().any(|(_, pattern)| pattern.tail != first.tail);
        let subject = if tails_vary { "resource" } else { &first.tail };
        let name = [&stem, subject, "by", &selectors.join("_")]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        let tail_selector =
            ["resource", "resource_kind"].into_iter().find(|name| selectors.iter().all(|taken| taken != name));
        selectors.extend(tail_selector.filter(|_| tails_vary).map(str::to_owned));
        let values =
            |pattern: &Pattern| pattern.values.iter().chain(tails_vary.then_some(&pattern.tail)).cloned().collect();
        let members: Vec<_> =
            found.iter().map(|(tool, pattern)| Member { tool: *tool, values: values(pattern) }).collect();

        let are_distinct =
            members.iter().map(|member| &member.values).collect::<foldhash::HashSet<_>>().len() == members.len();
        let values_vary = found.iter().any(|(_, pattern)| pattern.values != first.values);
        let selectors = selectors.iter().map(|selector| free_selector(catalog, &members[..1], selector)).collect();
        let group = Group { name, summary: String::new(), selectors, members };
        let fits = || super::Merged::of(catalog, &group).schema.to_string().len() <= super::MAX_SCHEMA_BYTES;
        if found.len() >= MIN_MEMBERS && are_distinct && values_vary && fits() {
            groups.push(group);
        } else {
            rest.extend(found.iter().map(|(tool, _)| tool));
        }
    }
    (groups, rest)
}
