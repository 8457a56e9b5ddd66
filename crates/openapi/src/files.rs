//! A document with the files that it refers to, and where each `$ref` leads.

use std::collections::VecDeque;
use std::sync::LazyLock;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;
use toolcrib_catalog::text::one_line;
use url::Url;

use crate::node::Node;
use crate::{limits, syntax};

/// Gives the text of a file that a document refers to, or says why not. It alone decides what may be read.
pub type Loader<'a> = &'a mut dyn FnMut(&Url) -> Result<String, String>;

static OUTSIDE_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r##""\$ref"\s*:\s*("[^#"](?:[^"\\]|\\.)*")"##).expect("the pattern is valid"));

pub(crate) struct Files {
    pub location: Url,
    pub root: Node,
    /// A file that cannot be had matters only to the operations that need it.
    others: HashMap<Url, Result<Node, String>>,
}

impl Files {
    /// Loads everything first, so that no thread of the shared pool ever waits for the loader.
    pub fn gather(text: String, location: &Url, load: Loader<'_>) -> Result<Self, String> {
        let mut bytes = 0;
        let mut admit = |text: &str| {
            bytes += text.len();
            let too_large = || format!("it is over the limit of {} MiB; split it", limits::DOCUMENT_BYTES >> 20);
            (bytes <= limits::DOCUMENT_BYTES).then_some(()).ok_or_else(too_large)
        };
        admit(&text)?;
        let root = Node::root(syntax::to_json(text)?, None)?;
        let location = without_fragment(location.clone());
        let mut wanted: VecDeque<_> = referred_files(&root, &location).collect();
        let mut others = HashMap::default();
        while let Some(url) = wanted.pop_front() {
            if url == location || others.contains_key(&url) {
                continue;
            }
            if others.len() == limits::FILES {
                return Err(format!("it refers to more than {} files; bundle it into one", limits::FILES));
            }
            let json = load(&url).and_then(syntax::to_json);
            admit(json.as_deref().unwrap_or_default())?;
            let file = json.and_then(|json| Node::root(json, Some(url.clone())));
            wanted.extend(file.iter().flat_map(|file| referred_files(file, &url)));
            others.insert(url, file);
        }
        Ok(Self { location, root, others })
    }

    pub fn find(&self, reference: &str) -> Result<&Node, String> {
        self.look_up(reference).map_err(|why| cannot_follow(reference, &why))
    }

    fn look_up(&self, reference: &str) -> Result<&Node, String> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let mut node = &self.root;
        if !file.is_empty() {
            let url = self.location.join(file).map_err(|error| error.to_string())?;
            if url != self.location {
                let file = self.others.get(&url).ok_or("a document from the network may not read local files")?;
                node = file.as_ref().map_err(String::clone)?;
            }
        }
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return Err("only JSON pointers are followed, such as `#/components/schemas/Pet`".into());
        }
        for (depth, step) in pointer.split('/').skip(1).enumerate() {
            if depth == limits::NESTING {
                return Err(format!("it goes deeper than the limit of {} levels", limits::NESTING));
            }
            let child = match step.contains('~') {
                true => node.child(&step.replace("~1", "/").replace("~0", "~")),
                false => node.child(step),
            };
            node = child.ok_or("nothing is there")?;
        }
        Ok(node)
    }

    /// The value itself, or the one at the end of its references.
    pub fn follow<'a>(&'a self, start: &'a Value) -> Result<&'a Value, String> {
        let mut value = start;
        for _ in 0..limits::SCHEMA_DEPTH {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.find(reference)?.value().map_err(|why| cannot_follow(reference, &why))?;
        }
        Err(cannot_follow(start["$ref"].as_str().unwrap_or_default(), "it leads in a circle"))
    }
}

fn cannot_follow(reference: &str, why: &str) -> String {
    format!("the reference `{}` cannot be followed: {why}", one_line(reference, 200))
}

fn referred_files<'a>(file: &'a Node, base: &'a Url) -> impl Iterator<Item = Url> + 'a {
    OUTSIDE_REFERENCE
        .captures_iter(file.text())
        .filter_map(|found| base.join(&serde_json::from_str::<String>(&found[1]).ok()?).ok())
        .filter(|url| url.scheme() != "file" || base.scheme() == "file")
        .map(without_fragment)
}

fn without_fragment(mut url: Url) -> Url {
    url.set_fragment(None);
    url
}
