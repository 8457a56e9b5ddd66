//! Many callers at once, on loopback, while their servers are killed and hung.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Workspace, eventually, finish, is_alive, signal, text};

const CALLS: usize = 100_000;
const CALLERS: usize = 32;
/// A server is killed or hung after each stretch of this many calls.
const CALLS_BETWEEN_FAULTS: usize = 4_000;
const SERVERS: [&str; 3] = ["one", "two", "three"];
/// The soak stops by itself, and fails, if it has not finished by then.
const TIME_LIMIT: Duration = Duration::from_secs(600);

#[test]
fn every_call_gets_its_own_answer_no_write_runs_twice_and_nothing_is_left() {
    let workspace = Workspace::new();
    workspace.configure(&SERVERS.map(|name| workspace.faulty(name, &[]) + "call_timeout = '1s'\n").concat());
    assert!(workspace.run(&["index"]).is_success);
    let server = workspace.serve_http(&[]);
    let resident_kib = || {
        finish(&mut workspace.command("ps", &["-o", "rss=", "-p", &server.pid]), "")
            .stdout
            .trim()
            .parse::<usize>()
            .unwrap()
    };
    let (next, early_kib, started) = (AtomicUsize::new(0), AtomicUsize::new(0), Instant::now());

    let caller = |caller: usize| {
        // Half of the callers speak each era.
        let session = caller.is_multiple_of(2).then(|| server.post(&[], "initialize", json!({})).session);
        let mut outcomes = Vec::new();
        while let key @ ..CALLS = next.fetch_add(1, Relaxed) {
            assert!(started.elapsed() < TIME_LIMIT);
            if key % CALLS_BETWEEN_FAULTS == CALLS_BETWEEN_FAULTS / 2 {
                let fault = key / CALLS_BETWEEN_FAULTS;
                let pid = workspace.journal(SERVERS[fault % 3], "start").pop().unwrap();
                signal(&pid, if fault % 5 == 4 { Signal::STOP } else { Signal::KILL });
            }
            if key == CALLS / 4 {
                early_kib.store(resident_kib(), Relaxed);
            }
            let tool = format!("{}__{}", SERVERS[key % 3], if key % 2 == 0 { "write" } else { "echo" });
            let params = json!({"name": "call_tool", "arguments": {"name": tool, "arguments": {"key": key}}});
            let reply = match &session {
                Some(session) => server.post(&[("mcp-session-id", session)], "tools/call", params),
                None => server.call(&[], params),
            };
            let (answer, is_error) = (text(&reply.message["result"]), reply.message["result"]["isError"] == true);
            if is_error {
                assert!(answer.contains(&tool), "{answer}");
            } else {
                let answer: Value = serde_json::from_str(&answer).unwrap();
                assert_eq!(if key % 2 == 0 { &answer["key"] } else { &answer["params"]["arguments"]["key"] }, key);
            }
            outcomes.push((key, is_error.then_some(answer)));
        }
        outcomes
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS).map(|number| scope.spawn(move || caller(number))).collect();
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    let (early_kib, late_kib) = (early_kib.into_inner(), resident_kib());

    let writes = SERVERS.map(|name| workspace.journal(name, "write")).concat();
    let written: HashSet<usize> = writes.iter().map(|key| key.parse().unwrap()).collect();
    assert_eq!((outcomes.len(), written.len()), (CALLS, writes.len()));
    for (key, error) in outcomes.iter().filter(|(key, _)| key % 2 == 0) {
        match error {
            None => assert!(written.contains(key)),
            Some(error) => assert!(error.contains("is unknown") || !written.contains(key), "{error}"),
        }
    }
    let failed = outcomes.iter().filter(|(_, error)| error.is_some()).count();
    let pids = SERVERS.map(|name| workspace.journal(name, "start")).concat();
    println!(
        "{failed} calls failed; {} server starts; {early_kib} KiB resident after a quarter, {late_kib} KiB at the end",
        pids.len()
    );
    assert!((1..CALLS / 50).contains(&failed) && pids.len() > CALLS / CALLS_BETWEEN_FAULTS);
    // A leak of 110 bytes a call would show.
    assert!(late_kib < early_kib + 8_192);

    drop(server);
    eventually("no server is left", || pids.iter().all(|pid| !is_alive(pid)));
}
