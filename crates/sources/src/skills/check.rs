//! Holds a skill to the letter of the specification, as it must be to work in every client.

use std::path::Path;

use serde_json::Value;
use toolcrib_catalog::text::nearest;

use super::front_matter::SkillFile;

/// Each field, whether it is required, and the most characters that it may have.
const TEXT_FIELDS: [(&str, bool, usize); 5] = [
    ("name", true, 64),
    ("description", true, 1_024),
    ("license", false, usize::MAX),
    ("compatibility", false, 500),
    ("allowed-tools", false, usize::MAX),
];

/// What is wrong with this `SKILL.md`.
pub fn check(file: &Path) -> Vec<String> {
    let fields = match SkillFile::read(file).and_then(|skill| skill.fields()) {
        Ok(fields) => fields,
        Err(why) => return vec![why],
    };
    let mut problems = Vec::new();
    if !file.ends_with("SKILL.md") {
        problems.push("the file must be named SKILL.md, in capitals".into());
    }
    for (key, is_required, max_chars) in TEXT_FIELDS {
        problems.extend(match &fields[key] {
            Value::Null => is_required.then(|| format!("`{key}` is missing")),
            Value::String(text) if text.trim().is_empty() => Some(format!("`{key}` is empty")),
            Value::String(text) => Some(text.chars().count())
                .filter(|chars| *chars > max_chars)
                .map(|chars| format!("`{key}` has {chars} characters; the limit is {max_chars}")),
            _ => Some(format!("`{key}` must be one string")),
        });
    }
    if let Some(name) = fields["name"].as_str() {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
        if !name.split('-').all(is_word) {
            problems.push("`name` must be lower-case letters and digits, with single hyphens between them".into());
        }
        let folder = super::folder_name(file);
        problems.extend((name != folder).then(|| format!("`name` must be that of its folder, `{folder}`")));
    }
    if fields
        .get("metadata")
        .is_some_and(|metadata| !metadata.as_object().is_some_and(|map| map.values().all(Value::is_string)))
    {
        problems.push("`metadata` must map names to strings; quote numbers, and write lists as one string".into());
    }
    let known = || TEXT_FIELDS.iter().map(|(key, ..)| *key).chain(["metadata"]);
    for key in
        fields.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| known().all(|known| known != *key))
    {
        let advice =
            nearest(key, known()).map_or("move it under `metadata`".into(), |meant| format!("did you mean `{meant}`?"));
        problems.push(format!("`{key}` is not a field of the format; {advice}"));
    }
    problems
}
