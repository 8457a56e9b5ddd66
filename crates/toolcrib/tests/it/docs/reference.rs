//! Makes the schema file and the tables of `docs/config.md` from the code. `UPDATE_DOCS=1` rewrites them.
//!
//! `<!-- keys of A B -->` in the page starts a table of the keys under these sections, and `<!-- keys in A B -->` one
//! that names them in full. A key goes in the table whose section is nearest, or else in `<!-- keys of the file -->`.

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::{Workspace, repository};

#[test]
fn the_schema_file_is_what_the_command_prints() {
    assert_current("docs/toolcrib.schema.json", &Workspace::new().run(&["config-schema"]).stdout);
}

#[test]
fn the_tables_give_every_key_with_the_codes_default_and_meaning() {
    let page = std::fs::read_to_string(repository().join("docs/config.md")).unwrap();
    let marked = Regex::new(r"(?s)<!-- keys (of|in) (.*?) -->\n.*?<!-- end of keys -->").unwrap();
    let tables: Vec<_> = marked.captures_iter(&page).map(|table| table.extract::<2>().1[1]).collect();
    let keys = keys("", &toolcrib_config::schema());
    let generated = marked.replace_all(&page, |table: &Captures<'_>| {
        let mut rows = Vec::new();
        for key in &keys {
            let (sections, rest) = key.place_among(&tables);
            let name = if &table[1] == "of" { rest } else { &key.path };
            let row = format!("| `{name}` | {} | {} |\n", key.default, key.meaning);
            // Sections of one type, such as the two platforms, share their rows.
            if sections == &table[2] && !rows.contains(&row) {
                rows.push(row);
            }
        }
        assert!(!rows.is_empty(), "there are no keys in {}", &table[2]);
        let head = "| Key | Default | Meaning |\n|---|---|---|";
        format!("<!-- keys {} {} -->\n\n{head}\n{}\n<!-- end of keys -->", &table[1], &table[2], rows.concat())
    });
    assert_current("docs/config.md", &generated);
}

fn assert_current(name: &str, generated: &str) {
    let path = repository().join(name);
    let written = std::fs::read_to_string(&path).unwrap_or_default();
    if written != generated {
        let diff = similar::TextDiff::from_lines(written.as_str(), generated).unified_diff().to_string();
        assert!(std::env::var_os("UPDATE_DOCS").is_some(), "{name} is stale; run this with UPDATE_DOCS=1\n{diff}");
        std::fs::write(path, generated).unwrap();
    }
}

struct Key {
    path: String,
    default: String,
    meaning: String,
}

impl Key {
    /// Its table, and its path from that table's section.
    fn place_among<'a>(&'a self, tables: &[&'a str]) -> (&'a str, &'a str) {
        let sections = tables.iter().flat_map(|table| table.split(' ').map(move |section| (*table, section)));
        let places = sections.filter_map(|(table, section)| {
            Some((table, self.path.strip_prefix(section)?.trim_start_matches("[]").strip_prefix('.')?))
        });
        places.min_by_key(|(_, rest)| rest.len()).unwrap_or(("the file", &self.path))
    }
}

/// Every key under `prefix`. One that holds further keys is given itself only if its comment states a default.
fn keys(prefix: &str, table: &Value) -> Vec<Key> {
    let mut found = Vec::new();
    for (name, schema) in table["properties"].as_object().unwrap() {
        let path = format!("{prefix}{name}");
        let inner = [(".", schema), (".NAME.", &schema["additionalProperties"]), ("[].", &schema["items"])];
        let inner = inner.into_iter().find(|(_, inner)| inner["properties"].is_object());
        let description = schema["description"].as_str().unwrap_or_default();
        let (meaning, in_words) = description.split_once(" Default: ").unwrap_or((description, ""));
        if inner.is_none() || !in_words.is_empty() {
            assert!(!meaning.is_empty(), "`{path}` needs a doc comment");
            let is_required = table["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let default = match (schema.get("default").filter(|value| **value != json!({})), in_words) {
                _ if is_required => "required".into(),
                (Some(value), "") => format!("`{value}`"),
                (Some(value), _) => panic!("`{path}` defaults to {value}, so its comment must not state a default"),
                (None, "") => "none".into(),
                (None, words) => words.trim_end_matches('.').into(),
            };
            found.push(Key { path: path.clone(), default, meaning: meaning.into() });
        }
        found.extend(inner.into_iter().flat_map(|(step, inner)| keys(&format!("{path}{step}"), inner)));
    }
    found
}
