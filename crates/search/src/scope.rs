//! The tools that a search may return.

use fixedbitset::FixedBitSet;
use toolcrib_catalog::ToolIndex;

/// A set of tools in one catalog. It is applied before ranking, so a tool outside it cannot take a place.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    members: FixedBitSet,
    len: usize,
}

impl Scope {
    pub fn new(catalog_len: usize, tools: impl IntoIterator<Item = ToolIndex>) -> Self {
        let mut members = FixedBitSet::with_capacity(catalog_len);
        members.extend(tools);
        Self { len: members.count_ones(..), members }
    }

    pub fn contains(&self, tool: ToolIndex) -> bool {
        self.members.contains(tool)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// In catalog order.
    pub fn iter(&self) -> impl Iterator<Item = ToolIndex> {
        self.members.ones()
    }

    pub(crate) fn count_in(&self, range: std::ops::Range<ToolIndex>) -> usize {
        self.members.count_ones(range)
    }

    /// Sets the value of each tool outside the scope. Costs nothing where the scope is the whole catalog.
    pub(crate) fn fill_outside<T: Copy>(&self, values: &mut [T], filler: T) {
        self.members.zeroes().for_each(|tool| values[tool] = filler);
    }

    /// At most `count` members, evenly spread.
    pub(crate) fn sample(&self, count: usize) -> Vec<ToolIndex> {
        // An odd step does not fall in with the even rhythms of generated catalogs.
        let step = self.len.div_ceil(count) | 1;
        if self.len == self.members.len() {
            (0..self.len).step_by(step).collect()
        } else {
            self.iter().step_by(step).collect()
        }
    }
}
