use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::markdown::pages;

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let mut events = Parser::new(page);
    let mut anchors = Vec::new();
    while events.any(|event| matches!(event, Event::Start(Tag::Heading { .. }))) {
        let mut heading = String::new();
        for event in events.by_ref().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_)))) {
            if let Event::Text(text) | Event::Code(text) = event {
                heading += &text.to_lowercase().replace(' ', "-");
            }
        }
        anchors.push(heading.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""));
    }
    anchors
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            let resolves = link.contains("://") || (target.exists() && (anchor.is_empty() || has_anchor()));
            if !resolves {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}
