use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::schema::Validator;
use crate::{Naming, ToolSet};

fn grouped(app: &str, tools: impl IntoIterator<Item = Value>) -> (Catalog, Vec<Group>) {
    let lines: String = tools.into_iter().map(|tool| format!("{tool}\n")).collect();
    let catalog = Catalog::new(vec![Arc::new(ToolSet::parse(lines.into(), Naming::App(app)))]);
    let groups = consolidate(&catalog, &(0..catalog.len()).collect::<Vec<_>>());
    (catalog, groups)
}

/// Each group as `name: action action`.
fn outline(app: &str, tools: impl IntoIterator<Item = Value>) -> Vec<String> {
    let actions =
        |group: &Group| group.members.iter().map(|member| member.values.join("/")).collect::<Vec<_>>().join(" ");
    grouped(app, tools).1.iter().map(|group| format!("{}: {}", group.name, actions(group))).collect()
}

fn named(names: &str) -> Vec<Value> {
    names.split_whitespace().map(|name| json!({"name": name})).collect()
}

#[test]
fn siblings_become_one_tool_and_a_neighbouring_entity_stays_apart() {
    let names = "create_meta_ad_campaign get_meta_campaign_info update_meta_ad_campaign_status list_meta_ad_campaigns \
                 create_meta_ad_set get_meta_ad_sets create_meta_ad";
    assert_eq!(
        outline("meta", named(names)),
        ["manage_meta_ad_campaign: get_campaign list create update_status", "manage_meta_ad_set: list create"]
    );
}

#[test]
fn a_write_is_never_filed_under_an_entity_that_only_resembles_its_own() {
    assert_eq!(
        outline("shop", named("list_draft_orders create_draft_order delete_order")),
        ["manage_draft_order: list create"]
    );
}

#[test]
fn tools_are_never_grouped_by_platform_or_by_verb() {
    assert!(outline("shop", named("get_shop_info update_shop list_orders list_customers list_products")).is_empty());
}

#[test]
fn the_same_noun_under_different_owners_is_different_entities() {
    let names = "HUB_LIST_COMMENTS_FOR_AN_ISSUE HUB_CREATE_AN_ISSUE_COMMENT HUB_GET_A_GIST_COMMENT HUB_DELETE_COMMENT_FROM_GIST HUB_UPDATE_COMMENT";
    assert_eq!(outline("hub", named(names)), ["manage_gist_comment: get delete", "manage_issue_comment: list create"]);
}

#[test]
fn paths_decide_where_there_are_any() {
    let requests = [
        "GET /v1/pets",
        "POST /v1/pets",
        "GET /v1/pets/{id}",
        "POST /v1/pets/{id}/archive",
        "GET /v1/pets/{id}/toys",
        "DELETE /v1/pets/{id}/toys/{toy}",
    ];
    let tools = requests.iter().enumerate().map(|(n, http)| json!({"name": format!("operation{n}"), "http": http}));
    assert_eq!(outline("zoo", tools), ["manage_pet: get list archive create", "manage_pet_toy: list delete"]);
}

#[test]
fn a_family_that_differs_only_by_values_becomes_one_tool_with_those_as_arguments() {
    let mut tools = Vec::new();
    for (region, account) in
        ["us_east_1", "eu_west_2"].into_iter().flat_map(|region| (1..=500).map(move |account| (region, account)))
    {
        tools.extend(named(&format!(
            "get_{region}_account_{account}_compute_instances get_{region}_account_{account}_buckets"
        )));
    }
    let (catalog, groups) = grouped("cloud", tools);
    let [family] = &groups[..] else { panic!("{}", groups.len()) };
    assert_eq!(
        (family.name.as_str(), family.selectors.join(" ")),
        ("get_resource_by_region_account", "region account resource".into())
    );
    let chosen = family.select(&["us-east-1", "412", "compute_instances"].map(String::from)).unwrap();
    assert_eq!(catalog.tool(chosen.tool).name(), "get_us_east_1_account_412_compute_instances");
    assert!(Merged::of(&catalog, family).schema.to_string().len() <= MAX_SCHEMA_BYTES);
}

#[test]
fn the_schema_says_what_each_action_needs_and_yields_its_selector_to_a_members_own_field() {
    let tools = [
        json!({"name": "get_job", "inputSchema": {"properties": {"id": {"type": "string"}}, "required": ["id"]}}),
        json!({"name": "create_job", "inputSchema": {"properties": {"action": {"type": "string"}}}}),
    ];
    let (catalog, groups) = grouped("cron", tools);
    let fields = json!({
        "tool_action": {"type": "string", "enum": ["get", "create"], "description": "get needs id."},
        "id": {"type": "string", "description": "[get]"}, "action": {"type": "string", "description": "[create]"}});
    assert_eq!(
        Merged::of(&catalog, &groups[0]).schema,
        json!({"type": "object", "properties": fields, "required": ["tool_action"]})
    );
}

/// A field's schema, and a value that passes it.
fn field() -> impl Strategy<Value = (Value, Value)> {
    let long_choice: Vec<_> = (0..150).map(|n| format!("choice-{n}")).collect();
    prop::sample::select(vec![
        (json!({"type": "string", "maxLength": 4}), json!("text")),
        (json!({"type": "integer", "default": 1}), json!(7)),
        (json!({"type": "array"}), json!([1, "a"])),
        (json!({"enum": long_choice}), json!("choice-9")),
        (json!({"oneOf": [{"type": "null"}, {"$ref": "#/$defs/node"}]}), json!({"next": {"next": {}}})),
    ])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn every_operation_is_reachable_with_the_same_arguments_through_a_schema_within_the_limit(
        tools in prop::collection::btree_map(
            "(get|list|create|update|delete|batch_update)_(ad|ad_set|board_card|card)(|s|_name|_by_id)",
            prop::collection::btree_map("id|name|action|filter|a|b|c", field(), 0..6),
            2..24,
        )
    ) {
        let definitions = tools.iter().map(|(name, fields)| {
            let properties: serde_json::Map<_, _> = fields.iter().map(|(name, (schema, _))| (name.clone(), schema.clone())).collect();
            let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
            json!({"name": name, "inputSchema": {"properties": properties, "required": fields.keys().collect::<Vec<_>>(), "$defs": {"node": node}}})
        });
        let (catalog, groups) = grouped("app", definitions);
        let mut seen = std::collections::HashSet::new();
        for group in &groups {
            let schema = Merged::of(&catalog, group).schema;
            prop_assert!(schema.to_string().len() <= MAX_SCHEMA_BYTES && !schema.to_string().contains("$ref"));
            let merged = Validator::new(schema);
            for member in &group.members {
                let tool = catalog.tool(member.tool);
                let mut arguments: Value = tools[tool.name()].iter().map(|(name, (_, value))| (name.clone(), value.clone())).collect();
                prop_assert!(seen.insert(member.tool) && tool.validator().problems(&arguments).is_empty());
                prop_assert!(arguments.get(&group.selectors[0]).is_none());
                arguments[&group.selectors[0]] = member.values[0].as_str().into();
                prop_assert_eq!(merged.problems(&arguments), Vec::<String>::new());
                prop_assert_eq!(group.select(&member.values), Some(member));
            }
        }
    }
}
