//! Harness sessions, over the HTTP API, against a scripted model.

use serde_json::{Value, json};

use crate::support::{HttpServer, Running, Workspace, assert_contains, finish, program, repository};

const META_TOOLS: usize = 5;

/// A product with 70 tools: 24 core ones, a real server of 6, and four more apps of 10.
struct Product {
    workspace: Workspace,
    server: HttpServer,
    key: String,
}

impl Product {
    fn new(settings: &str) -> Self {
        let workspace = Workspace::new();
        let schema = json!({"type": "object", "properties": {"text": {"type": "string", "description": "What to work on. ".repeat(20)}}});
        let names =
            |app: &'static str, count: u8| (0..count).map(move |n| (app, format!("do_{}", char::from(b'a' + n))));
        let tools = names("core", 24).chain(["ads", "crm", "docs", "mail"].into_iter().flat_map(|app| names(app, 10)));
        workspace.catalog(tools.map(
            |(app, name)| json!({"app": app, "name": name, "description": "Does one thing.", "inputSchema": schema}),
        ));
        let shop =
            workspace.faulty("shop", &[]) + "include_tools = ['write', 'echo', 'raw', 'count', 'big', 'drop_table']";
        workspace.configure(&format!("catalogs = ['../tools.jsonl']\n{shop}\n[apps.core]\ntier = 'core'\n{settings}"));
        assert!(workspace.run(&["index"]).is_success);
        let key = workspace.run(&["keys", "create", "--service", "backend"]).stdout.trim().to_owned();
        Self { server: workspace.serve_http(&[]), workspace, key }
    }

    fn ok(&self, route: &str, body: impl ToString) -> Value {
        let (status, body) = self.server.api(&self.key, route, body);
        assert!(status < 300, "{status} {body}");
        body
    }

    /// Returns the session's path.
    fn open(&self, mut fields: Value) -> String {
        fields.as_object_mut().unwrap().entry("user").or_insert("ada".into());
        fields.as_object_mut().unwrap().entry("provider").or_insert("anthropic".into());
        format!("/v1/sessions/{}", self.ok("POST /v1/sessions", fields)["id"].as_str().unwrap())
    }

    fn get(&self, session: &str) -> Value {
        self.ok(&format!("GET {session}"), "")
    }

    /// One Anthropic call, with whatever else the request should have.
    fn call(&self, session: &str, name: &str, input: Value, mut rest: Value) -> Value {
        rest["calls"] = json!([{"type": "thinking"}, {"type": "tool_use", "id": "t1", "name": name, "input": input}]);
        self.ok(&format!("POST {session}/calls"), rest)
    }

    /// A model that loads the shop and uses it in one turn, then uses it again in the next.
    fn model(&self) -> (Running, String) {
        let write = |key| json!({"call": "shop__write", "arguments": {"key": key}});
        let steps = json!([{"call": "load_skill", "arguments": {"name": "shop"}}, write("one"), {"status": 429}, {"text": "first"}, write("two"), {"text": "second"}]);
        self.workspace.model(&steps)
    }
}

/// As text, so that the order of keys counts too.
fn items(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(Value::to_string).collect()
}

fn runs_two_turns(example: &str, is_append_only: bool) {
    let product = Product::new("");
    let (_model, url) = product.model();
    let runtime = program(if example.ends_with(".py") { "python" } else { "node" });
    let mut command = product.workspace.command(
        &runtime,
        &[repository().join("examples").join(example).to_str().unwrap(), "ada", "Note this.", "And this."],
    );
    command.env("TOOLCRIB_URL", product.server.base()).env("TOOLCRIB_KEY", &product.key).env("MODEL", "scripted");
    command
        .env("ANTHROPIC_BASE_URL", &url)
        .env("OPENAI_BASE_URL", format!("{url}/v1"))
        .env("ANTHROPIC_API_KEY", "none")
        .env("OPENAI_API_KEY", "none");
    let output = finish(command.env_remove("ANTHROPIC_AUTH_TOKEN"), "");
    assert_eq!(output.stdout, "first\nsecond\n", "{}", output.stderr);
    assert_eq!(product.workspace.journal("shop", "write"), ["one", "two"]);

    let requests = product.workspace.model_requests();
    assert_eq!(items(&requests[0]["tools"]).len(), 24 + META_TOOLS);
    assert!(!requests[0]["tools"].to_string().contains("shop__"));
    for pair in requests.windows(2) {
        let history = if pair[0].get("input").is_some() { "input" } else { "messages" };
        assert!(
            items(&pair[1][history]).starts_with(&items(&pair[0][history]))
                && items(&pair[1]["tools"]).starts_with(&items(&pair[0]["tools"]))
        );
        assert!(["system", "instructions"].iter().all(|field| pair[0][field] == pair[1][field]));
        // Deferred tools are no part of the prompt's prefix.
        let in_prefix = |request: &Value| {
            items(&request["tools"])
                .into_iter()
                .filter(|tool| !tool.contains(r#""defer_loading":true"#))
                .collect::<Vec<_>>()
        };
        assert!(!is_append_only || in_prefix(&pair[0]) == in_prefix(&pair[1]));
    }
}

#[test]
fn the_python_anthropic_example_loads_an_app_and_calls_it_within_a_turn() {
    runs_two_turns("python/anthropic_agent.py", true);
}

#[test]
fn the_typescript_anthropic_example_loads_an_app_and_calls_it_within_a_turn() {
    runs_two_turns("typescript/anthropic-agent.ts", true);
}

#[test]
fn the_python_openai_example_loads_an_app_and_calls_it_within_a_turn() {
    runs_two_turns("python/openai_agent.py", true);
}

#[test]
fn the_typescript_openai_example_loads_an_app_and_calls_it_within_a_turn() {
    runs_two_turns("typescript/openai-agent.ts", false);
}

#[test]
fn chat_does_the_same_with_every_provider() {
    let product = Product::new("");
    for (provider, path) in [("anthropic", ""), ("openai-chat", "/v1"), ("openai-responses", "/v1"), ("gemini", "")] {
        let (_model, url) = product.model();
        let mut chat = product.workspace.toolcrib(&[
            "chat",
            "--provider",
            provider,
            "--model",
            "scripted",
            "--base-url",
            &format!("{url}{path}"),
        ]);
        let output = finish(&mut chat, "Note this.\n\nAnd this.\n");
        assert_eq!(output.stdout, "first\nsecond\n", "{provider}: {}", output.stderr);
    }
    assert_eq!(product.workspace.journal("shop", "write").len(), 8);
}

#[test]
fn eval_compares_the_modes_and_runs_no_tool() {
    let product = Product::new("");
    let (write, end) = (json!({"call": "shop__write", "arguments": {}}), json!({"text": "done"}));
    let (_model, url) = product
        .workspace
        .model(&json!([write, end, {"call": "load_skill", "arguments": {"name": "shop"}}, write, end]));
    let queries = product.workspace.write(
        "queries.jsonl",
        json!({"query": "note this", "relevant": [{"app": "shop", "name": "write"}]}).to_string(),
    );
    let mut eval = product.workspace.toolcrib(&[
        "eval",
        "--agent",
        "--json",
        "--queries",
        &queries,
        "--model",
        "scripted",
        "--base-url",
        &url,
    ]);
    let report = finish(&mut eval, "").json();
    let figures = |figure: &str| ["direct", "progressive"].map(|mode| report[mode][figure].as_f64().unwrap());
    assert_eq!((figures("right_tool"), figures("round_trips")), ([1.0, 1.0], [2.0, 3.0]));
    assert_eq!(items(&product.workspace.model_requests()[0]["tools"]).len(), 70);
    assert!(figures("tokens")[0] > 0.0 && product.workspace.journal("shop", "write").is_empty());
}

#[test]
fn a_loaded_app_stays_with_its_session_across_a_restart_and_reaches_no_other() {
    let mut product = Product::new("");
    let [own, other_session, other_user] = ["ada", "ada", "bob"].map(|user| product.open(json!({"user": user})));
    let turn = product.call(&own, "load_skill", json!({"name": "shop"}), json!({}));
    product.server = product.workspace.serve_http(&[]);
    assert_eq!(product.get(&own)["tools"].to_string(), turn["tools"].to_string());
    assert_eq!(
        [own, other_session, other_user].map(|session| items(&product.get(&session)["loaded"]).len()),
        [6, 0, 0]
    );
}

#[test]
fn the_inline_and_dispatch_routes_leave_tools_untouched_until_a_rebase() {
    let product = Product::new("");
    for (widening, says) in [
        ("inline", r#""role":"system","content":[{"type":"tool_addition""#),
        ("dispatch", "Run these by name with call_tool"),
    ] {
        let session = product.open(json!({"widening": widening}));
        let before = product.get(&session);
        let turn = product.call(&session, "load_skill", json!({"name": "shop"}), json!({}));
        assert_eq!(turn["tools"].to_string(), before["tools"].to_string());
        assert_contains(&turn["messages"].to_string(), &[says]);
        assert_eq!(before["headers"].get("anthropic-beta").is_some(), widening == "inline");
        assert_eq!(
            product.ok(&format!("POST {session}/rebase"), "")["tools"].to_string().contains("shop__write"),
            widening == "inline"
        );
    }
}

#[test]
fn tools_loaded_in_a_turn_that_was_dropped_are_announced_by_the_next_load_and_only_once() {
    let product = Product::new("");
    let session = product.open(json!({}));
    let calls = json!([{"type": "tool_use", "id": "a", "name": "load_skill", "input": {"name": "shop"}}, {"type": "tool_use", "id": "b", "name": "core__do_a", "input": {}}]);
    assert_eq!(product.ok(&format!("POST {session}/calls"), json!({"calls": calls}))["messages"], json!([]));
    let references = || {
        product.call(&session, "load_skill", json!({"name": "shop"}), json!({}))["messages"]
            .to_string()
            .matches("tool_reference")
            .count()
    };
    assert_eq!([references(), references()], [6, 0]);
}

#[test]
fn the_first_message_preloads_only_an_app_that_it_clearly_needs() {
    let product = Product::new("");
    let loaded = |message: &str| items(&product.get(&product.open(json!({"message": message})))["loaded"]).len();
    assert_eq!([loaded("drop the old table in the shop"), loaded("drop the old table"), loaded("hello")], [6, 0, 0]);
}

#[test]
fn a_connection_that_is_taken_away_stops_calls_in_an_open_session() {
    let product = Product::new("");
    let session = product.open(json!({"connections": ["shop"]}));
    product.call(&session, "load_skill", json!({"name": "shop"}), json!({}));
    product.ok("PUT /v1/users/ada", json!({"connections": []}));
    assert_contains(
        &product.call(&session, "shop__write", json!({}), json!({}))["messages"].to_string(),
        &["shop is not connected"],
    );
    assert!(product.workspace.journal("shop", "write").is_empty());
}

#[test]
fn a_harness_runs_its_own_tools_under_their_real_names_and_the_rest_of_the_turn_runs_once() {
    let mut product = Product::new("");
    let schema = json!({"type": "object", "properties": {"$top": {"type": "integer"}}, "required": ["$top"]});
    product.ok(
        "PUT /v1/apps/own",
        json!({"tools": [{"name": "list.rows", "inputSchema": schema}], "core": ["list.rows"]}),
    );
    product.server = product.workspace.serve_http(&[]);
    let session = product.open(json!({}));
    let tool = product.get(&session)["tools"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(tool["input_schema"]["required"], json!(["top"]));

    let use_of =
        |id: &str, name: &Value, input: Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let calls = json!([
        use_of("a", &tool["name"], json!({"top": 3})),
        use_of("b", &json!("shop__write"), json!({"key": "once"})),
        use_of("c", &tool["name"], json!({}))
    ]);
    let turn = product.ok(&format!("POST {session}/calls"), json!({"calls": calls}));
    assert_eq!(
        (&turn["pending"], &turn["messages"]),
        (&json!([{"id": "a", "kind": "run", "app": "own", "name": "list.rows", "arguments": {"$top": 3}}]), &json!([]))
    );
    let turn = product
        .ok(&format!("POST {session}/calls"), json!({"calls": calls, "results": [{"id": "a", "text": "three rows"}]}));
    let results = items(&turn["messages"][0]["content"]);
    assert!(
        results[0].contains("three rows") && results[1].contains("once") && results[2].contains("is required"),
        "{results:?}"
    );
    assert_eq!(product.workspace.journal("shop", "write"), ["once"]);
    let dispatched =
        product.call(&session, "call_tool", json!({"name": tool["name"], "arguments": {"top": 3}}), json!({}));
    assert_eq!(dispatched["pending"][0]["arguments"], json!({"$top": 3}));
}

#[test]
fn a_call_that_needs_confirming_waits_for_the_harness_or_is_refused() {
    let product = Product::new("[policy]\nask = ['shop__write']");
    let refused = product.call(&product.open(json!({})), "shop__write", json!({}), json!({}));
    assert_contains(&refused["messages"].to_string(), &["without `confirms`"]);
    let session = product.open(json!({"confirms": true}));
    for accepted in [false, true] {
        let input = json!({"key": accepted.to_string()});
        assert_eq!(product.call(&session, "shop__write", input.clone(), json!({}))["pending"][0]["kind"], "confirm");
        product.call(&session, "shop__write", input, json!({"confirmations": [{"id": "t1", "accepted": accepted}]}));
    }
    assert_eq!(product.call(&session, "shop__drop_table", json!({}), json!({}))["pending"][0]["kind"], "confirm");
    assert_eq!(product.workspace.journal("shop", "write"), ["true"]);
}

#[test]
fn a_compound_with_a_destructive_call_waits_for_the_harness_too() {
    let calls = "[{ tool = 'shop__drop_table', arguments = {} }, { tool = 'shop__write', arguments = { key = 'k' } }]";
    let product = Product::new(&format!("[compounds.reset]\ndescription = 'Start over.'\ncalls = {calls}"));
    let session = product.open(json!({"confirms": true}));
    assert_eq!(product.call(&session, "compound__reset", json!({}), json!({}))["pending"][0]["kind"], "confirm");
    let accepted = json!({"confirmations": [{"id": "t1", "accepted": true}]});
    let reply = product.call(&session, "compound__reset", json!({}), accepted).to_string();
    assert!(!reply.contains("FAILED"), "{reply}");
    assert_eq!(product.workspace.journal("shop", "write").len(), 2);
}

#[test]
fn a_turn_that_is_sent_again_with_its_key_or_its_ids_runs_nothing_twice() {
    let product = Product::new("");
    let session = product.open(json!({}));
    let count = |key: &str| {
        product.call(&session, "shop__count", json!({}), json!({"idempotency_key": key}))["results"][0]["result"]["content"][0]["text"].take()
    };
    assert_eq!([count("a"), count("a"), count("b"), count("a")], ["1", "1", "2", "1"]);

    let calls = json!({"calls": [{"type": "tool_use", "id": "toolu_01A09q90qw90lq917835", "name": "shop__write", "input": {}}]});
    let [first, again] = [0, 1].map(|_| product.ok(&format!("POST {session}/calls"), &calls));
    assert!(first == again && product.workspace.journal("shop", "write").len() == 1);
}

#[test]
fn images_and_errors_come_back_in_each_providers_shape() {
    let product = Product::new("");
    let result = json!({"content": [{"type": "text", "text": "no"}, {"type": "image", "mimeType": "image/png", "data": "QUJD"}], "isError": true});
    let arguments = json!({"json": result.to_string()});
    let shapes = [
        ("anthropic", json!({"type": "tool_use", "id": "c", "name": "shop__raw", "input": arguments})),
        ("openai_chat", json!({"id": "c", "function": {"name": "shop__raw", "arguments": arguments.to_string()}})),
        (
            "openai_responses",
            json!({"type": "function_call", "call_id": "c", "name": "shop__raw", "arguments": arguments.to_string()}),
        ),
        ("gemini", json!({"functionCall": {"name": "shop__raw", "args": arguments}})),
    ];
    let messages = shapes.map(|(provider, call)| {
        let session = product.open(json!({"provider": provider}));
        format!("{provider}: {}", product.ok(&format!("POST {session}/calls"), json!({"calls": [call]}))["messages"])
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_session_that_cannot_be_opened_says_why() {
    let product = Product::new("");
    for (body, says) in [
        (json!({"provider": "anthropic"}), "`user` is required"),
        (json!({"user": "a", "provider": "gemini", "widening": "inline"}), "must be one of"),
    ] {
        assert_contains(
            &product.server.api(&product.key, "POST /v1/sessions", body).1.to_string(),
            &["bad_request", says],
        );
    }
}

#[test]
fn export_sets_aside_only_the_tool_that_a_provider_would_refuse() {
    let workspace = Workspace::new();
    let huge: Vec<_> = (0..20_000).map(|n| format!("value-{n}")).collect();
    let catalog = workspace.catalog([
        json!({"app": "a", "name": "fine", "inputSchema": {"type": "object"}}),
        json!({"app": "a", "name": "huge", "inputSchema": {"properties": {"x": {"enum": huge}}}}),
    ]);
    let output = workspace.run(&["export", "--provider", "openai-responses", "--catalog", &catalog]).stdout;
    let lines: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines[0]["tool"],
        json!({"type": "function", "name": "a__fine", "description": "a__fine", "parameters": {"type": "object", "properties": {}}, "strict": false})
    );
    assert_contains(&lines[1]["set_aside"].to_string(), &["over the limit"]);
}
