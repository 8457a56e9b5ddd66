//! Servers are started when needed, never hold one another up, and never outlive toolcrib.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, eventually, hit_ids, is_alive, signal};

#[test]
fn a_known_server_is_not_started_until_it_is_called() {
    let workspace = Workspace::with_faulty(&[], "");
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    assert!(mcp.tool_names().contains(&"app__count".into()));
    assert_eq!(hit_ids(&mcp.find("count")), ["app__count"]);
    assert_eq!(workspace.journal("app", "start").len(), 1);
    assert_eq!(mcp.dispatch("app__count", json!({})), "1");
    assert_eq!(workspace.journal("app", "start").len(), 2);
}

#[test]
fn servers_that_hang_or_are_missing_hold_up_no_other_and_are_named() {
    let workspace = Workspace::new();
    let hung = workspace.faulty("ap", &["--start-delay", "100"]);
    workspace.configure(&format!("{hung}{}[servers.gone]\ncommand = 'no-such-program'", workspace.faulty("app", &[])));
    let mut mcp = workspace.serve();
    assert_eq!(mcp.dispatch("app__count", json!({})), "1");
    assert_contains(
        &mcp.find("count"),
        &["1. app__count", "`ap` is still starting", "`no-such-program` was not found"],
    );
    assert_contains(&mcp.dispatch("gone__anything", json!({})), &["Server `gone` is unavailable", "install it"]);
    mcp.close();
    assert!(!is_alive(&workspace.journal("ap", "start")[0]));
}

#[test]
fn a_slow_server_joins_late_and_a_slower_one_meets_its_own_deadline() {
    let workspace = Workspace::new();
    let never = workspace.faulty("never", &["--start-delay", "100"]) + "start_timeout = '1s'\n";
    workspace.configure(&(never + &workspace.faulty("app", &["--start-delay", "7"])));
    let mut mcp = workspace.serve();
    assert_eq!(mcp.tools().len(), 5);
    mcp.incoming("notifications/tools/list_changed");
    eventually("it is listed", || mcp.tool_names().contains(&"app__count".into()));
    assert_contains(&mcp.log(), &["`never` is unavailable: it did not answer within 1s", "start_timeout"]);
}

#[test]
fn a_write_whose_server_dies_is_not_replayed_and_the_error_ends_with_its_stderr_less_secrets() {
    let workspace = Workspace::with_faulty(&[], "env = { API_TOKEN = 'hunter2-hunter2' }");
    let mut mcp = workspace.serve();
    let error = mcp.dispatch("app__write", json!({"key": "once", "then_die": true}));
    assert_contains(
        &error,
        &["outcome of app__write is unknown", "exit status: 3", "panic: out of disk, token [redacted]"],
    );
    assert_eq!(mcp.dispatch("app__count", json!({})), "1");
    assert_eq!(workspace.journal("app", "write"), ["once"]);
    assert_contains(&mcp.dispatch("app__fail", json!({})), &["no luck with [redacted] (error 4242)"]);
    assert!(!mcp.log().contains("hunter2"));
}

#[test]
fn a_server_is_not_started_again_until_its_last_process_has_let_go() {
    assert_eq!(Workspace::with_faulty(&["--exclusive"], "").serve().dispatch("app__count", json!({})), "1");
}

#[test]
fn an_entry_with_toolcribs_own_address_is_refused() {
    let workspace = Workspace::with_faulty(&[], "");
    let server = workspace.serve_http(&[]);
    workspace.configure(&format!("[servers.me]\nurl = '{}'", server.url));
    let find = || server.call(&[], json!({"name": "find_tools", "arguments": {"queries": "x"}})).message.to_string();
    eventually("it is reported", || find().contains("it is this toolcrib itself"));
}

#[test]
fn a_read_whose_server_dies_is_replayed() {
    assert_eq!(
        Workspace::with_faulty(&[], "").serve().dispatch("app__read_once_fatal", json!({"a": 1})),
        r#"{"a": 1}"#
    );
}

#[test]
fn a_server_that_died_while_idle_costs_the_next_write_nothing() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let pid = mcp.dispatch("app__pid", json!({}));
    signal(&pid, Signal::KILL);
    eventually("it is dead", || !is_alive(&pid));
    assert_eq!(mcp.dispatch("app__write", json!({"key": 1})), r#"{"key": 1}"#);
}

#[test]
fn a_server_that_keeps_crashing_is_started_ever_less_often() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let errors: Vec<_> = (0..20).map(|_| mcp.dispatch("app__write", json!({"then_die": true}))).collect();
    assert_contains(errors.last().unwrap(), &["was not run", "keeps failing", "panic: out of disk"]);
    assert!(workspace.journal("app", "start").len() < 10);
}

#[test]
fn progress_extends_a_deadline_and_silence_meets_it_without_costing_the_server_its_state() {
    let workspace = Workspace::with_faulty(&[], "call_timeout = '2s'");
    let mut mcp = workspace.serve();
    assert_eq!(mcp.dispatch("app__count", json!({})), "1");
    let (lively, silent) = (
        mcp.begin("app__sleep", json!({"seconds": 5, "progress": true})),
        mcp.begin("app__sleep", json!({"seconds": 50})),
    );
    assert_contains(&mcp.text_of(silent), &["is unknown", "no answer or progress for 2s"]);
    assert_contains(&mcp.text_of(lively), &[r#""seconds": 5"#]);
    assert_eq!(workspace.journal("app", "cancelled").len(), 1);
    assert_eq!(mcp.dispatch("app__count", json!({})), "2");
}

#[test]
fn a_server_that_stops_answering_is_replaced() {
    let workspace = Workspace::with_faulty(&[], "call_timeout = '1s'");
    let mut mcp = workspace.serve();
    let pid = mcp.dispatch("app__pid", json!({}));
    assert_contains(&mcp.dispatch("app__freeze", json!({})), &["is unknown"]);
    eventually("it is ended", || !is_alive(&pid));
    assert_eq!(mcp.dispatch("app__count", json!({})), "1");
}

#[test]
fn a_full_queue_refuses_at_once_and_is_one_servers_own() {
    let workspace = Workspace::new();
    workspace.configure(&format!(
        "{}max_concurrent = 1\nmax_queued = 1\n{}",
        workspace.faulty("app", &[]),
        workspace.faulty("other", &[])
    ));
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    let running = mcp.begin("app__sleep", json!({"seconds": 50}));
    let queued = mcp.begin("app__count", json!({}));
    assert_contains(&mcp.dispatch("app__write", json!({})), &["was not run", "too many calls waiting"]);
    assert_eq!(mcp.dispatch("other__count", json!({})), "1");
    mcp.notify("notifications/cancelled", json!({"requestId": running}));
    assert_eq!(mcp.text_of(queued), "1");
}

#[test]
fn an_idle_server_is_stopped_only_if_it_was_never_called_or_the_operator_allows_it() {
    let workspace = Workspace::new();
    workspace.configure(
        &(["uncalled", "stateful", "allowed"].map(|name| workspace.faulty(name, &[])).concat() + "idle_timeout = '1s'"),
    );
    let mut mcp = workspace.serve();
    let pid = mcp.dispatch("allowed__pid", json!({}));
    assert_eq!(mcp.dispatch("stateful__count", json!({})), "1");
    eventually("both are stopped", || !is_alive(&pid) && !is_alive(&workspace.journal("uncalled", "start")[0]));
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(mcp.dispatch("stateful__count", json!({})), "2");
}

#[test]
fn no_child_or_grandchild_outlives_toolcrib_however_it_ends() {
    for ending in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let workspace = Workspace::with_faulty(&[], "");
        let mut mcp = workspace.serve();
        let forked: Vec<u32> = serde_json::from_str(&mcp.dispatch("app__fork", json!({}))).unwrap();
        // Only on Linux can a grandchild that has left the process group be found.
        let mut family: Vec<_> =
            forked.iter().take(if cfg!(target_os = "linux") { 2 } else { 1 }).map(u32::to_string).collect();
        family.push(mcp.dispatch("app__pid", json!({})));
        mcp.begin("app__freeze", json!({}));
        assert!(family.iter().all(|pid| is_alive(pid)));
        match ending {
            Some(ending) => signal(&mcp.process.0.id().to_string(), ending),
            None => mcp.close(),
        }
        eventually("all are gone", || family.iter().all(|pid| !is_alive(pid)));
    }
}

#[test]
fn a_request_sent_just_before_the_input_ends_is_still_answered() {
    let workspace = Workspace::with_faulty(&[], "");
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    let request = mcp.begin("app__sleep", json!({"seconds": 0.3}));
    mcp.close();
    assert_contains(&mcp.text_of(request), &["seconds"]);
}

#[test]
fn for_one_user_a_server_inherits_the_environment_and_folder_less_toolcribs_own_variables() {
    let workspace = Workspace::with_faulty(&[], "env = { GREETING = '${WHO:-no one}!' }");
    let mut mcp = Mcp::spawn(workspace.toolcrib(&["serve"]).env("WHO", "Ada").env("TOOLCRIB_INPUT_KEY", "secret"));
    let seen: Value = serde_json::from_str(&mcp.dispatch("app__environment", json!({}))).unwrap();
    assert_eq!([&seen["variables"]["WHO"], &seen["variables"]["GREETING"]], ["Ada", "Ada!"]);
    assert!(seen["variables"].get("TOOLCRIB_INPUT_KEY").is_none());
    assert_eq!(seen["folder"], workspace.path("").trim_end_matches('/'));
}

#[test]
fn a_reload_touches_only_what_changed_and_lets_running_calls_finish() {
    let workspace = Workspace::new();
    let [kept, removed, added] = ["kept", "removed", "added"].map(|name| workspace.faulty(name, &[]));
    workspace.configure(&format!("{kept}{removed}"));
    let mut mcp = workspace.serve();
    assert_eq!(mcp.dispatch("kept__count", json!({})), "1");
    let pid = mcp.dispatch("removed__pid", json!({}));
    let running = mcp.begin("removed__sleep", json!({"seconds": 3}));

    workspace.configure(&format!("{kept}exclude_tools = ['pid']\n{added}"));
    eventually("the new server's tools are found", || mcp.find("count").contains("added__count"));
    assert_contains(&mcp.text_of(running), &["seconds"]);
    eventually("the removed server is stopped", || !is_alive(&pid));
    assert_contains(&mcp.dispatch("kept__pid", json!({})), &["Unknown tool"]);

    workspace.write("home/toolcrib.toml", "");
    std::thread::sleep(std::time::Duration::from_millis(1_500));
    workspace.configure("[servers.kept\n");
    eventually("the broken config is reported", || mcp.log().contains("stays as it was"));
    assert_eq!(mcp.dispatch("kept__count", json!({})), "2");
}

#[test]
fn a_changed_catalog_file_is_taken_up() {
    let workspace = Workspace::new();
    let catalog = workspace.catalog([json!({"app": "a", "name": "walk"})]);
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve", "--catalog", &catalog, "--ranker", "keyword"]));
    assert_eq!(hit_ids(&mcp.find("walk or swim")), ["a__walk"]);
    workspace.catalog([json!({"app": "a", "name": "swim"})]);
    eventually("the new tool replaces the old", || hit_ids(&mcp.find("walk or swim")) == ["a__swim"]);
}

#[test]
fn an_entry_that_starts_toolcrib_is_skipped_even_behind_a_script() {
    let workspace = Workspace::new();
    let binary = env!("CARGO_BIN_EXE_toolcrib");
    let wrapper = workspace.write(
        "gateway.sh",
        format!("echo started >> wrapper.journal; exec {binary} serve --config home/toolcrib.toml"),
    );
    workspace.configure(&format!("[servers.direct]\ncommand = '{binary}'\nargs = ['serve']\n[servers.wrapped]\ncommand = 'sh'\nargs = ['{wrapper}']"));
    assert_contains(
        &workspace.run(&["doctor"]).stdout,
        &["`direct` is skipped: it starts toolcrib itself", "starts toolcrib again; remove that entry"],
    );
    assert_eq!(workspace.journal("wrapper", "started").len(), 1);
}

#[test]
fn several_processes_share_one_new_state_folder() {
    let workspace = Workspace::with_encoder();
    workspace.write("home/toolcrib.toml", workspace.faulty("app", &[]));
    let mut windows: Vec<_> = (0..6).map(|_| Mcp::spawn(&mut workspace.toolcrib(&["serve"]))).collect();
    for window in &mut windows {
        assert_contains(&window.dispatch("app__big", json!({"bytes": 50_000})), &["read_result"]);
        eventually("search is hybrid", || !window.find("count").contains("keyword-only"));
        assert_eq!(window.log(), "");
    }
    assert_contains(&workspace.run(&["index"]).stdout, &["(0 newly embedded)"]);
}
