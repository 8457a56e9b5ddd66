//! Every route and meta-tool, tried by someone who should get nothing from it.

use serde_json::{Value, json};

use crate::support::postgres::Postgres;
use crate::support::{HttpServer, Workspace, assert_contains, eventually, finish, program, text};

#[test]
fn each_route_refuses_a_request_with_no_key_or_with_that_of_another_role() {
    // Even where callers without a key are let in.
    for settings in ["", "[http]\nanonymous = true"] {
        let workspace = Workspace::with_faulty(&[], settings);
        let [bo, backend, admin] =
            [&["bo"][..], &["--service", "backend"], &["--admin", "root"]].map(|args| workspace.key(args));
        let server = workspace.serve_http(&[]);
        let session =
            server.api(&backend, "POST /v1/sessions", json!({"user": "ada", "provider": "anthropic"})).1["id"].take();
        let document = server.api("", "GET /openapi.json", "").1;
        let described = document["paths"].as_object().unwrap().iter();
        let described = described.flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
        });
        let routes: Vec<_> = described.chain(["GET /metrics".into(), "GET /stats.json".into()]).collect();
        assert!(routes.len() > 19);
        for route in routes {
            let route =
                route.replace("{id}", session.as_str().unwrap()).replace("{user}", "ada").replace(['{', '}'], "");
            let other_role = if route.contains("/v1/") && !route.contains("/admin/") { &admin } else { &backend };
            let statuses = ["", "tcrib_guess", &bo, other_role].map(|key| server.api(key, &route, "{}").0);
            assert_eq!(statuses, [401, 401, 403, 403], "{route}");
        }
    }
}

#[test]
fn no_meta_tool_gives_one_user_what_is_anothers() {
    let workspace = Workspace::new();
    let servers = workspace.faulty("app", &[]) + &workspace.faulty("payroll", &[]);
    workspace.configure(&format!(
        "default_plan = 'free'\n{servers}[apps.payroll]\ntier = 'long_tail'\n[plans.free]\napps = ['app']\n[plans.pro]"
    ));
    assert!(workspace.run(&["user", "ada", "--plan", "pro"]).is_success);
    let [ada, bo, backend] = [&["ada"][..], &["bo"], &["--service", "backend"]].map(|args| workspace.key(args));
    let server = workspace.serve_http(&[]);
    let cut = server.call_as(&ada, "payroll__big", json!({"bytes": 50_000}));
    let handle = cut.split("\"handle\": \"").nth(1).unwrap().split('"').next().unwrap();
    let session =
        server.api(&backend, "POST /v1/sessions", json!({"user": "bo", "provider": "anthropic"})).1["id"].take();

    // Each gives its mark to ada, which shows that the attempt is a real one.
    for (name, arguments, mark) in [
        ("read_result", json!({"handle": handle}), "xxxxxxxx"),
        ("find_tools", json!({"queries": ["payroll__count"]}), "payroll__count("),
        ("find_tools", json!({"queries": ["count"], "apps": ["payroll"]}), "payroll__count("),
        ("integration_payroll_find_tools", json!({"queries": ["count"]}), "payroll__count("),
        ("integration_payroll_call_tool", json!({"name": "echo"}), "jsonrpc"),
        ("call_tool", json!({"name": "payroll__echo"}), "jsonrpc"),
        ("call_read_tool", json!({"name": "payroll__echo"}), "jsonrpc"),
        ("load_skill", json!({}), "payroll"),
        ("load_skill", json!({"name": "payroll"}), "drop_table"),
        ("connect_app", json!({"app": "payroll"}), "ready to use"),
        ("ask", json!({"question": "payroll count"}), "payroll__count"),
    ] {
        let call = json!({"name": name, "arguments": arguments});
        let over_mcp = |key: &str| server.call(&[("authorization", &format!("Bearer {key}"))], call.clone()).message;
        assert_contains(&text(&over_mcp(&ada)["result"]), &[mark]);
        let turn =
            json!({"calls": [{"type": "tool_use", "id": name.to_owned() + mark, "name": name, "input": arguments}]});
        let in_session =
            server.api(&backend, &format!("POST /v1/sessions/{}/calls", session.as_str().unwrap()), turn).1;
        let said = |reply: &Value| reply["result"].to_string() + &reply["error"].to_string();
        for reply in [said(&over_mcp(&bo)), said(&in_session["results"][0])] {
            assert!(reply.len() > 20 && !reply.contains(mark), "{name}: {reply}");
        }
        assert_eq!(server.call(&[], call.clone()).status, 401);
    }
}

#[test]
fn schemathesis_finds_no_server_error() {
    let (workspace, database) = (Workspace::with_faulty(&[], "[http]\nrequire_key = true"), Postgres::new());
    let toolcrib = |args: &[&str]| {
        let mut command = workspace.toolcrib(args);
        command.env("TOOLCRIB_STORE_URL", &database.url).env("TOOLCRIB_SECRET_KEY", "k".repeat(32));
        command
    };
    let keys = ["--service", "--admin"].map(|role| finish(&mut toolcrib(&["keys", "create", role, "name"]), "").stdout);
    let server = HttpServer::spawn(&mut toolcrib(&["serve", "--http", "0"]));
    eventually("it is ready", || server.api("", "GET /readyz", "").0 == 200);
    for (key, paths) in keys.iter().zip(["--exclude-path-regex", "--include-path-regex"]) {
        let (document, header) =
            (format!("{}/openapi.json", server.base()), format!("Authorization: Bearer {}", key.trim()));
        let options = "--checks not_a_server_error --phases coverage,fuzzing --max-examples 25 --seed 1 --no-color";
        let args: Vec<_> =
            ["run", &document, "--header", &header, paths, "/admin/"].into_iter().chain(options.split(' ')).collect();
        let report = finish(workspace.command(&program("schemathesis"), &args).env("NO_PROXY", "127.0.0.1"), "");
        assert!(report.is_success, "{}{}", report.stdout, report.stderr);
    }
}
