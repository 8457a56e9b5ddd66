//! The manual's pages and their examples. The binary's own tests use this too.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The path and text of each page.
pub fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root.join(name)))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The language and text of each fenced block.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let mut events = Parser::new(page);
    let mut blocks = Vec::new();
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
            let text = events.by_ref().map_while(|event| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            blocks.push((language.into_string(), text.collect()));
        }
    }
    blocks
}
