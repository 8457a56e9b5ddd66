//! Replicas on PostgreSQL share no disk, and still embed each tool once.

use serde_json::json;

use crate::support::postgres::Postgres;
use crate::support::{Output, Workspace, assert_contains, finish};

/// With a cache folder of its own.
fn replica(tools: usize) -> Workspace {
    let workspace = Workspace::with_encoder();
    let others = (1..tools).map(|number| json!({"app": "other", "name": format!("tool_{number}")}));
    workspace
        .catalog(others.chain([json!({"app": "shop", "name": "refund_order", "description": "Refund an order."})]));
    workspace
}

fn run(replica: &Workspace, postgres: &Postgres, args: &[&str]) -> Output {
    finish(replica.toolcrib(args).args(["--catalog", "tools.jsonl"]).env("TOOLCRIB_STORE_URL", &postgres.url), "")
}

#[test]
fn a_second_replica_embeds_only_what_the_first_has_not() {
    let (mut postgres, first, second, larger) = (Postgres::new(), replica(300), replica(300), replica(302));
    assert_contains(&run(&first, &postgres, &["index"]).stdout, &["(300 newly embedded)"]);
    assert_contains(&run(&second, &postgres, &["index"]).stdout, &["(0 newly embedded)"]);
    assert_contains(&run(&larger, &postgres, &["index"]).stdout, &["(2 newly embedded)"]);
    let search = |replica| run(replica, &postgres, &["search", "--json", "give the money back"]).json();
    assert_eq!(search(&second), search(&first));
    assert_eq!(search(&second)["hits"][0]["id"], "shop__refund_order");

    postgres.stop();
    assert_contains(&run(&second, &postgres, &["index"]).stdout, &["(0 newly embedded)"]);
    let alone = run(&replica(3), &postgres, &["index"]);
    assert_contains(&(alone.stdout + &alone.stderr), &["(3 newly embedded)", "embeds tools for itself"]);
}

#[test]
fn replicas_that_start_together_do_a_long_job_once() {
    let (postgres, replicas) = (Postgres::new(), [replica(1_100), replica(1_100)]);
    let outputs = std::thread::scope(|scope| {
        let runs = replicas.each_ref().map(|replica| scope.spawn(|| run(replica, &postgres, &["index"]).stdout));
        runs.map(|run| run.join().unwrap()).concat()
    });
    assert_contains(&outputs, &["(1100 newly embedded)", "(0 newly embedded)"]);
}

#[test]
fn examples_and_their_vectors_reach_every_replica() {
    let (postgres, first, second) = (Postgres::new(), replica(20), replica(20));
    let (_model, url) = first.model(&json!([{"requests": {"shop refund_order": ["frobnicate\u{0} the wibbles"]}}]));
    let enriched = run(&first, &postgres, &["enrich", "--app", "shop", "--model", "m", "--base-url", &url]);
    assert!(enriched.is_success, "{}", enriched.stderr);
    assert_contains(&run(&second, &postgres, &["index"]).stdout, &["(0 newly embedded)"]);
    let found = run(&second, &postgres, &["search", "--json", "frobnicate the wibbles"]).json();
    assert_eq!(found["hits"][0]["id"], "shop__refund_order");
}
