//! Inputs within the limits, on which work that grows faster than its input would take minutes.

use serde_json::{Value, json};
use toolcrib_catalog::consolidate::consolidate;
use toolcrib_catalog::schema::{self, Detail, Renames};

use crate::catalog::catalog;
use crate::promptly;

/// An object whose fields are all required.
fn object(names: impl Iterator<Item = String>, field: &Value) -> Value {
    let names: Vec<_> = names.collect();
    json!({"properties": names.iter().map(|name| (name, field.clone())).collect::<Value>(), "required": names})
}

#[test]
fn a_schema_with_many_fields_is_written_out_promptly() {
    let schema = object((0..50_000).map(|number| format!("field{number}")), &json!({}));
    promptly(|| schema::plain(&schema));
    promptly(|| schema::signature(&schema, Detail::BRIEF));
    assert_eq!(promptly(|| schema::trimmed(schema.clone(), 0)), schema);
}

#[test]
fn many_names_with_no_legal_character_are_told_apart_promptly() {
    let mut schema = object(('\u{4E00}'..).take(20_000).map(String::from), &json!({}));
    promptly(|| Renames::apply(&mut schema, ""));
    assert_eq!(schema["properties"].as_object().unwrap().len(), 20_000);
    assert_eq!(schema["required"][19_999], "field_20000");
}

#[test]
fn many_references_to_one_large_schema_do_not_multiply_it_without_bound() {
    let mut schema = object((0..300).map(|number| format!("field{number}")), &json!({"$ref": "#/$defs/large"}));
    schema["$defs"]["large"] = json!({"enum": ["x".repeat(1 << 20)]});
    assert!(schema::plain(&schema).to_string().len() < 100 << 20);
    assert!(schema::signature(&schema, Detail::CALLABLE[0]).len() < 100 << 20);
}

#[test]
fn many_actions_on_one_entity_are_grouped_promptly() {
    let tools: Vec<_> = (0..20_000).map(|number| json!({"name": format!("get_job_by_key{number}")})).collect();
    let catalog = catalog(&tools);
    let groups = promptly(|| consolidate(&catalog, &Vec::from_iter(0..catalog.len())));
    assert_eq!(groups.iter().map(|group| group.members.len()).sum::<usize>(), 20_000);
}

#[test]
fn many_parameters_with_two_spellings_are_respelt_promptly() {
    let tool = |name: String| json!({"name": name, "inputSchema": {"properties": {&name: {}}}});
    let tools: Vec<_> = (0..15_000).flat_map(|n| [format!("item{n}_id"), format!("item{n}Id")]).map(tool).collect();
    assert_eq!(
        promptly(|| catalog(&tools).tool(1).validator().source_spelling("item0_id").map(String::from)).unwrap(),
        "item0Id"
    );
}
