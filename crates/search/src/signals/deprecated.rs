//! Does a tool say that it is on its way out?

use std::sync::LazyLock;

use memchr::memmem::Finder;
use toolcrib_catalog::Tool;

use crate::words;

/// In standard deviations of the mixed score: enough to fall behind a live twin, and not behind a tool for another job.
pub(crate) const PENALTY: f32 = 0.7;

/// What a tool calls itself, unlike a parameter or a field.
const ITSELF: [&str; 9] = ["action", "api", "call", "endpoint", "method", "operation", "resource", "route", "tool"];
const LINKS: [&str; 4] = ["been", "has", "is", "now"];
/// How far before the word its subject is looked for.
const CLAUSE_BYTES: usize = 100;

pub(crate) fn is_deprecated(tool: Tool<'_>) -> bool {
    static STEMS: LazyLock<[Finder<'static>; 2]> = LazyLock::new(|| ["eprecat", "EPRECAT"].map(Finder::new));
    // Few definitions have the word at all, and looking for it is far quicker than parsing them.
    let has_word = |text: &[u8]| STEMS.iter().any(|stem| stem.find(text).is_some());
    (has_word(tool.json()) || tool.own_description().is_some_and(|text| has_word(text.as_bytes())))
        && (tool.is_marked_deprecated() || says_so(&tool.description()))
}

/// "[Deprecated]", "Deprecated: use ..." and "This endpoint is deprecated", but not "Lists deprecated packages".
fn says_so(description: &str) -> bool {
    let text = description.to_lowercase();
    text.match_indices("deprecated").chain(text.match_indices("deprecation notice")).any(|(at, _)| {
        let clause = text[text.ceil_char_boundary(at.saturating_sub(CLAUSE_BYTES))..at]
            .rsplit(['.', ';', ':', '(', '[', '\n'])
            .next()
            .unwrap_or_default();
        words::split(clause).filter(|word| !LINKS.contains(word)).last().is_none_or(|word| ITSELF.contains(&word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tool_that_speaks_of_itself_is_deprecated() {
        for itself in [
            "[DEPRECATED] Lists orders",
            "Lists orders. This endpoint has been **deprecated**.",
            "Lists orders.(DEPRECATED use list_orders)",
            "Lists orders. **Deprecation Notice:** it will be removed",
        ] {
            assert!(says_so(itself), "{itself}");
        }
        for other in
            ["Lists deprecated packages", "Lists orders. `page` is deprecated.", "Marks a version as deprecated"]
        {
            assert!(!says_so(other), "{other}");
        }
    }
}
