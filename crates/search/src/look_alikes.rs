//! Tools that neither a search nor a model can be expected to tell apart.

use foldhash::HashMap;
use toolcrib_catalog::ToolIndex;
use toolcrib_catalog::text::squash;

use crate::Searcher;
use crate::rank::evidence::cosine;

const ALIKE: f32 = 0.98;
/// Each tool is compared with this many before it, so that a huge app takes time in proportion.
const WINDOW: usize = 2_000;

impl Searcher {
    /// Each tool that has the description of an earlier one, or nearly its vector, with that one.
    pub fn look_alikes(&self, tools: &[ToolIndex]) -> Vec<(ToolIndex, ToolIndex)> {
        let mut first_described = HashMap::default();
        let twin = |(place, &tool): (usize, &ToolIndex)| {
            let description = Some(squash(&self.catalog.tool(tool).description())).filter(|text| !text.is_empty());
            let same =
                description.map(|text| *first_described.entry(text).or_insert(tool)).filter(|&first| first != tool);
            let near = || {
                let (set, position) = self.catalog.locate(tool);
                let vector = self.segments[set].vectors.as_ref()?.get(position);
                tools[place.saturating_sub(WINDOW)..place]
                    .iter()
                    .copied()
                    .find(|&other| cosine(self, &vector, other) >= Some(ALIKE))
            };
            Some((same.or_else(near)?, tool))
        };
        tools.iter().enumerate().filter_map(twin).collect()
    }
}
