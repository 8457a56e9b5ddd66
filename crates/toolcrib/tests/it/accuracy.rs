//! How well search ranks, on requests that the adapter was not trained on, and what it does with look-alikes.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, hit_ids, repository};

/// Apps of `training/pairs` that training leaves out, for their names' checksums.
const CATALOG: [&str; 11] = [
    "hubspot",
    "zendesk",
    "gusto",
    "circleci",
    "sqlite",
    "dropbox",
    "mattermost",
    "Quillpost",
    "Daymarrow",
    "Framelio",
    "Hirelark",
];
/// More of them, whose requests no tool of the catalog fits.
const ELSEWHERE: [&str; 5] = ["Farefinch", "Lexiburrow", "Joypadia", "Stumpcam", "Puckwire"];

/// The tools of these apps, each with its requests.
fn pairs(apps: &[&str]) -> Vec<(Value, Vec<String>)> {
    let mut pairs = Vec::new();
    for file in ["business", "developer", "office", "public-apis", "teams"] {
        let text = std::fs::read_to_string(repository().join(format!("training/pairs/{file}.txt"))).unwrap();
        let mut app = "";
        for line in text.lines().filter(|line| !line.starts_with('+')) {
            match &line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
                [heading, ..] if heading.starts_with('#') => app = heading.trim_start_matches("# "),
                [signature, description, requests @ ..] if apps.contains(&app) => {
                    let (name, parameters) = signature.trim_end_matches(')').split_once('(').unwrap_or((signature, ""));
                    let properties: Value = parameters.split_terminator(", ").map(|name| (name, json!({}))).collect();
                    let mut tool = tool(app, name, description);
                    tool["inputSchema"] = json!({"type": "object", "properties": properties});
                    pairs.push((tool, requests.iter().map(|request| request.to_string()).collect()));
                }
                _ => {}
            }
        }
    }
    pairs
}

fn tool(app: &str, name: &str, description: &str) -> Value {
    json!({"app": app, "name": name, "description": description})
}

fn serve(tools: impl IntoIterator<Item = Value>, config: &str) -> (Workspace, Mcp) {
    let workspace = Workspace::with_encoder();
    let config = workspace.write("home/toolcrib.toml", config);
    let catalog = workspace.catalog(tools);
    assert!(workspace.run(&["index", "--config", &config, "--catalog", &catalog]).is_success);
    let mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve", "--config", &config, "--catalog", &catalog]));
    (workspace, mcp.initialize("2025-11-25", json!({})))
}

#[test]
fn raw_requests_find_their_tools_and_those_for_other_apps_are_flagged() {
    let (workspace, known) = (Workspace::with_encoder(), pairs(&CATALOG));
    let answerable = known.iter().flat_map(|(tool, requests)| {
        requests.iter().map(|query| json!({"query": query, "relevant": [{"app": tool["app"], "name": tool["name"]}]}))
    });
    let unanswerable = pairs(&ELSEWHERE).into_iter().flat_map(|(_, requests)| requests);
    let lines = answerable.chain(unanswerable.map(|query| json!({"query": query, "relevant": []})));
    let queries = workspace.write("queries.jsonl", lines.map(|line| format!("{line}\n")).collect::<String>());
    let catalog = workspace.catalog(known.iter().map(|(tool, _)| tool.clone()));
    let report =
        workspace.run(&["eval", "--json", "--no-baseline", "--catalog", &catalog, "--queries", &queries]).json();

    let (all, flags) = (&report["all"], &report["nothing_fits"]);
    let share = |kind: &str| flags[kind]["flagged"].as_f64().unwrap() / flags[kind]["queries"].as_f64().unwrap();
    assert!(all["queries"].as_u64() > Some(500));
    assert!(all["hit_at_1"].as_f64() > Some(0.64) && all["hit_at_5"].as_f64() > Some(0.88), "{all}");
    assert!(share("unanswerable") > 0.7 && share("found") < 0.05, "{flags}");
}

#[test]
fn when_nothing_fits_the_reply_says_so_and_still_shows_the_nearest() {
    const FLAG: &str = "Probably no tool fits";
    const JOKE: &str = "who won the 1966 World Cup?";
    let tools = || pairs(&["dropbox"]).into_iter().map(|(tool, _)| tool).chain([tool("x", "zq_77", "")]);
    let (workspace, mut mcp) = serve(tools(), "");
    let reply = mcp.find(JOKE);
    assert!(reply.starts_with(FLAG) && !hit_ids(&reply).is_empty(), "{reply}");
    for fits in [json!(["delete a file"]), json!([JOKE, "delete a file"]), json!([format!("zq_77, {JOKE}")])] {
        assert!(!mcp.call("find_tools", json!({"queries": fits})).to_string().contains(FLAG), "{fits}");
    }
    let catalog = workspace.path("tools.jsonl");
    assert_contains(&workspace.run(&["search", "--catalog", &catalog, JOKE]).stdout, &[FLAG, " 1. "]);
    assert_eq!(workspace.run(&["search", "--json", "--catalog", &catalog, JOKE]).json()["nothing_fits"], true);

    // Another encoder's cosines mean something else.
    assert!(!serve(tools(), "[search]\nadapt = false").1.find(JOKE).contains(FLAG));
}

#[test]
fn a_live_tool_beats_its_deprecated_twin_unless_that_is_named() {
    let mut marked = tool("shop", "list_orders", "List the orders");
    marked["deprecated"] = true.into();
    let tools = [
        marked,
        tool("shop", "list_shop_orders", "List the orders of the shop, newest first"),
        tool("shop", "refund_order", "Refund an order. This endpoint is deprecated."),
        tool("shop", "issue_order_refund", "Refund an order, in whole or in part."),
    ];
    let (_workspace, mut mcp) = serve(tools.into_iter().chain(pairs(&["dropbox"]).into_iter().map(|pair| pair.0)), "");
    assert_eq!(hit_ids(&mcp.find("list the orders"))[..2], ["shop__list_shop_orders", "shop__list_orders"]);
    assert_eq!(hit_ids(&mcp.find("refund an order"))[..2], ["shop__issue_order_refund", "shop__refund_order"]);
    assert_eq!(hit_ids(&mcp.find("list_orders"))[0], "shop__list_orders");
}

#[test]
fn one_operation_under_several_names_takes_one_place_in_each_app() {
    let names = ["get_video", "get_video_alt1", "post_video_v2", "get_channel_video"];
    let tools = names.map(|name| tool("work", name, "Get a video"));
    let (_workspace, mut mcp) = serve(tools.into_iter().chain([tool("home", "get_video", "Get a video")]), "");
    let reply = mcp.find("fetch one video");
    assert_eq!(hit_ids(&reply).len(), 3, "{reply}");
    assert_contains(&reply, &["home__get_video", "work__get_channel_video"]);
    assert_eq!(
        hit_ids(&mcp.find("get_video_alt1 post_video_v2"))[..2]
            .iter()
            .filter(|id| id.contains("_alt1") || id.contains("_v2"))
            .count(),
        2
    );
}

#[test]
fn an_app_gains_from_a_word_of_its_name_only_if_that_word_is_its_own() {
    let tools = ["acme-webex-messaging-mcp", "chatter"]
        .into_iter()
        .flat_map(|app| (0..20).map(move |n| tool(app, &format!("room_job{n}"), "Messaging in a room")));
    let workspace = Workspace::new();
    let catalog = workspace.catalog(tools);
    let bonus = |query| {
        let search = ["search", "--json", "--explain", "--ranker", "keyword", "--catalog", &catalog, query];
        workspace.run(&search).json()["hits"][0]["parts"]["app"].as_f64().unwrap()
    };
    assert!(bonus("webex room") > 1.0 && bonus("messaging room") < 0.4);
}

#[test]
fn a_stray_number_does_not_spell_out_a_name() {
    let workspace = Workspace::new();
    let catalog = workspace.catalog([tool("desk", "Dining_7_HoldTable", "Reserves a table")]);
    let bonus = |query| {
        let search = ["search", "--json", "--explain", "--ranker", "keyword", "--catalog", &catalog, query];
        workspace.run(&search).json()["hits"][0]["parts"]["spelt_out"].as_f64().unwrap()
    };
    assert!(bonus("hold a table for 7 people") == 0.0 && bonus("hold a table with dining 7") > 0.0);
}

#[test]
fn the_default_encoders_own_forward_pass_agrees_with_its_onnx_graph() {
    let workspace = Workspace::with_encoder();
    // With a doc string the file is no longer known by its checksum, and so is run as any other encoder is.
    workspace.copy_encoder("graph", b"\x32\x01x");
    let catalog = workspace.catalog(pairs(&["dropbox", "circleci"]).into_iter().map(|(tool, _)| tool));
    let meanings = |settings: &str, query: &str| -> std::collections::BTreeMap<String, f64> {
        let config = workspace.write("own.toml", format!("[search]\n{settings}"));
        let command = ["search", "--json", "--explain", "-n", "64", "--config", &config, "--catalog", &catalog, query];
        let found = workspace.run(&command).json();
        assert_eq!(found["ranker"], "hybrid");
        let meaning = |hit: &Value| (hit["id"].to_string(), hit["parts"]["meaning"].as_f64().unwrap());
        found["hits"].as_array().unwrap().iter().map(meaning).collect()
    };
    for query in ["files".into(), "why did the build of my branch fail last night, and who broke it? ".repeat(9)] {
        let (own, graph) = (meanings("adapt = false", &query), meanings("encoder = './graph'", &query));
        let gaps: Vec<_> = own.iter().map(|(id, meaning)| (meaning - graph[id]).abs()).collect();
        // The part's deviation is 0.66, and the two quantise differently.
        let mean_gap = gaps.iter().sum::<f64>() / gaps.len() as f64;
        assert!(gaps.len() > 15 && mean_gap > 0.0 && mean_gap < 0.1, "{gaps:?}");
    }
}
