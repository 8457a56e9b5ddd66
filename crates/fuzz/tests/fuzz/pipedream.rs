use proptest::prelude::*;
use serde_json::json;

use crate::{mutate, seeded};

// Outside its crate, it can be reached only through a server.
#[expect(dead_code, reason = "only the conversion is fuzzed")]
#[path = "../../../sources/src/platforms/pipedream/props.rs"]
mod props;

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_props_become_a_schema_that_compiles(props in mutate::json(json!([
        {"name": "slack", "type": "app"},
        {"name": "ids", "type": "integer[]", "min": 1, "remoteOptions": true, "reloadProps": true},
        {"name": "style", "type": "string", "optional": true, "options": ["a", {"__lv": {"label": "Bold", "value": "b"}}]},
        {"name": "query", "type": "sql", "label": "Query", "default": 5},
    ]))) {
        let schema = props::schema(props.as_array().map_or(&[], Vec::as_slice));
        prop_assert!(toolcrib_catalog::schema::compiles(&schema), "{schema}");
    }
}
