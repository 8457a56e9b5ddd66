//! Descriptions as plain text, since a model pays for every tag.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use toolcrib_catalog::text::clip;

/// Only real elements, so that `<owner>/<repo>` and `List<Pet>` survive. Code spans match in order to be kept.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let blocks = "p|br|hr|div|ul|ol|li|dl|dt|dd|h[1-6]|table|thead|tbody|tr|pre|blockquote|details|note|important";
    let inline = "a|b|i|u|em|strong|code|tt|span|font|small|sub|sup|img|td|th|summary|fullname";
    let attributes = r"(?:\s+[a-zA-Z-]+\s*=[^<>]*)?\s*/?>";
    let pattern = format!(
        r"(?s)(?<code>`[^`\n]*`)|<!--.*?-->|(?<block>(?:\s*</?(?i-u:{blocks}){attributes})+\s*)|</?(?<inline>(?i-u:{inline})){attributes}"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(crate) fn plain(text: &str, max_bytes: usize) -> String {
    // Markup seldom takes more than three quarters of a text.
    let text = &text[..text.floor_char_boundary(max_bytes * 4)];
    let stripped = match text.contains('<') {
        true => MARKUP.replace_all(text, replacement),
        false => text.into(),
    };
    clip(html_escape::decode_html_entities(&stripped).replace('\r', "").trim(), max_bytes).into_owned()
}

fn replacement(found: &Captures<'_>) -> String {
    match (found.name("code"), found.name("block"), found.name("inline").map(|name| name.as_str())) {
        (Some(code), ..) => code.as_str(),
        (_, Some(block), _) if block.as_str().contains("<li") => "\n- ",
        (_, Some(_), _) => "\n",
        (.., Some("code" | "tt")) => "`",
        (.., Some("td" | "th")) => " ",
        _ => "",
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_what_only_looks_like_it_stays() {
        for (written, expected) in [
            (r#"<p>See <a href="/x">this</a>.</p> <p>Use <code>id</code> &amp; go</p>"#, "See this.\nUse `id` & go"),
            ("One of:<ul><li>a</li> <li>b</li></ul><!-- todo -->", "One of:\n- a\n- b"),
            ("<owner>/<repo>, List<Pet>, a <b and c> d, `<br>`", "<owner>/<repo>, List<Pet>, a <b and c> d, `<br>`"),
        ] {
            assert_eq!(plain(written, 100), expected);
        }
    }
}
