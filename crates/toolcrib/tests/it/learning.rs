//! Use teaches the ranker, for that user alone, and misses are reported.

use serde_json::{Value, json};

use crate::support::{HttpServer, Workspace, assert_contains, eventually, hit_ids, text};

/// Words that no tool has.
const JARGON: &str = "frobnicate the wibbles";

struct Team {
    workspace: Workspace,
    server: HttpServer,
    keys: [String; 2],
}

const ADA: usize = 0;
const BOB: usize = 1;

impl Team {
    /// Ada has searched in her own words, and then called a tool that the search did not find.
    fn taught(settings: &str) -> Self {
        let workspace = Workspace::with_faulty(&[], &format!("[http]\nrequire_key = true\n{settings}"));
        let keys =
            ["ada", "bob"].map(|user| format!("Bearer {}", workspace.run(&["keys", "create", user]).stdout.trim()));
        let team = Self { server: workspace.serve_http(&[]), workspace, keys };
        assert!(!team.finds_it(ADA));
        team.call(ADA, "app__write", json!({"key": "private-argument"}));
        team
    }

    fn call(&self, user: usize, name: &str, arguments: Value) -> String {
        text(
            &self
                .server
                .call(&[("authorization", &self.keys[user])], json!({"name": name, "arguments": arguments}))
                .message["result"],
        )
    }

    fn finds_it(&self, user: usize) -> bool {
        hit_ids(&self.call(user, "find_tools", json!({"queries": [JARGON]}))) == ["app__write"]
    }

    fn store_holds(&self, words: &str) -> bool {
        let files = ["home/store.db", "home/store.db-wal"]
            .map(|file| std::fs::read(self.workspace.path(file)).unwrap_or_default());
        files.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(words))
    }
}

#[test]
fn a_search_followed_by_a_call_teaches_that_users_searches_alone_and_records_no_argument() {
    let mut team = Team::taught("");
    eventually("Ada's words find the tool", || team.finds_it(ADA));
    assert!(!team.finds_it(BOB));
    team.server = team.workspace.serve_http(&[]);
    assert!(team.finds_it(ADA) && team.store_holds(JARGON) && !team.store_holds("private-argument"));
}

#[test]
fn with_sharing_on_it_teaches_everyones() {
    let team = Team::taught("[learning]\nshare = true");
    eventually("Bob's search gains from it", || team.finds_it(BOB));
}

#[test]
fn with_learning_off_no_request_is_kept() {
    let team = Team::taught("[learning]\nenabled = false");
    std::thread::sleep(std::time::Duration::from_millis(1_500));
    assert!(!team.finds_it(ADA) && !team.store_holds(JARGON));
}

#[test]
fn a_users_history_can_be_erased() {
    let team = Team::taught("");
    eventually("Ada's words find the tool", || team.finds_it(ADA));
    let key = team.workspace.run(&["keys", "create", "--service", "backend"]).stdout;
    assert_eq!(team.server.api(key.trim(), "DELETE /v1/users/ada/usage", "").0, 204);
    assert_contains(&team.workspace.run(&["misses"]).stdout, &["Recorded searches: 0"]);
    assert!(!team.finds_it(ADA));
}

#[test]
fn a_lesson_carries_over_to_other_words_for_the_same_need() {
    let workspace = Workspace::with_encoder();
    let serve = || crate::support::Mcp::spawn(&mut workspace.toolcrib(&["serve", "--example"]));
    assert!(workspace.run(&["index", "--example"]).is_success);
    let mut mcp = serve();
    mcp.find("is my essay too long for the contest");
    mcp.dispatch("text__count_words", json!({"text": "a b"}));
    mcp.close();
    let hits = workspace
        .run(&["search", "--example", "--json", "--explain", "does the article exceed the competition's length limit"])
        .json()["hits"]
        .take();
    let learned: Vec<_> = hits
        .as_array()
        .unwrap()
        .iter()
        .filter(|hit| hit["parts"]["learned"].as_f64().unwrap() > 0.0)
        .map(|hit| &hit["id"])
        .collect();
    assert_eq!(learned, ["text__count_words"]);
}

#[test]
fn each_kind_of_miss_is_reported_and_exported_for_eval() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    mcp.find("count");
    mcp.dispatch("app__count", json!({}));
    mcp.find("first try");
    mcp.find("fail or echo");
    mcp.dispatch("app__fail", json!({}));
    mcp.dispatch("app__echo", json!({}));
    mcp.find(JARGON);
    mcp.dispatch("app__write", json!({}));
    mcp.find("order a pizza");
    mcp.close();
    let says = [
        "1 led to a call\n",
        "1 led to no call",
        "1 led to a tool that it had not ranked",
        "1 led to a second search",
        "1 led to a call only after",
    ];
    assert_contains(&workspace.run(&["misses"]).stdout, &says);
    let queries = workspace.write("misses.jsonl", workspace.run(&["misses", "--export"]).stdout);
    let report = workspace.run(&["eval", "--json", "--queries", &queries]).json();
    assert_eq!((&report["misses"][0]["queries"][0], &report["unanswerable"]), (&json!(JARGON), &json!(2)));
}

#[test]
fn the_most_used_tools_are_listed_from_the_next_day_on() {
    let workspace = Workspace::with_faulty(&[], "[tools]\nmode = 'progressive'");
    let mut mcp = workspace.serve();
    ["app__count", "app__count", "app__count", "app__pid"].into_iter().for_each(|id| drop(mcp.dispatch(id, json!({}))));
    mcp.close();
    let listed_once_used = |days_ago: i32| {
        let sql = format!("UPDATE tool_uses SET day = strftime('%s', 'now') / 86400 - {days_ago}");
        let code =
            format!("import sqlite3; db = sqlite3.connect('home/store.db'); db.execute({}); db.commit()", json!(sql));
        assert!(
            crate::support::finish(&mut workspace.command(&crate::support::program("python"), &["-c", &code]), "")
                .is_success
        );
        workspace.serve().tool_names().split_off(5)
    };
    assert!(listed_once_used(0).is_empty());
    assert_eq!(listed_once_used(1), ["app__count"]);
}

#[test]
fn which_hits_are_called_changes_the_weight_of_keywords_for_a_tool_never_used() {
    let keywords_after_counting_for = |request: Option<&str>| {
        let workspace = Workspace::with_encoder();
        assert!(workspace.run(&["index", "--example"]).is_success);
        let mut mcp = crate::support::Mcp::spawn(&mut workspace.toolcrib(&["serve", "--example"]));
        for request in request.iter().cycle().take(5) {
            mcp.find(request);
            mcp.dispatch("text__count_words", json!({"text": "a b"}));
        }
        mcp.close();
        let found = workspace.run(&["search", "--example", "--json", "--explain", "convert units"]).json();
        assert_eq!(found["hits"][0]["id"], "numbers__convert_units");
        found["hits"][0]["parts"]["keywords"].as_f64().unwrap()
    };
    let usual = keywords_after_counting_for(None);
    assert!(keywords_after_counting_for(Some("count ten stone in kilos")) > 1.1 * usual);
    assert!(keywords_after_counting_for(Some("how long is my essay about units")) < 0.9 * usual);
}
