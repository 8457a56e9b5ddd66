//! `ask`, against a scripted selector.

use serde_json::{Value, json};

use crate::support::{Mcp, Running, Workspace, assert_contains, finish, program, script, text};

/// Six tools that all tell of a company, and a server with no annotations but on its reads.
struct Desk {
    workspace: Workspace,
    url: String,
    _model: Running,
}

impl Desk {
    fn new(api: &str, steps: Value, settings: &str) -> Self {
        let workspace = Workspace::new();
        let company = json!({"type": "object", "properties": {"company": {"type": "string"}}, "required": ["company"]});
        let research = [
            ("get_company_facts", "Reported financial facts of a company"),
            ("entity_profile", "A profile from several sources"),
            ("compare_entities", "Two companies side by side"),
            ("company_news", "Recent news of a company"),
            ("company_filings", "Regulatory filings of a company"),
            // The faulty server fails any call of this name.
            ("fail", "Stock quote of a company"),
        ];
        let tools = research.map(|(name, about)| json!({"name": name, "description": about, "inputSchema": company, "annotations": {"readOnlyHint": true}}));
        let research =
            workspace.faulty("research", &["--tools", &workspace.write("tools.json", json!(tools).to_string())]);
        let (_model, url) = workspace.model(&steps);
        let url = if api == "openai" { format!("{url}/v1") } else { url };
        let selector = format!("[selectors.small]\napi = '{api}'\nmodel = 'small-model'\nbase_url = '{url}'\n");
        workspace.configure(&format!("{settings}\n{research}{}{selector}", workspace.faulty("app", &[])));
        Self { workspace, url, _model }
    }

    fn ask(&self, question: &str) -> Value {
        serde_json::from_str(&self.workspace.run(&["ask", "--json", question]).stdout).unwrap()
    }

    /// The names of the tools in the selector's nth request.
    fn offered(&self, request: usize) -> Vec<String> {
        let tools = self.workspace.model_requests()[request]["tools"].as_array().unwrap().clone();
        tools.iter().map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned()).collect()
    }
}

fn call(name: &str, arguments: Value) -> Value {
    json!({"call": name, "arguments": arguments})
}

fn apple() -> Value {
    json!({"company": "Apple"})
}

#[test]
fn an_intent_lifts_its_tool_and_the_answer_has_the_result_with_the_call_in_a_form_that_the_sdks_accept() {
    for api in ["anthropic", "openai"] {
        let settings = "[[intents]]\nphrases = ['tell me about']\ntools = ['research__entity_profile']\n[apps.research.tools.entity_profile]\ncost = '2 cents'";
        let desk = Desk::new(api, json!([{"status": 429}, call("research__entity_profile", apple())]), settings);
        let answer = desk.ask("Tell me about the company Apple");
        assert_eq!(
            (&answer["status"], &answer["calls"][0]["name"], &answer["calls"][0]["arguments"]),
            (&json!("answered"), &json!("research__entity_profile"), &apple())
        );
        assert_contains(&text(&answer["calls"][0]["result"]), &["Apple"]);
        assert!(desk.offered(1)[0] == "research__entity_profile" && desk.offered(1).len() <= 10 + 3);

        let request = desk.workspace.model_requests().pop().unwrap();
        assert!(
            request.get("tool_choice").is_none()
                && request.get("temperature").is_none()
                && request.to_string().contains("[costs 2 cents]")
        );
        let replay = finish(
            &mut desk.workspace.command(&program("python"), &[&script("replay_with_sdk.py"), api, &desk.url]),
            &request.to_string(),
        );
        assert_eq!(replay.stdout, "1\n", "{}", replay.stderr);
    }
}

#[test]
fn a_comparison_runs_each_distinct_call() {
    let each = json!([apple(), {"company": "Dell"}, apple()]);
    let desk = Desk::new("openai", json!([{"call": "research__get_company_facts", "each": each}]), "");
    let reply =
        text(&desk.workspace.serve().call("ask", json!({"question": "compare the company facts of Apple and Dell"})));
    assert_eq!(reply.matches("[research__get_company_facts").count(), 2);
    assert_contains(&reply, &[r#"{"company": "Apple"}"#, r#"{"company": "Dell"}"#]);
}

#[test]
fn a_failed_read_gives_way_to_the_next_best_and_is_known_to_be_unhealthy_afterwards() {
    let desk =
        Desk::new("anthropic", json!([call("research__fail", apple()), call("research__company_news", apple())]), "");
    let mut mcp = desk.workspace.serve();
    let reply = text(&mcp.call("ask", json!({"question": "company stock news of Apple"})));
    assert_contains(&reply, &[r#"Earlier: {"what":"failed""#, "no luck", "[research__company_news"]);
    assert!(!desk.offered(1).contains(&"research__fail".into()));
    mcp.call("ask", json!({"question": "company stock news of Apple"}));
    assert_contains(&desk.workspace.model_requests()[2].to_string(), &["[its last call failed]", "[takes about"]);
}

#[test]
fn invalid_arguments_get_one_repair() {
    let wrong = call("research__company_news", json!({"name": "Apple"}));
    let repaired = Desk::new("openai", json!([wrong, call("research__company_news", apple())]), "");
    assert_eq!(repaired.ask("company news of Apple")["status"], "answered");
    assert_contains(&repaired.workspace.model_requests()[1].to_string(), &["`company` is required"]);

    let stubborn = Desk::new("openai", json!([wrong]), "");
    assert_eq!(
        (&stubborn.ask("company news of Apple")["status"], stubborn.workspace.model_requests().len()),
        (&json!("failed"), 2)
    );
}

#[test]
fn where_none_fits_there_is_one_more_search_in_the_selectors_words() {
    let again = call("none_fits", json!({"apps": ["research"], "queries": ["regulatory filings"]}));
    let found = Desk::new("anthropic", json!([again, call("research__company_filings", apple())]), "");
    let answer = found.ask("what has Apple sent to the SEC");
    assert_eq!([&answer["status"], &answer["attempts"][0]["what"]], ["answered", "searched_again"]);
    assert!(!found.offered(0).contains(&"research__company_filings".into()));

    let lost = Desk::new("anthropic", json!([again]), "");
    assert_eq!(
        (&lost.ask("order a pizza")["status"], lost.workspace.model_requests().len()),
        (&json!("nothing_fits"), 2)
    );
}

#[test]
fn a_missing_value_is_asked_for_and_an_overview_needs_no_model() {
    let desk = Desk::new("anthropic", json!([call("needs_input", json!({"question": "Which company?"}))]), "");
    assert_contains(desk.ask("What do you have?")["message"].as_str().unwrap(), &["in 2 apps", "research (6 tools)"]);
    assert!(desk.workspace.model_requests().is_empty());
    let answer = desk.ask("company news");
    assert_eq!([&answer["status"], &answer["message"]], ["needs_input", "Which company?"]);
}

#[test]
fn a_write_is_only_prepared_and_a_tool_that_merely_lacks_a_hint_names_the_setting() {
    for (tool, says) in [("app__drop_table", "since it changes things"), ("app__write", "`policy.read_only`")] {
        let desk = Desk::new("anthropic", json!([call(tool, json!({"key": 1}))]), "");
        let answer = desk.ask("write, then drop the table");
        assert_eq!(
            (&answer["status"], &answer["prepared"]),
            (&json!("prepared"), &json!([{"name": tool, "arguments": {"key": 1}}]))
        );
        assert_contains(answer["message"].as_str().unwrap(), &[says]);
        assert!(desk.workspace.journal("app", "write").is_empty());
    }
}

#[test]
fn an_allowed_write_runs_and_its_failure_is_followed_by_no_other_try() {
    let desk = Desk::new(
        "anthropic",
        json!([call("app__write", json!({"key": "once", "then_die": true}))]),
        "[ask]\nallow = ['app__write']",
    );
    let answer = desk.ask("write it down");
    assert_eq!(answer["status"], "failed");
    assert_contains(&text(&answer["calls"][0]["result"]), &["is unknown"]);
    assert_eq!((desk.workspace.journal("app", "write").len(), desk.workspace.model_requests().len()), (1, 1));
}

#[test]
fn an_ask_that_may_write_is_not_run_through_call_read_tool() {
    let desk =
        Desk::new("openai", json!([call("app__write", json!({"key": "once"}))]), "[ask]\nallow = ['app__write']");
    let asking = json!({"name": "ask", "arguments": {"question": "write it down"}});
    assert_contains(&text(&desk.workspace.serve().call("call_read_tool", asking)), &["ask was not run"]);
    assert!(desk.workspace.journal("app", "write").is_empty());
}

#[test]
fn a_call_that_never_reached_its_tool_does_not_count_against_the_tools_health() {
    let desk = Desk::new("openai", json!([call("overview", json!({}))]), "catalogs = ['../tools.jsonl']");
    desk.workspace.catalog([json!({"app": "post", "name": "track_parcel"})]);
    let mut mcp = desk.workspace.serve();
    assert_contains(&mcp.dispatch("post__track_parcel", json!({})), &["was not run"]);
    mcp.call("ask", json!({"question": "track parcel"}));
    assert_eq!(desk.offered(0)[0], "post__track_parcel");
    assert!(!desk.workspace.model_requests()[0].to_string().contains("its last call failed"));
}

#[test]
fn a_reply_that_is_no_choice_from_the_shortlist_runs_nothing() {
    let outside = json!({"call": "app__write", "unchecked": true});
    let desk = Desk::new("openai", json!([{"text": "Apple is a fruit."}, outside]), "[ask]\nallow = ['*']");
    let answer = desk.ask("company news of Apple");
    assert_eq!([&answer["status"], &answer["attempts"][0]["what"]], ["shortlist", "unreadable"]);
    assert_contains(
        answer["message"].as_str().unwrap(),
        &["`app__write`, which is not in the shortlist", "1. research__company_news(company: string)"],
    );
    assert!(desk.workspace.journal("app", "write").is_empty());
}

#[test]
fn with_no_selector_or_none_that_answers_the_shortlist_is_given_with_the_reason() {
    let down = Desk::new("openai", json!([{"status": 500}]), "");
    assert_contains(
        down.ask("company news")["message"].as_str().unwrap(),
        &["the model answered 500", "research__company_news"],
    );
    assert_eq!(down.workspace.model_requests().len(), 3);
    let none = Workspace::new().run(&["ask", "--example", "--ranker", "keyword", "count the words"]);
    assert_contains(&none.stdout, &["no selector model is configured", "1. text__count_words(text: string)"]);
}

#[test]
fn steps_and_tokens_are_bounded() {
    let steps = json!([call("none_fits", json!({"queries": ["company"]})), call("research__company_news", apple())]);
    for limit in ["max_steps = 1", "max_tokens = 10"] {
        let desk = Desk::new("openai", steps.clone(), &format!("[ask]\n{limit}"));
        assert_eq!((&desk.ask("company")["status"], desk.workspace.model_requests().len()), (&json!("failed"), 1));
    }
}

#[test]
fn the_plan_chooses_the_model_and_limits_the_shortlist_over_the_http_api() {
    let desk = Desk::new("openai", json!([call("research__company_news", apple())]), "");
    let large = format!(
        "[selectors.large]\napi = 'openai'\nmodel = 'large-model'\nbase_url = '{}'\n[ask]\nselector = 'small'\n",
        desk.url
    );
    let plans = "[plans.free]\ndeny = ['research__company_filings']\n[plans.pro]\nselector = 'large'";
    desk.workspace.write(
        "home/toolcrib.toml",
        format!("default_plan = 'free'\n{}{large}{plans}", desk.workspace.read("home/toolcrib.toml")),
    );
    assert!(desk.workspace.run(&["user", "bob", "--plan", "pro"]).is_success);
    let (key, server) =
        (desk.workspace.run(&["keys", "create", "--service", "backend"]).stdout, desk.workspace.serve_http(&[]));
    for (request, (user, model)) in [("ada", "small-model"), ("bob", "large-model")].into_iter().enumerate() {
        assert_eq!(
            server.api(key.trim(), "POST /v1/ask", json!({"user": user, "question": "company news"})).1["status"],
            "answered"
        );
        assert_eq!(desk.workspace.model_requests()[request]["model"], model);
        assert_eq!(desk.offered(request).contains(&"research__company_filings".into()), user == "bob");
    }
}

#[test]
fn in_router_mode_ask_is_the_list_and_continues_long_results_itself() {
    let desk =
        Desk::new("openai", json!([call("app__big", json!({"bytes": 40_000}))]), "[policy]\nread_only = ['app__big']");
    let mut mcp = Mcp::spawn(&mut desk.workspace.toolcrib(&["serve", "--mode", "router"]));
    assert_eq!(mcp.tool_names(), ["call_tool", "ask"]);
    let cut = text(&mcp.call("ask", json!({"question": "something big"})));
    let next: Value =
        serde_json::from_str(cut.split("Continue with ask ").nth(1).unwrap().split(", or").next().unwrap()).unwrap();
    assert_contains(&text(&mcp.call("ask", next)), &["xxx", "This is the end"]);
}

#[test]
fn in_router_mode_with_no_selector_the_shortlist_can_still_be_called() {
    let workspace =
        Workspace::with_faulty(&[], "[policy]\ndefault = 'deny'\nallow = ['app__big']\nread_only = ['app__big']");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve", "--mode", "router"]));
    assert_eq!(mcp.tool_names(), ["call_tool", "ask"]);
}

#[test]
fn in_a_session_an_allowed_destructive_tool_is_only_prepared_so_that_the_user_can_be_asked() {
    let desk = Desk::new("openai", json!([call("app__drop_table", json!({}))]), "[ask]\nallow = ['app__drop_table']");
    assert!(desk.workspace.run(&["index"]).is_success);
    let key = desk.workspace.run(&["keys", "create", "--service", "backend"]).stdout.trim().to_owned();
    let server = desk.workspace.serve_http(&[]);
    let (_, session) =
        server.api(&key, "POST /v1/sessions", json!({"user": "ada", "provider": "anthropic", "confirms": true}));
    let asking = json!({"type": "tool_use", "id": "t1", "name": "ask", "input": {"question": "drop the table"}});
    let route = format!("POST /v1/sessions/{}/calls", session["id"].as_str().unwrap());
    assert_contains(&server.api(&key, &route, json!({"calls": [asking]})).1.to_string(), &["must run or confirm it"]);
    assert!(desk.workspace.journal("app", "write").is_empty());
}

#[test]
fn a_compound_fans_out_with_mapped_arguments_marks_failures_and_is_found_like_any_tool() {
    let compound = |name: &str, second: &str| {
        let calls = format!(
            "[{{ tool = 'research__company_news', arguments = {{ company = '{{name}} Inc', years = '{{years}}' }} }}, {{ tool = '{second}', arguments = {{ company = '{{name}}' }} }}]"
        );
        format!(
            "[compounds.{name}]\ndescription = 'Due diligence.'\ninput = {{ name = 'Who', years = {{ type = 'integer' }} }}\ncalls = {calls}\n"
        )
    };
    let settings =
        [compound("dossier", "research__fail"), compound("logged", "app__write"), compound("barred", "app__pid")]
            .concat();
    let desk = Desk::new("openai", json!([{"text": ""}]), &(settings + "[policy]\ndeny = ['app__pid']"));
    let mut mcp = desk.workspace.serve();
    let found = mcp.find("due diligence");
    assert!(
        found.contains("compound__dossier(name: string, years: integer) [read-only]")
            && found.contains("years: integer) Due")
            && !found.contains("barred"),
        "{found}"
    );
    let result =
        mcp.call("call_read_tool", json!({"name": "compound__dossier", "arguments": {"name": "{years}", "years": 3}}));
    assert_contains(&text(&result), &[r#"{"company": "{years} Inc", "years": 3}"#, "[research__fail FAILED]"]);
    assert_eq!(result["isError"], false);
}

#[test]
fn eval_scores_the_shortlist_the_choice_and_the_arguments() {
    let desk = Desk::new("openai", json!([call("research__company_news", apple()), {"text": "?"}, {"text": "?"}]), "");
    let line = |query: &str, name: &str| json!({"query": query, "relevant": [{"app": "research", "name": name}], "arguments": {"company": "apple"}, "phrased": {"queries": [name]}});
    let queries = desk.workspace.write(
        "queries.jsonl",
        format!("{}\n{}", line("news of Apple", "company_news"), line("the 10-K", "company_filings")),
    );
    let report = desk.workspace.run(&["eval", "--ask", "--json", "--queries", &queries]).json();
    assert_eq!(
        ["first_shortlist", "after_second_search", "right_tool", "right_arguments"]
            .map(|rate| report[rate]["share"].as_f64().unwrap()),
        [0.5, 1.0, 0.5, 0.5]
    );
}
