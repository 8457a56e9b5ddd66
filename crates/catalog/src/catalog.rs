//! The tools of every source, numbered in one sequence and found by name.

use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Tool, ToolSet};

/// A tool's position in one [`Catalog`]. It means nothing in another.
pub type ToolIndex = usize;

/// An app and its tools, which may come from several sources.
pub struct App {
    pub name: String,
    pub description: String,
    pub tools: Vec<ToolIndex>,
}

/// An immutable union of tool sets.
#[derive(Default)]
pub struct Catalog {
    sets: Vec<Arc<ToolSet>>,
    /// The index of each set's first tool.
    starts: Vec<ToolIndex>,
    /// Sorted by name.
    apps: Vec<App>,
    app_of_tool: Vec<u32>,
    /// The hash of each id and long id, with the tool that it names.
    ids: HashTable<(u64, u32)>,
    shadowed: Vec<ToolIndex>,
}

impl Catalog {
    /// Where two sets give the same id, the earlier set keeps it.
    pub fn new(sets: Vec<Arc<ToolSet>>) -> Self {
        let mut catalog = Self { sets: sets.clone(), ..Self::default() };
        let mut descriptions: HashMap<&str, &str> = HashMap::default();
        let mut len = 0;
        for set in &sets {
            catalog.starts.push(len);
            len += set.len();
            for app in &set.apps {
                let description = descriptions.entry(&app.name).or_default();
                if description.is_empty() {
                    *description = &app.description;
                }
            }
        }
        let apps = descriptions.into_iter().map(|(name, text)| App {
            name: name.into(),
            description: text.into(),
            tools: vec![],
        });
        catalog.apps = apps.collect();
        catalog.apps.sort_unstable_by(|a, b| a.name.cmp(&b.name));

        catalog.ids = HashTable::with_capacity(2 * len);
        for set in &sets {
            let numbers: Vec<_> =
                set.apps.iter().map(|app| catalog.app_number(&app.name).unwrap_or_default()).collect();
            for tool in set.tools() {
                catalog.add(tool, numbers[tool.entry.app as usize]);
            }
        }
        catalog
    }

    fn add(&mut self, tool: Tool<'_>, app: usize) {
        let index = self.app_of_tool.len();
        self.app_of_tool.push(app as u32);
        if self.by_id(tool.id()).is_some() {
            self.shadowed.push(index);
            return;
        }
        self.apps[app].tools.push(index);
        let (short, long) = (xxh3_64(tool.id().as_bytes()), xxh3_64(tool.long_id().as_bytes()));
        self.ids.insert_unique(short, (short, index as u32), |(hash, _)| *hash);
        if long != short {
            self.ids.insert_unique(long, (long, index as u32), |(hash, _)| *hash);
        }
    }

    /// The tool with this id or long id. Names are looked up whole and never split.
    pub fn resolve(&self, id: &str) -> Option<ToolIndex> {
        self.by_id(id).or_else(|| self.lookup(id, |tool| tool.long_id() == id))
    }

    fn by_id(&self, id: &str) -> Option<ToolIndex> {
        self.lookup(id, |tool| tool.id() == id)
    }

    fn lookup(&self, key: &str, is_it: impl Fn(Tool<'_>) -> bool) -> Option<ToolIndex> {
        let hash = xxh3_64(key.as_bytes());
        let found = self.ids.find(hash, |&(other, index)| other == hash && is_it(self.tool(index as usize)));
        found.map(|&(_, index)| index as usize)
    }

    pub fn len(&self) -> usize {
        self.app_of_tool.len()
    }

    pub fn is_empty(&self) -> bool {
        self.app_of_tool.is_empty()
    }

    pub fn tool(&self, index: ToolIndex) -> Tool<'_> {
        let (set, position) = self.locate(index);
        self.sets[set].tool(position)
    }

    pub fn tools(&self) -> impl Iterator<Item = Tool<'_>> {
        self.sets.iter().flat_map(|set| set.tools())
    }

    /// Which set a tool came from, and its position there.
    pub fn locate(&self, index: ToolIndex) -> (usize, usize) {
        let set = self.starts.partition_point(|&start| start <= index) - 1;
        (set, index - self.starts[set])
    }

    /// The indexes of one set's tools.
    pub fn range_of_set(&self, set: usize) -> std::ops::Range<ToolIndex> {
        self.starts[set]..self.starts[set] + self.sets[set].len()
    }

    pub fn apps(&self) -> &[App] {
        &self.apps
    }

    /// The position in [`Catalog::apps`] of the app with exactly this name.
    pub fn app_number(&self, name: &str) -> Option<usize> {
        self.apps.binary_search_by(|app| app.name.as_str().cmp(name)).ok()
    }

    /// The position in [`Catalog::apps`] of a tool's app.
    pub fn app_of(&self, index: ToolIndex) -> usize {
        self.app_of_tool[index] as usize
    }

    /// Tools that cannot be reached, because an earlier source has a tool with the same id.
    pub fn shadowed(&self) -> &[ToolIndex] {
        &self.shadowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Naming;

    fn set(app: &str, names: &[&str]) -> Arc<ToolSet> {
        let lines: Vec<_> = names.iter().map(|name| format!(r#"{{"name":"{name}"}}"#)).collect();
        Arc::new(ToolSet::parse(lines.join("\n").into(), Naming::App(app)))
    }

    #[test]
    fn every_tool_resolves_by_its_id_and_by_its_long_id() {
        let catalog = Catalog::new(vec![set("a.com", &["x/y", "b__c"]), set("none", &[]), set("b-c", &["resolve-id"])]);
        assert_eq!(catalog.len(), 3);
        for (index, tool) in catalog.tools().enumerate() {
            assert_eq!(catalog.resolve(tool.id()), Some(index));
            assert_eq!(catalog.resolve(&tool.long_id()), Some(index));
        }
        assert_eq!(catalog.resolve("resolve-id"), None);
    }

    #[test]
    fn an_id_wins_over_another_tools_long_id() {
        let catalog = Catalog::new(vec![set("a__b", &["c"]), set("a", &["b__c"])]);
        assert_eq!(catalog.resolve("a__b__c"), Some(1));
        assert_eq!(catalog.resolve(catalog.tool(0).id()), Some(0));
    }

    #[test]
    fn the_earlier_source_keeps_a_contested_id() {
        let catalog = Catalog::new(vec![set("a", &["x"]), set("a", &["x", "y"])]);
        assert_eq!(catalog.shadowed(), [1]);
        assert_eq!(catalog.apps()[0].tools, [0, 2]);
    }
}
