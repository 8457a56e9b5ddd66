//! Small text helpers shared by messages and replies.

use std::borrow::Cow;

/// At most `max_bytes` of `text`, ending in an ellipsis if anything was left out.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()))];
    let head = match head.rfind(' ') {
        Some(space) if space > head.len() / 2 => &head[..space],
        _ => head,
    };
    format!("{head}…").into()
}

/// [`clip`], with every run of white space made one space, so that the text cannot start a line of its own.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let mut line = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if line.len() > max_bytes {
            break;
        }
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    clip(&line, max_bytes).into_owned()
}

/// Lower-case letters and digits alone, so that `repoUrl` and `repo_url` compare equal.
pub fn squash(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = squash(&clip(given, 256));
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&given, &squash(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_stays_within_the_bound_and_on_a_character() {
        assert_eq!(clip("short", 5), "short");
        assert_eq!(clip("one two three four", 14), "one two…");
        assert_eq!(clip("日本語のテキスト", 10), "日本…");
    }

    #[test]
    fn one_line_text_holds_no_line_break_or_escape() {
        assert_eq!(one_line("a\n\n b\u{1b}[0m\r\n", 80), "a b [0m");
    }

    #[test]
    fn nearest_offers_only_plausible_names() {
        assert_eq!(nearest("repoUrl", ["owner", "repo_url"]), Some("repo_url"));
        assert_eq!(nearest("colour", ["owner", "repo_url"]), None);
    }
}
