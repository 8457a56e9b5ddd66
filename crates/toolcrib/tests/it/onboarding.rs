//! `toolcrib init` and `toolcrib doctor`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Output, Workspace, assert_contains, finish, program};

fn init(workspace: &Workspace, flags: &[&str]) -> Output {
    let mut command = workspace.toolcrib(&[&["init"], flags].concat());
    finish(command.env("HOME", workspace.path("user")).env_remove("XDG_CONFIG_HOME").env_remove("CODEX_HOME"), "")
}

/// Cursor and Codex, which have one server in common. Returns the text of Cursor's file.
fn install_clients(workspace: &Workspace) -> String {
    let (python, args) = (program("python"), json!(workspace.faulty_args("app", &[])));
    let codex = format!(
        "model = 'x' # keep me\n[mcp_servers.app]\ncommand = '{python}'\nargs = {args}\ndisabled_tools = ['pid']\n[mcp_servers.few]\ncommand = '{python}'\nargs = {args}\nenv = {{ A = 'b' }}\nenv_vars = ['GH_TOKEN']\nenabled_tools = ['count']\n"
    );
    workspace.write("user/.codex/config.toml", codex);
    let cursor = format!(
        r#"{{
  // my servers
  "mcpServers": {{
    "app": {{"command": "{python}", "args": {args}}},
    "gone": {{"command": "no-such-program"}},
    "off": {{"command": "x", "disabled": true}},
  }}
}}"#
    );
    workspace.write("user/.cursor/mcp.json", &cursor);
    cursor
}

#[test]
fn init_imports_what_runs_and_edits_no_client_unasked() {
    let workspace = Workspace::new();
    let cursor = install_clients(&workspace);
    let says = [
        "app: imported",
        "gone: left there, because the program `no-such-program` was not found",
        "off: left there, because it is disabled",
    ];
    assert_contains(
        &init(&workspace, &[]).stdout,
        &[&says[..], &["now has 2 servers", r#""toolcrib": {"#, "[mcp_servers.toolcrib]"]].concat(),
    );
    assert_eq!(workspace.read("user/.cursor/mcp.json"), cursor);
    assert_eq!(std::fs::metadata(workspace.path("home/toolcrib.toml")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(workspace.run(&["call", "few__count"]).stdout, "1\n");
    assert!(["few__pid", "app__pid"].iter().all(|id| !workspace.run(&["call", id]).is_success));
}

#[test]
fn init_apply_keeps_a_backup_comments_and_the_servers_that_it_cannot_run() {
    let workspace = Workspace::new();
    let cursor = install_clients(&workspace);
    assert!(init(&workspace, &[]).is_success && init(&workspace, &["--apply"]).is_success);
    assert_eq!(workspace.read("user/.cursor/mcp.json.bak"), cursor);
    let edited = [
        workspace.read("user/.cursor/mcp.json"),
        workspace.read("user/.codex/config.toml"),
        workspace.read("home/toolcrib.toml"),
    ];
    assert_contains(&edited[0], &["// my servers", r#""gone""#, r#""off""#, r#""toolcrib""#]);
    assert_contains(&edited[1], &["# keep me", "[mcp_servers.toolcrib]", r#"env_vars = ["GH_TOKEN"]"#]);
    assert!(edited[..2].iter().all(|text| !text.contains("faulty_server")));
    assert_eq!(edited[2].matches("[servers.").count(), 2);

    assert_contains(&init(&workspace, &["--apply"]).stdout, &["it starts toolcrib itself", "no server to import"]);
    assert_eq!(workspace.read("home/toolcrib.toml"), edited[2]);
}

#[test]
fn doctor_counts_unhinted_tools_proposes_safe_patterns_and_finds_a_misspelt_rule() {
    let workspace = Workspace::new();
    let names = ["list_users", "list_teams", "get_user", "get_or_create_team", "delete_user"];
    let tools = workspace.write("tools.json", json!(names.map(|name| json!({"name": name}))).to_string());
    workspace.configure(&(workspace.faulty("app", &["--tools", &tools]) + "[policy]\ndeny = ['app__delete_usr']"));
    let output = workspace.run(&["doctor"]);
    assert!(!output.is_success);
    let says = [
        "5 tools with no read-only hint",
        r#"read_only = ["app__get_user","app__list*"]"#,
        "matches no tool; the nearest is `app__delete_user`",
    ];
    assert_contains(&output.stdout, &says);
}
