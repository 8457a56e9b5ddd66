//! Two replicas that share nothing but one PostgreSQL.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::oauth::{Browser, Peer};
use crate::support::postgres::Postgres;
use crate::support::{HttpServer, Workspace, assert_contains, eventually, finish, signal};

struct Cluster {
    replicas: [HttpServer; 2],
    admin: String,
    backend: String,
    database: Postgres,
}

fn toolcrib(workspace: &Workspace, database: &Postgres, home: &str, args: &[&str]) -> Command {
    let mut command = workspace.toolcrib(args);
    command.env("TOOLCRIB_STORE_URL", &database.url).env("TOOLCRIB_HOME", workspace.path(home));
    command.env("TOOLCRIB_SECRET_KEY", "k".repeat(32));
    command
}

impl Cluster {
    /// Its first keys are made in SQLite, and moved.
    fn new(workspace: &Workspace) -> Self {
        let (database, admin, backend) =
            (Postgres::new(), workspace.key(&["--admin", "root"]), workspace.key(&["--service", "backend"]));
        assert_contains(
            &finish(&mut toolcrib(workspace, &database, "home", &["store", "move"]), "").stdout,
            &["Copied 2 records"],
        );
        let serve = |home| {
            HttpServer::spawn(&mut toolcrib(
                workspace,
                &database,
                home,
                &["serve", "--http", "0", "-c", "home/toolcrib.toml"],
            ))
        };
        let replicas = ["first", "second"].map(serve);
        eventually("both are ready", || replicas.iter().all(|replica| replica.api("", "GET /readyz", "").0 == 200));
        Self { replicas, admin, backend, database }
    }

    /// Its id and its secret.
    fn key(&self, user: &str) -> [String; 2] {
        let made = self.replicas[0].api(&self.admin, "POST /v1/admin/keys", json!({"user": user})).1;
        ["id", "key"].map(|field| made[field].as_str().unwrap().into())
    }

    /// Returns the route for its calls.
    fn open_session(&self) -> String {
        let session =
            self.replicas[0].api(&self.backend, "POST /v1/sessions", json!({"user": "ada", "provider": "anthropic"})).1;
        format!("POST /v1/sessions/{}/calls", session["id"].as_str().unwrap())
    }
}

fn calls(id: &str, name: &str, input: Value) -> Value {
    json!({"calls": [{"type": "tool_use", "id": format!("toolu_unique_{id}"), "name": name, "input": input}]})
}

#[test]
fn sessions_handles_registered_apps_and_revocations_hold_on_both() {
    let workspace = Workspace::with_faulty(&[], "[http]\nrequire_key = true");
    let cluster = Cluster::new(&workspace);
    let ([first, second], backend, route) = (&cluster.replicas, &cluster.backend, cluster.open_session());
    let write = calls("w", "call_tool", json!({"name": "app__write"}));
    let answers = std::thread::scope(|scope| {
        [first, second]
            .map(|replica| scope.spawn(|| replica.api(backend, &route, &write)))
            .map(|turn| turn.join().unwrap())
    });
    assert_eq!((answers[0].0, &answers[0], workspace.journal("app", "write").len()), (200, &answers[1], 1));

    let [id, ada] = cluster.key("ada");
    let cut = first.call_as(&ada, "app__big", json!({"bytes": 100_000}));
    let handle = cut.split("\"handle\": \"").nth(1).unwrap().split('"').next().unwrap();
    let page = second.api(backend, &route, calls("r", "read_result", json!({"handle": handle, "offset": 99_990}))).1;
    assert!(page["results"][0]["result"]["isError"] != true, "{page}");

    first.api(backend, "PUT /v1/apps/shop", json!({"tools": [{"name": "refund_order"}]}));
    eventually("the other has the app", || {
        second.call_as(&ada, "find_tools", json!({"queries": ["refund"]})).contains("shop__refund_order")
    });
    first.api(&cluster.admin, &format!("DELETE /v1/admin/keys/{id}"), "");
    let is_refused = |replica: &HttpServer| {
        replica.post(&[("authorization", &format!("Bearer {ada}"))], "ping", json!({})).status == 401
    };
    eventually("the key stops on both", || cluster.replicas.iter().all(is_refused));
}

#[test]
fn one_quota_holds_across_both() {
    let workspace = Workspace::new();
    workspace
        .configure(&format!("default_plan = 'free'\n{}[plans.free]\ncalls_per_day = 20", workspace.faulty("app", &[])));
    let cluster = Cluster::new(&workspace);
    let headers = [("authorization", &*format!("Bearer {}", cluster.key("ada")[1]))];
    let statuses: Vec<_> = std::thread::scope(|scope| {
        let replicas = cluster.replicas.iter().cycle().take(48);
        let calls: Vec<_> = replicas
            .map(|replica| scope.spawn(|| replica.call(&headers, json!({"name": "app__count"})).status))
            .collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!([200, 429].map(|status| statuses.iter().filter(|&&other| other == status).count()), [20, 28]);
}

#[test]
fn a_sign_in_may_end_on_the_other_and_a_token_is_refreshed_once_between_them() {
    let workspace = Workspace::new();
    let peer = Peer::authority(&workspace, 8);
    let oauth = "oauth = { client_id = 'toolcrib', client_secret = 'toolcrib-secret' }";
    workspace.configure(&format!(
        "[openapi.crm]\ndocument = '{}/api/openapi.json'\n{oauth}\n[http]\nrequire_key = true",
        peer.url
    ));
    let cluster = Cluster::new(&workspace);
    let ([first, second], [_, ada], mut browser) = (&cluster.replicas, cluster.key("ada"), Browser::of("ada"));
    let link = first.api(&cluster.backend, "POST /v1/users/ada/accounts", json!({"app": "crm"})).1;
    let callback = browser.submit(link["link"].as_str().unwrap(), "");
    assert_contains(&browser.get(&callback.replacen(first.base(), second.base(), 1)), &["is connected"]);
    std::thread::sleep(Duration::from_secs(8));
    std::thread::scope(|scope| {
        for replica in cluster.replicas.iter().cycle().take(32) {
            scope.spawn(|| assert_eq!(replica.call_as(&ada, "crm__me", json!({})), r#"{"user":"ada"}"#));
        }
    });
    assert_eq!((&peer.stats()["refreshes"], &peer.stats()["failed_refreshes"]), (&json!(1), &json!(0)));
}

#[test]
fn killing_one_under_load_loses_no_write_that_it_acknowledged() {
    let workspace = Workspace::with_faulty(&[], "[http]\nrequire_key = true");
    let cluster = Cluster::new(&workspace);
    let ([first, second], backend, done) = (&cluster.replicas, &cluster.backend, AtomicUsize::new(0));
    let acknowledged = |route: &str, body: Value| {
        let (method, path) = route.split_once(' ').unwrap();
        let request = first.client.request(method.parse().unwrap(), format!("{}{path}", first.base()));
        let reply = request.bearer_auth(backend).json(&body).send().ok()?.error_for_status().unwrap().text().ok()?;
        done.fetch_add(1, SeqCst);
        Some(serde_json::from_str::<Value>(&reply).unwrap_or_default())
    };
    let write =
        |turn: usize| calls(&turn.to_string(), "call_tool", json!({"name": "app__write", "arguments": {"key": turn}}));
    let route = cluster.open_session();
    let (users, turns) = std::thread::scope(|scope| {
        let write_users = |worker: usize| {
            let routes = (0..10_000).map(move |n| format!("/v1/users/u{worker}-{n}"));
            routes
                .take_while(|path| acknowledged(&format!("PUT {path}"), json!({"connections": ["app"]})).is_some())
                .collect::<Vec<_>>()
        };
        let users: Vec<_> = (0..4).map(|worker| scope.spawn(move || write_users(worker))).collect();
        let turns = scope.spawn(|| (0..10_000).map_while(|turn| acknowledged(&route, write(turn))).collect::<Vec<_>>());
        eventually("it is under load", || done.load(SeqCst) > 200 && workspace.journal("app", "write").len() > 2);
        signal(&first.pid, rustix::process::Signal::KILL);
        (users.into_iter().flat_map(|worker| worker.join().unwrap()).collect::<Vec<_>>(), turns.join().unwrap())
    });
    for path in users {
        assert_eq!(second.api(backend, &format!("GET {path}"), "").1["connections"], json!(["app"]));
    }
    let last = turns.len() - 1;
    assert_eq!(second.api(backend, &route, write(last)).1["results"], turns[last]["results"]);
    assert_eq!(workspace.journal("app", "write").iter().filter(|key| **key == last.to_string()).count(), 1);
}

#[test]
fn an_outage_lets_no_one_in_says_so_and_heals_by_itself() {
    let workspace = Workspace::with_faulty(&[], "[http]\nrequire_key = true");
    let mut cluster = Cluster::new(&workspace);
    let ([_, ada], server) = (cluster.key("ada"), &cluster.replicas[0]);
    assert_eq!(server.call_as(&ada, "app__count", json!({})), "1");
    cluster.database.stop();
    let ping = |key: &str| server.post(&[("authorization", &format!("Bearer {key}"))], "ping", json!({}));
    eventually("the key can no longer be checked", || ping(&ada).status == 503);
    assert_contains(&ping("tcrib_guess").message.to_string(), &["the store cannot be used just now"]);
    assert_eq!(["GET /healthz", "GET /readyz"].map(|route| server.api("", route, "").0), [200, 503]);

    cluster.database.start();
    eventually("it is ready again", || server.api("", "GET /readyz", "").0 == 200);
    assert_eq!(server.call_as(&ada, "app__count", json!({})), "2");
    eventually("no call is missing from the trail", || {
        server.api(&cluster.admin, "GET /stats.json", "").1["calls_30d"] == 2
    });
}
