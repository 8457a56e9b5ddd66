//! Entity tools, and loading over MCP.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, hit_ids, text};

/// A server with four tools for each noun. It answers every call with its arguments.
fn shop(nouns: usize, settings: &str) -> Workspace {
    let id = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]});
    let title = json!({"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]});
    let nouns = ["order".to_owned()].into_iter().chain((1..nouns).map(|n| format!("{}thing", "x".repeat(n))));
    let tools = nouns.flat_map(|noun| {
        [
            json!({"name": format!("get_{noun}"), "inputSchema": id, "annotations": {"readOnlyHint": true}}),
            json!({"name": format!("list_{noun}s"), "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}),
            json!({"name": format!("create_{noun}"), "inputSchema": title}),
            json!({"name": format!("delete_{noun}"), "inputSchema": id, "annotations": {"destructiveHint": true}}),
        ]
    });
    let workspace = Workspace::new();
    let file = workspace.write("tools.json", tools.collect::<Value>().to_string());
    workspace.configure(&(workspace.faulty("shop", &["--tools", &file]) + settings));
    workspace
}

fn listed(mcp: &mut Mcp, id: &str) -> Value {
    mcp.tools().into_iter().find(|tool| tool["name"] == id).unwrap_or_default()
}

#[test]
fn tools_that_fit_only_by_entity_are_listed_so_with_their_most_dangerous_hint() {
    let workspace = shop(8, "");
    let mut mcp = workspace.serve();
    assert_eq!(mcp.tools().len(), 5 + 8);
    let order = listed(&mut mcp, "shop__manage_order");
    assert_eq!(order["inputSchema"]["properties"]["action"]["enum"], json!(["get", "list", "create", "delete"]));
    assert_eq!(order["annotations"]["destructiveHint"], true);

    let request = mcp.send(
        "tools/call",
        r#"{"name":"shop__manage_order","arguments":{"action":"get","id":9007199254740993,"title":null}}"#,
    );
    assert_eq!(mcp.text_of(request), r#"{"id": 9007199254740993}"#);
    assert_eq!(mcp.dispatch("shop__get_order", json!({"id": 1})), r#"{"id": 1}"#);
}

#[test]
fn an_entitys_arguments_are_checked_against_the_real_tool() {
    let workspace = shop(8, "");
    let mut mcp = workspace.serve();
    for (arguments, says) in [
        (json!({"action": "create"}), "`title` is required"),
        (json!({"action": "remove", "id": 1}), "`action` must be one of"),
        (json!({"id": 1}), "`action` must be one of"),
        (json!({"action": "list", "title": "x"}), "the action `list` has no field `title`"),
    ] {
        assert_contains(&text(&mcp.call("shop__manage_order", arguments)), &["was not run", says]);
    }
}

#[test]
fn policy_holds_for_each_action_of_an_entity() {
    let workspace = shop(9, "[policy]\ndeny = ['shop__delete_order']\nask = ['shop__create_order']");
    let mut mcp = workspace.serve();
    let order = listed(&mut mcp, "shop__manage_order");
    assert!(order.get("annotations").is_none() && !order.to_string().contains("delete"));
    assert_contains(&mcp.dispatch("shop__manage_order", json!({"action": "delete", "id": 1})), &["must be one of"]);
    assert_contains(
        &mcp.dispatch("shop__manage_order", json!({"action": "create", "title": "x"})),
        &["policy requires the user to confirm"],
    );
    let mut read =
        |arguments| text(&mcp.call("call_read_tool", json!({"name": "shop__manage_xthing", "arguments": arguments})));
    assert_eq!(read(json!({"action": "list"})), "{}");
    assert_contains(&read(json!({"action": "delete", "id": 1})), &["Use call_tool"]);
}

#[test]
fn a_rule_that_names_an_entity_holds_for_its_tools() {
    let workspace = shop(
        12,
        "[policy]\ndeny = ['shop__manage_order']\nask = ['shop__manage_xthing']\n[tools]\nmode = 'progressive'\ncore = ['shop__manage_xxthing']",
    );
    let mut mcp = workspace.serve();
    assert_eq!(mcp.tool_names()[5..], ["shop__manage_xxthing"]);
    assert_contains(&mcp.dispatch("shop__delete_order", json!({"id": 1})), &["Unknown tool"]);
    assert_contains(&mcp.dispatch("shop__list_xthings", json!({})), &["policy requires the user to confirm"]);
    assert!(workspace.run(&["doctor"]).is_success);
}

#[test]
fn a_pattern_for_an_entity_of_any_app_holds_for_its_tools() {
    for pattern in ["*__manage_order", "*__MANAGE_order", "SHOP__m?nage_order", "s*__m*_order"] {
        let workspace = shop(12, &format!("[policy]\ndeny = ['{pattern}']"));
        assert_contains(&workspace.serve().dispatch("shop__delete_order", json!({"id": 1})), &["Unknown tool"]);
    }
}

#[test]
fn a_pattern_holds_for_a_group_whose_name_has_been_given_a_number() {
    let field = |name: &str| json!({"type": "object", "properties": {name: {"enum": ["x".repeat(2_000)]}}});
    let large = ["create", "delete", "move", "update"].map(|verb| (format!("{verb}_order"), field(verb)));
    let displaced = ["get_cart", "delete_cart", "manage_cart"].map(|name| (name.to_owned(), json!({})));
    for (tools, pattern, member) in
        [(&large[..], "*_order_2", "shop__update_order"), (&displaced[..], "*_cart_2", "shop__delete_cart")]
    {
        let workspace = Workspace::new();
        workspace
            .catalog(tools.iter().map(|(name, schema)| json!({"app": "shop", "name": name, "inputSchema": schema})));
        workspace.configure(&format!("catalogs = ['../tools.jsonl']\n[policy]\ndeny = ['{pattern}']"));
        assert_contains(&workspace.run(&["call", member]).stderr, &["Unknown tool"]);
    }
}

#[test]
fn the_operator_can_regroup_rename_describe_and_hide() {
    let workspace = shop(
        3,
        "
        [apps.shop]
        hide = ['delete_x*']
        [apps.shop.tools.orders]
        description = 'Purchases.'
        actions = { one = 'get_order', all = 'list_orders' }
        [apps.shop.tools.things]
        from = 'manage_xthing'
        [apps.shop.tools.buy]
        from = 'create_order'
        description = 'Check out a basket.'
        [apps.shop.tools.oops]
        from = 'no_such_tool'",
    );
    let mut mcp = workspace.serve();
    let names = ["buy", "create_xxthing", "delete_order", "get_xxthing", "list_xxthings", "orders", "things"];
    assert_eq!(mcp.tool_names()[5..], names.map(|name| format!("shop__{name}")));
    assert_eq!(listed(&mut mcp, "shop__orders")["annotations"]["readOnlyHint"], true);
    assert_eq!(text(&mcp.call("shop__orders", json!({"action": "one", "id": 2}))), r#"{"id": 2}"#);
    assert_eq!(text(&mcp.call("shop__buy", json!({"title": "x"}))), r#"{"title": "x"}"#);
    assert_eq!(hit_ids(&mcp.find("basket")), ["shop__create_order"]);

    let preview = workspace.run(&["consolidate"]);
    assert_contains(
        &preview.stdout,
        &["shop: 10 tools", "become 5 tools", "orders(action)", "manage_xxthing(action)", "As they are: delete_order"],
    );
    assert_contains(&preview.stderr, &["[apps.shop.tools.oops] names `no_such_tool`"]);
}

#[test]
fn a_family_of_generated_tools_is_listed_as_one_and_called_by_its_values() {
    let workspace = Workspace::new();
    let names = ["us_east_1", "eu_west_1"]
        .into_iter()
        .flat_map(|region| (1..=450).map(move |account| format!("get_{region}_account_{account}_queues")));
    workspace.catalog(names.map(|name| json!({"app": "cloud", "name": name})));
    workspace.configure("catalogs = ['../tools.jsonl']");
    let mut mcp = workspace.serve();
    let id = "cloud__get_queues_by_region_account";
    assert_eq!(mcp.tool_names()[5..], [id]);
    assert_contains(
        &mcp.dispatch(id, json!({"region": "us-east-1", "account": 412})),
        &["cloud__get_us_east_1_account_412_queues was not run"],
    );
    assert_contains(
        &mcp.dispatch(id, json!({"region": "us_east_1", "account": "4120"})),
        &["`account` must be one of", "412"],
    );
}

#[test]
fn a_loaded_app_is_callable_at_once_and_the_list_stays_as_it_was() {
    let workspace = shop(2, "[tools]\nmode = 'progressive'");
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    let before = mcp.tools();
    assert_contains(
        &text(&mcp.call("load_skill", json!({"name": "Shop"}))),
        &["call_tool", r#"{"name":"shop__create_order""#, r#""required":["title"]"#],
    );
    assert_eq!(mcp.dispatch("shop__create_order", json!({"title": "x"})), r#"{"title": "x"}"#);
    assert_eq!(mcp.tools(), before);
    assert!(mcp.unread.is_empty());
}

#[test]
fn as_an_option_loading_widens_the_list_of_that_legacy_session_alone() {
    let workspace = shop(2, "[tools]\nmode = 'progressive'\nwiden = true");
    let server = workspace.serve_http(&[]);
    let [own, other] = [0, 1].map(|_| server.post(&[], "initialize", json!({})).session);
    let load = server.request(
        &[("mcp-session-id", &own)],
        "tools/call",
        json!({"name": "load_skill", "arguments": {"name": "shop"}}),
    );
    assert_contains(&load.send().unwrap().text().unwrap(), &["notifications/tools/list_changed"]);
    let count = |session: &str| {
        server.post(&[("mcp-session-id", session)], "tools/list", json!({})).message["result"]["tools"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([count(&own), count(&other)], [5 + 8, 5]);
}

#[test]
fn an_app_too_large_to_load_gives_its_entities_to_load_one_by_one() {
    let workspace = shop(32, "");
    let mut mcp = workspace.serve();
    let index = text(&mcp.call("load_skill", json!({"name": "shop"})));
    assert!(
        index.contains("too large to load whole")
            && index.contains("\nshop__manage_order\n")
            && !index.contains("inputSchema")
    );
    assert_contains(&text(&mcp.call("load_skill", json!({"name": "shop__manage_order"}))), &["create needs title."]);
    assert_contains(&mcp.find("shop__manage_order"), &["create needs title."]);
}
