//! Pipedream's `configurable_props` as JSON Schema.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

/// The tool that lists the values of a prop with remote options.
pub(super) const CHOICES_TOOL: &str = "list_choices";

pub(super) fn name(prop: &Value) -> &str {
    prop["name"].as_str().unwrap_or_default()
}

/// Whether a model may set it. An account, above all, it may not.
pub(super) fn is_input(prop: &Value) -> bool {
    let kind = prop["type"].as_str().unwrap_or_default();
    let is_platforms =
        ["app", "alert", "dir", "data_store", "$.service.db"].contains(&kind) || kind.starts_with("$.interface");
    !is_platforms && ["hidden", "disabled", "readOnly"].iter().all(|flag| prop[flag] != true)
}

fn is_required(prop: &Value) -> bool {
    is_input(prop) && prop["optional"] != true && prop["default"].is_null()
}

/// The label and the value of an option, in any of its three forms.
pub(super) fn option(option: &Value) -> (&Value, &Value) {
    let option = option.get("__lv").or(option.get("lv")).unwrap_or(option);
    option.get("value").map_or((option, option), |value| (&option["label"], value))
}

pub(super) fn schema(props: &[Value]) -> Value {
    let inputs = props.iter().filter(|prop| is_input(prop));
    let mut seen = HashSet::new();
    json!({
        "type": "object",
        "properties": inputs.clone().map(|prop| (name(prop).to_owned(), field(prop))).collect::<Map<_, _>>(),
        "required": props.iter().filter(|prop| is_required(prop)).map(name).filter(|name| seen.insert(*name)).collect::<Vec<_>>(),
        "additionalProperties": inputs.clone().any(|prop| prop["reloadProps"] == true),
    })
}

fn field(prop: &Value) -> Value {
    let kind = prop["type"].as_str().unwrap_or_default();
    let (kind, is_list) = kind.strip_suffix("[]").map_or((kind, false), |kind| (kind, true));
    let mut field = match kind {
        "string" | "integer" | "boolean" | "object" => json!({"type": kind}),
        "sql" => {
            json!({"type": "object", "properties": {"query": {"type": "string"}, "params": {"type": "array", "items": {}}}})
        }
        _ if kind.starts_with("$.") => json!({"type": "string"}),
        _ => json!({}),
    };
    let mut notes: Vec<_> =
        prop["description"].as_str().or(prop["label"].as_str()).map(String::from).into_iter().collect();
    let options: Vec<_> = prop["options"].as_array().into_iter().flatten().map(option).collect();
    if !options.is_empty() {
        // The values need not be of the declared type.
        field = json!({"enum": options.iter().map(|(_, value)| value).collect::<Vec<_>>()});
        let labelled =
            options.iter().filter(|(label, value)| label != value).map(|(label, value)| format!("{value} is {label}"));
        notes.extend(Some(labelled.collect::<Vec<_>>().join(", ")).filter(|labels| !labels.is_empty()));
    }
    if prop["remoteOptions"] == true {
        // Remote options of a string are often numbers.
        field = if kind == "string" { json!({"type": ["string", "integer"]}) } else { field };
        notes.push(format!("(This app's {CHOICES_TOOL} gives the values.)"));
    }
    notes.extend(
        (prop["reloadProps"] == true)
            .then(|| "(More fields depend on it. If one is missing, the reply lists them.)".into()),
    );
    for (keyword, value) in
        [("minimum", &prop["min"]), ("maximum", &prop["max"])].into_iter().filter(|(_, value)| value.is_number())
    {
        field[keyword] = value.clone();
    }
    if is_list {
        field = json!({"type": "array", "items": field});
    }
    if !prop["default"].is_null() && prop["secret"] != true {
        field["default"] = prop["default"].clone();
    }
    if !notes.is_empty() {
        field["description"] = notes.join(" ").into();
    }
    field
}

pub(super) fn choices_tool() -> Value {
    json!({
        "name": CHOICES_TOOL,
        "description": "List the values that a field of one of this app's actions can take, each with its label.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "action": {"type": "string", "description": "The id of its tool"},
                "field": {"type": "string"},
                "values": {"type": "object", "description": "The action's other fields so far, on which the choices may depend"},
                "query": {"type": "string", "description": "Text to search the choices for"},
                "next": {"type": "object", "description": "From an earlier reply, for its next page"},
            },
            "required": ["action", "field"],
            "additionalProperties": false,
        },
        "annotations": {"readOnlyHint": true},
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_name_that_two_props_share_is_required_once() {
        assert_eq!(schema(&[json!({"name": "a"}), json!({"name": "a"})])["required"], json!(["a"]));
    }

    #[test]
    fn props_become_a_schema_without_what_a_model_may_not_set() {
        let props = json!([
            {"name": "slack", "type": "app", "app": "slack"},
            {"name": "ids", "type": "integer[]", "min": 1},
            {"name": "style", "type": "string", "optional": true, "options": ["a", {"label": "Bold", "value": "b"}, {"__lv": {"label": "c", "value": "c"}}]},
            {"name": "size", "type": "integer", "default": 5},
            {"name": "inner", "type": "string", "hidden": true},
            {"name": "new", "type": "hologram"},
        ]);
        let properties = json!({
            "ids": {"type": "array", "items": {"type": "integer", "minimum": 1}},
            "style": {"enum": ["a", "b", "c"], "description": r#""b" is "Bold""#},
            "size": {"type": "integer", "default": 5},
            "new": {},
        });
        assert_eq!(
            schema(props.as_array().unwrap()),
            json!({"type": "object", "properties": properties, "required": ["ids", "new"], "additionalProperties": false})
        );
    }

    /// Each key that is read, with a value that is right for some key.
    fn odd_prop() -> impl Strategy<Value = Value> {
        let keys = "name type type optional default options min max remoteOptions reloadProps label description secret";
        let values = json!([
            null, true, -1, 0.5, "", "a", "app", "string", "integer[]", "sql", "$.x[]", "[]", [], {}, [null, "a", "a"],
            [{"value": {}}, {"__lv": {"label": "Bold", "value": "b"}}, {"lv": 1}],
        ]);
        let field = (select(Vec::from_iter(keys.split(' '))), select(values.as_array().unwrap().clone()));
        prop::collection::vec(field, 0..12).prop_map(Value::from_iter)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_props_become_a_schema_that_compiles(props in prop::collection::vec(odd_prop(), 0..6)) {
            let schema = schema(&props);
            prop_assert!(toolcrib_catalog::schema::compiles(&schema), "{schema}");
        }
    }
}
