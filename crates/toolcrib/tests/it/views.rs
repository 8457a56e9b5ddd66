//! A user sees only the apps that they have connected and that their plan allows.

use serde_json::{Value, json};

use crate::support::{HttpServer, Workspace, assert_contains, eventually, modern, text};

const CONFIG: &str = "
catalogs = ['../tools.jsonl']
default_plan = 'free'
connect_link = 'https://product.example/connect/{app}?user={user}'
[plans.free]
apps = ['shop', 'mail', 'web']
deny = ['shop__refund*']
[plans.pro]
[tools]
core = ['web__*']";

struct Product {
    workspace: Workspace,
    server: HttpServer,
    key: String,
}

impl Product {
    fn new() -> Self {
        let workspace = Workspace::new();
        let tools = [
            ("shop", "list_orders"),
            ("shop", "refund_order"),
            ("mail", "send_email"),
            ("ads", "create_campaign"),
            ("web", "search_pages"),
        ];
        workspace.catalog(tools.map(|(app, name)| json!({"app": app, "name": name})));
        workspace.configure(CONFIG);
        let key = format!("Bearer {}", workspace.run(&["keys", "create", "ada & co"]).stdout.trim());
        assert!(workspace.run(&["user", "ada & co", "--connect", "shop,ads"]).is_success);
        Self { server: workspace.serve_http(&[]), workspace, key }
    }

    fn list(&self) -> String {
        let headers = [
            ("authorization", self.key.as_str()),
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/list"),
        ];
        self.server.post(&headers, "tools/list", modern(json!({}), json!({}))).message["result"].to_string()
    }

    fn call(&self, name: &str, arguments: Value) -> String {
        text(
            &self.server.call(&[("authorization", &self.key)], json!({"name": name, "arguments": arguments})).message["result"],
        )
    }
}

#[test]
fn what_a_plan_excludes_does_not_exist_even_if_it_is_connected() {
    let product = Product::new();
    assert_contains(&product.list(), &["shop__list_orders", "web__search_pages", r#""cacheScope":"private""#]);
    let shown = [
        product.list(),
        product.call("find_tools", json!({"queries": ["create campaign", "refund order"]})),
        product.call("load_skill", json!({})),
        product.call("load_skill", json!({"name": "shop"})),
        product.call("connect_app", json!({"app": "advertising"})),
    ];
    assert!(
        shown.iter().all(|text| !text.contains("campaign") && !text.contains("refund") && !text.contains("ads,")),
        "{shown:?}"
    );
    assert_contains(&product.call("call_tool", json!({"name": "ads__create_campaign"})), &["Unknown tool"]);
}

#[test]
fn an_app_that_could_be_connected_is_named_with_its_link_wherever_it_is_wanted() {
    let product = Product::new();
    let list = product.list();
    assert!(list.contains("Not connected: mail.") && !list.contains("send_email"));
    for (name, arguments) in [
        ("connect_app", json!({"app": "Mail"})),
        ("find_tools", json!({"queries": ["send email"]})),
        ("find_tools", json!({"queries": ["write to someone"], "apps": ["mail"]})),
        ("load_skill", json!({"name": "mail"})),
        ("call_tool", json!({"name": "mail__send_email"})),
    ] {
        assert_contains(
            &product.call(name, arguments),
            &["mail is not connected", "https://product.example/connect/mail?user=ada%20%26%20co"],
        );
    }
}

#[test]
fn a_new_plan_or_connection_reaches_a_running_gateway() {
    let product = Product::new();
    assert_contains(
        &product.workspace.run(&["user", "ada & co", "--plan", "gold"]).stderr,
        &["no plan named `gold`", "free, pro"],
    );
    assert!(product.workspace.run(&["user", "ada & co", "--plan", "pro"]).is_success);
    eventually("the plan holds, with the connections kept", || product.list().contains("ads__create_campaign"));
}

#[test]
fn budget_counts_what_one_caller_sees_layer_by_layer() {
    let Product { workspace, .. } = Product::new();
    let budget = workspace.run(&["budget", "--json", "--user", "ada & co"]).json();
    assert_eq!(
        [&budget["layers"][0]["ids"], &budget["layers"][3]["ids"]],
        [&json!(["web__search_pages"]), &json!(["shop__list_orders"])]
    );
    let sum: u64 = budget["layers"].as_array().unwrap().iter().map(|layer| layer["tokens"].as_u64().unwrap()).sum();
    assert_eq!((&budget["total"]["tokens"], &budget["total"]["tools"]), (&json!(sum), &json!(8)));
    assert_eq!(workspace.run(&["budget", "--json", "--plan", "pro"]).json()["everything"]["tools"], 5);
}
