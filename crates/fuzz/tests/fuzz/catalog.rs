use std::collections::HashSet;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolcrib_catalog::consolidate::{Merged, consolidate};
use toolcrib_catalog::schema::{self, Detail, Renames};
use toolcrib_catalog::{Catalog, Naming, ToolSet, is_legal_id, may_be_of_app, short_id, words};

use crate::{mutate, promptly, seeded};

fn schemas() -> impl Strategy<Value = Value> {
    mutate::json(serde_json::from_str(include_str!("samples/schema.json")).unwrap())
}

pub fn catalog(tools: &[Value]) -> Catalog {
    let lines: String = tools.iter().map(|tool| format!("{tool}\n")).collect();
    Catalog::new(vec![Arc::new(ToolSet::parse(lines.into(), Naming::App("app")))])
}

/// The tool with this schema, beside one that spells `boardId` another way, unless it is set aside.
fn catalog_with(schema: Value) -> Option<Catalog> {
    let other = json!({"name": "other", "inputSchema": {"properties": {"board_id": {}}}});
    Some(catalog(&[json!({"name": "tool", "inputSchema": schema}), other])).filter(|catalog| catalog.len() == 2)
}

/// For each property at any depth of a plain schema, arguments that set only that one.
fn arguments_for(schema: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        all.extend(arguments_for(field).into_iter().chain([json!(1)]).map(|inner| json!({name: inner})));
    }
    let branches = ["allOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    all.extend(branches.flat_map(arguments_for));
    all.extend(schema.get("items").into_iter().flat_map(arguments_for).map(|item| json!([item])));
    let values = schema.get("additionalProperties").into_iter().flat_map(arguments_for);
    all.extend(values.map(|value| json!({"any key": value})));
    all
}

fn names() -> impl Strategy<Value = String> {
    prop_oneof![
        mutate::odd_text(),
        mutate::text("git"),
        mutate::text("SHOP_listAllTheOrders of a-customer.byDateRange2")
    ]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_schema_is_mended_written_out_and_checked_against(
        schema in schemas(),
        arguments in mutate::json(json!({"board_id": "b", "$filter": {"next": {}}, "rows[]": [{"a.b": 1}], "map": {"k": {"1st": 2}}, "either": {}})),
    ) {
        let Some(catalog) = catalog_with(schema) else { return Ok(()) };
        promptly(|| {
            let schema = catalog.tool(0).input_schema();
            for form in [&schema, &schema::portable(&schema), &schema::trimmed(schema::without_noise(&schema), 100)] {
                assert_eq!(form["type"], "object");
                assert!(form["properties"].as_object().into_iter().flatten().all(|(_, field)| field.is_object()), "{form}");
            }
            assert!(schema::compiles(&schema::plain(&schema)), "{}", schema::plain(&schema));
            for detail in [Detail::BRIEF, Detail::CALLABLE[0]] {
                assert!(schema::signature(&schema, detail).len() < 200_000);
            }
            assert!(catalog.tool(0).validator().problems(&arguments).len() <= 16);
        });
    }

    #[test]
    fn respelt_parameters_map_back(schema in schemas()) {
        let Some(catalog) = catalog_with(schema) else { return Ok(()) };
        let tool = catalog.tool(0);
        let names = |schema: Value| Vec::from_iter(schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
        let own = |shown: String| tool.validator().source_spelling(&shown).map_or(shown, String::from);
        prop_assert_eq!(Vec::from_iter(names(tool.input_schema()).into_iter().map(own)), names(tool.mended_schema().0));
    }

    #[test]
    fn renamed_properties_map_back(schema in schemas()) {
        let real = schema::plain(&schema);
        let mut shown = real.clone();
        let renames = Renames::apply(&mut shown, "");
        let restore = |arguments: &Value| renames.restore(&to_raw_value(arguments).unwrap()).to_string();
        let restored: Vec<_> = arguments_for(&shown).iter().map(restore).collect();
        prop_assert_eq!(restored, Vec::from_iter(arguments_for(&real).iter().map(Value::to_string)));
    }

    #[test]
    fn an_id_is_legal_and_is_traced_to_its_app(app in names(), name in names()) {
        let id = short_id(&app, &name);
        prop_assert!(is_legal_id(&id) && may_be_of_app(&id, &app), "{id}");
        prop_assert!(words::split(&name).all(|word| !word.is_empty()));
    }

    #[test]
    fn each_grouped_tool_is_in_one_group_and_can_be_selected(tools in mutate::json(json!([
        {"name": "get_job", "description": "Gets one. Fast.", "inputSchema": {"properties": {"id": {"default": 1}}, "required": ["id"]}},
        {"name": "create_job", "inputSchema": {"properties": {"action": {"type": "string"}, "id": {}}}},
        {"name": "APP_LIST_JOBS_FOR_A_USER"}, {"name": "deleteUserJob", "annotations": {"destructiveHint": true}},
        {"name": "a", "http": "GET /v1/pets"}, {"name": "b", "http": "POST /v1/pets/{id}/archive"}, {"name": "c", "http": "PUT /v1/pets/{id}"},
    ])), family in mutate::text("get_account_N_buckets")) {
        let mut tools = tools.as_array().cloned().unwrap_or_default();
        tools.extend((0..24).map(|number| json!({"name": family.replace('N', &number.to_string())})));
        let catalog = catalog(&tools);
        prop_assert!((0..catalog.len()).all(|index| catalog.resolve(catalog.tool(index).id()) == Some(index)));
        let mut seen = HashSet::new();
        for group in promptly(|| consolidate(&catalog, &Vec::from_iter(0..catalog.len()))) {
            prop_assert!(schema::compiles(&Merged::of(&catalog, &group).schema));
            for member in &group.members {
                prop_assert!(seen.insert(member.tool));
                prop_assert_eq!(group.select(&member.values), Some(member));
            }
        }
    }
}
