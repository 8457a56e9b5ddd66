//! Does the request give a tool's exact id or name?

use foldhash::HashMap;
use itertools::Itertools;
use toolcrib_catalog::{Catalog, ToolIndex};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Scope, words};

/// Tools by their bare name, in any case.
pub(crate) struct ExactNames(Vec<(u64, u32)>);

/// How a request names a tool, surest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Naming {
    NameInAnyCase,
    Name,
    Id,
}

fn key(name: &str) -> u64 {
    xxh3_64(name.trim().to_lowercase().as_bytes())
}

impl ExactNames {
    pub fn new(catalog: &Catalog) -> Self {
        let mut names: Vec<_> = catalog.tools().zip(0..).map(|(tool, index)| (key(tool.name()), index)).collect();
        names.sort_unstable();
        Self(names)
    }

    /// The tools that the whole query names, or else those that its identifiers name.
    pub fn named(&self, catalog: &Catalog, query: &str, scope: &Scope) -> HashMap<ToolIndex, Naming> {
        // Of several namings of a tool, the last is kept.
        self.namings(catalog, query, scope).into_iter().sorted_unstable_by_key(|&(_, naming)| naming).collect()
    }

    fn namings(&self, catalog: &Catalog, query: &str, scope: &Scope) -> Vec<(ToolIndex, Naming)> {
        let lookup = |text: &str| -> Vec<(ToolIndex, Naming)> {
            let key = key(text);
            let by_name = self.0[self.0.partition_point(|&(other, _)| other < key)..]
                .iter()
                .take_while(|&&(other, _)| other == key);
            let by_name = by_name.map(|&(_, tool)| tool as usize).map(|tool| {
                (tool, if catalog.tool(tool).name().trim() == text { Naming::Name } else { Naming::NameInAnyCase })
            });
            catalog
                .resolve(text)
                .map(|tool| (tool, Naming::Id))
                .into_iter()
                .chain(by_name)
                .filter(|(tool, _)| scope.contains(*tool))
                .collect()
        };
        let whole = lookup(query.trim());
        if !whole.is_empty() {
            return whole;
        }
        let tokens = query.split(|c: char| c.is_whitespace() || ",;()`'\"".contains(c));
        let tokens: Vec<_> = tokens
            .map(|token| token.trim_end_matches(['.', '?', '!', ':']))
            .filter(|token| !token.is_empty())
            .unique()
            .collect();
        let found: Vec<_> = tokens.iter().map(|token| lookup(token)).collect();
        let is_list_of_names =
            found.iter().all(|tools| !tools.is_empty()) && tokens.iter().any(|token| is_identifier(token));
        // In prose, "search" and "GitHub" are only words, even where some tool has that name.
        let named = tokens.iter().zip(found).filter(|(token, _)| is_list_of_names || is_identifier(token));
        named.flat_map(|(_, tools)| tools).filter(|(_, naming)| is_list_of_names || *naming >= Naming::Name).collect()
    }
}

/// `list_files`, `listFiles`, `files.list` and `list-all-files`, but not "e-mail" or "YouTube".
fn is_identifier(token: &str) -> bool {
    let parts = words::split(token).filter(|word| !words::is_number(word)).count();
    token.contains('_') || parts > 2 || (parts == 2 && !token.contains('-') && token.starts_with(char::is_lowercase))
}
