//! Checks arguments before a call, in words that let a model get the next try right.

use indexmap::IndexSet;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value};

use super::portable::flatten_root;
use super::spelling::only_other_spelling;
use super::{plain, properties, required_names};
use crate::text::{clip, nearest, squash};

const MAX_PROBLEMS: usize = 8;
const PROBLEM_BYTES: usize = 400;

/// A tool's input schema, compiled.
pub struct Validator {
    compiled: Option<jsonschema::Validator>,
    field_names: IndexSet<String>,
    /// Fields that are shown under another spelling, each with the source's.
    pub(crate) respelt: Vec<(String, String)>,
}

impl Validator {
    /// Never fails, since a broken schema must not make its tool uncallable.
    pub fn new(schema: Value) -> Self {
        // `format` is only an annotation in MCP's dialect, and servers accept more than it says.
        let compile = |schema: &Value| jsonschema::options().should_validate_formats(false).build(schema).ok();
        // A schema that does not compile is checked as far as it can be. For the rest, the tool has the last word.
        let required = || serde_json::json!({"required": required_names(&schema).collect::<Vec<_>>()});
        let compiled = compile(&schema).or_else(|| compile(&plain(&schema))).or_else(|| compile(&required()));
        let field_names = properties(&flatten_root(&schema)).map(|(name, _)| name.clone()).collect();
        Self { compiled, field_names, respelt: Vec::new() }
    }

    /// What is wrong with these arguments, a sentence each. Empty when they are valid.
    pub fn problems(&self, arguments: &Value) -> Vec<String> {
        let Some(given) = arguments.as_object() else { return vec!["the arguments must be a JSON object".into()] };
        let mut problems = Vec::new();
        if let Some(compiled) = self.compiled.as_ref().filter(|compiled| !compiled.is_valid(arguments)) {
            problems.extend(compiled.iter_errors(arguments).take(MAX_PROBLEMS).map(|error| describe(&error)));
        }
        // Most schemas allow unknown fields and most tools ignore them, so `dryRun` for `dry_run` would run for real.
        let is_invalid = !problems.is_empty();
        for name in given.keys().filter(|name| !self.has_field(name)).take(MAX_PROBLEMS) {
            match nearest(name, self.absent_fields(given)) {
                Some(meant) if is_invalid || squash(meant) == squash(name) => {
                    problems.push(format!("`{}` is not a field; did you mean `{meant}`?", clip(name, 80)));
                }
                _ => {}
            }
        }
        problems
    }

    /// The absent field of which `name`, which is no field, is merely another spelling.
    pub fn field_meant(&self, name: &str, given: &Map<String, Value>) -> Option<&str> {
        let fields = self.field_names.iter().map(String::as_str);
        let meant = (!self.has_field(name)).then(|| only_other_spelling(name, fields))??;
        let is_only_one = only_other_spelling(meant, given.keys().map(String::as_str)).is_some();
        is_only_one.then_some(meant)
    }

    /// The source's spelling of a field, where another is shown.
    pub fn source_spelling(&self, shown: &str) -> Option<&str> {
        self.respelt.iter().find(|(name, _)| name == shown).map(|(_, own)| own.as_str())
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.field_names.contains(name)
    }

    fn absent_fields<'a>(&'a self, given: &'a Map<String, Value>) -> impl Iterator<Item = &'a str> {
        self.field_names.iter().filter(|name| !given.contains_key(*name)).map(String::as_str)
    }
}

/// Whether a client that compiles this schema would succeed.
pub fn compiles(schema: &Value) -> bool {
    jsonschema::validator_for(schema).is_ok()
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let subject = if path.is_empty() { "the input".to_owned() } else { format!("`{path}`") };
    let sentence = match error.kind() {
        ValidationErrorKind::Required { property } => {
            let dot = if path.is_empty() { "" } else { "." };
            format!("`{path}{dot}{}` is required", property.as_str().unwrap_or_default())
        }
        ValidationErrorKind::Enum { options } => {
            let names = options.as_array().into_iter().flatten().filter_map(Value::as_str);
            let meant = error.instance().as_str().and_then(|given| nearest(given, names));
            let hint = meant.map(|meant| format!(" (did you mean \"{meant}\"?)")).unwrap_or_default();
            format!("{subject}{hint} must be one of {options}")
        }
        // Masked, because an argument may be long or secret.
        _ => {
            let message = error.masked_with(subject.as_str()).to_string();
            if path.is_empty() || message.contains(&subject) { message } else { format!("{subject}: {message}") }
        }
    };
    clip(&sentence, PROBLEM_BYTES).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn clone_tool() -> Validator {
        Validator::new(json!({"type": "object", "required": ["repo_url"], "properties": {
            "repo_url": {"type": "string", "format": "uri"}, "dry_run": {"type": "boolean"},
            "mode": {"enum": ["shallow", "full"]}}}))
    }

    #[test]
    fn a_misspelt_field_is_named_with_the_one_that_was_meant() {
        assert_eq!(
            clone_tool().problems(&json!({"repoUrl": "x"})),
            ["`repo_url` is required", "`repoUrl` is not a field; did you mean `repo_url`?"]
        );
    }

    #[test]
    fn a_misspelt_optional_field_is_not_silently_ignored() {
        let problems = clone_tool().problems(&json!({"repo_url": "x", "dryRun": true}));
        assert_eq!(problems, ["`dryRun` is not a field; did you mean `dry_run`?"]);
        assert!(clone_tool().problems(&json!({"repo_url": "not a uri", "unrelated": 1})).is_empty());
    }

    #[test]
    fn a_wrong_value_names_its_field_and_what_would_do() {
        assert_eq!(
            clone_tool().problems(&json!({"repo_url": 7, "mode": "Shallow"})),
            [
                r#"`repo_url` is not of type "string""#,
                r#"`mode` (did you mean "shallow"?) must be one of ["shallow","full"]"#
            ]
        );
    }

    #[test]
    fn a_schema_that_does_not_compile_still_checks_required_fields() {
        let validator =
            Validator::new(json!({"required": ["a"], "properties": {"a": {"$ref": "https://example.invalid/a"}}}));
        assert!(validator.problems(&json!({"a": 1})).is_empty());
        assert_eq!(validator.problems(&json!({})), ["`a` is required"]);
    }

    #[test]
    fn a_pattern_that_does_not_compile_leaves_the_other_checks_on() {
        for pattern in ["(", r"\p{NoSuchClass}", r"\p{İL}"] {
            let validator =
                Validator::new(json!({"properties": {"name": {"pattern": pattern}, "count": {"type": "integer"}}}));
            assert_eq!(
                validator.problems(&json!({"name": "a", "count": "1"})),
                [r#"`count` is not of type "integer""#]
            );
        }
    }
}
