//! Plain token overlap: the ranker that needs no index, and the baseline that the others are judged against.

use rayon::prelude::*;
use toolcrib_catalog::{Catalog, ToolIndex};

use crate::{Scope, words};

/// For each tool, 3 points for a word of the query in its app or name, and 1 for one in its description.
pub(crate) fn scores(catalog: &Catalog, query: &str, scope: &Scope) -> Vec<f32> {
    let mut wanted: Vec<_> = words::split(query).map(str::to_lowercase).collect();
    wanted.sort_unstable();
    wanted.dedup();
    let points = |index: ToolIndex| {
        let tool = catalog.tool(index);
        let mut points = vec![0.0; wanted.len()];
        for (text, worth) in [(tool.description().as_str(), 1.0), (tool.app(), 3.0), (tool.name(), 3.0)] {
            let found = words::split(text).filter_map(|word| wanted.binary_search(&word.to_lowercase()).ok());
            found.for_each(|word| points[word] = worth);
        }
        points.iter().sum()
    };
    (0..catalog.len()).into_par_iter().map(|index| if scope.contains(index) { points(index) } else { 0.0 }).collect()
}
