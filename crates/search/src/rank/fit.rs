//! Does any tool fit the request at all?
//!
//! Scores only order the hits of one search, so this goes by cosines as they are. Its numbers hold for the adapted
//! default encoder alone. They were chosen on bench/queries and the held-out apps of training/, at 50 to 5,176 tools.

use super::Parts;

const OF_TOPIC_COSINE: f32 = 0.25;
const OF_KEYWORDS: f32 = 0.07;
const MAX_KEYWORDS: f32 = 2.0;
/// The more tools there are, the nearer one of them comes by chance.
const BAR_FOR_ONE_TOOL: f32 = 0.244;
const PER_LOG_OF_TOOLS: f32 = 0.033;
/// Right tools come no nearer in a larger catalog, and a higher bar would doubt more than one in twenty of them.
const HIGHEST_BAR: f32 = 0.508;
/// A request that earlier use lifts by this much has been met before, whatever the tool's own text says.
const TELLING_LESSON: f32 = 1.5;

/// A query's best hit.
pub(super) struct Best<'a> {
    pub parts: &'a Parts,
    pub cosine: f32,
    pub topic_cosine: f32,
}

impl Best<'_> {
    /// Whether it is probably not for the job, although it is the best of this many tools.
    pub fn fits_poorly(&self, tools: usize) -> bool {
        let Parts { exact, spelt_out, learned, keywords, .. } = *self.parts;
        let fit = self.cosine + OF_TOPIC_COSINE * self.topic_cosine + OF_KEYWORDS * keywords.min(MAX_KEYWORDS);
        let bar = HIGHEST_BAR.min(BAR_FOR_ONE_TOOL + PER_LOG_OF_TOOLS * (tools as f32).ln());
        exact == 0.0 && spelt_out == 0.0 && learned < TELLING_LESSON && fit < bar
    }
}
