#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::time::Duration;

use toolcrib_config::{Config, ConfigError, Endpoint, Entry, Environment, Launch, Program, SkipReason, Transport};

/// Loads the first of `files` from a project folder, with `TOKEN` set.
fn try_load(files: &[(&str, &[u8])]) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let variables = [("TOKEN".into(), "s3cret-${NOT_AGAIN}".into())].into();
    Config::load(
        &folder.path().join(files[0].0),
        &Environment { variables, home: "/home/u".into(), working_folder: "/work/app/src".into() },
    )
}

fn load(name: &str, text: &str) -> Config {
    try_load(&[(name, text.as_bytes())]).unwrap()
}

fn error(name: &str, text: &str) -> String {
    try_load(&[(name, text.as_bytes())]).err().unwrap().to_string()
}

fn program(config: &Config, at: usize) -> &Program {
    let Launch::Program(program) = &config.servers[at].launch else { panic!("not a program") };
    program
}

fn endpoint(config: &Config, at: usize) -> &Endpoint {
    let Launch::Endpoint(endpoint) = &config.servers[at].launch else { panic!("not an endpoint") };
    endpoint
}

fn names(config: &Config) -> Vec<&str> {
    config.servers.iter().map(|server| server.name.as_str()).collect()
}

const TOKEN: &str = "s3cret-${NOT_AGAIN}";

#[test]
fn claude_code_expands_braces_only_and_leaves_an_unset_variable_with_a_warning() {
    let config = load(
        ".mcp.json",
        r#"{"mcpServers": {
        "a": {"command": "x", "args": ["${TOKEN}", "$TOKEN", "${PORT:-80}", "${UNSET}", 7], "alwaysLoad": true},
        "b": {"type": "sse", "url": "https://example.com/sse"}}}"#,
    );
    assert_eq!(program(&config, 0).args, [TOKEN, "$TOKEN", "80", "${UNSET}", "7"]);
    assert!(config.servers[0].core && config.warnings[0].contains("UNSET"));
    assert_eq!(endpoint(&config, 1).transport, Transport::Sse);
}

#[test]
fn claude_codes_user_file_adds_the_servers_of_the_current_project_alone() {
    let config = load(
        ".claude.json",
        r#"{"mcpServers": {"user": {"command": "x"}, "off": {"command": "x"}}, "projects": {
        "/work/app": {"mcpServers": {"mine": {"command": "x"}}, "disabledMcpServers": ["off"]},
        "/work/other": {"mcpServers": {"theirs": {"command": "x"}}}}}"#,
    );
    assert_eq!(names(&config), ["user", "mine"]);
}

#[test]
fn cursor_and_windsurf_forms_are_understood() {
    let text = r#"{"mcpServers": {
        "a": {"command": "npx -y 'my server'", "env": {"A": "${env:TOKEN}", "B": "${env:UNSET}", "C": "${userHome}/x", "D": "${file:key.txt}"}},
        "b": {"serverUrl": "https://example.com/mcp", "disabledTools": ["wipe"]},
        "c": {"command": "x", "disabled": true}}}"#;
    let config = try_load(&[("mcp.json", text.as_bytes()), ("key.txt", b"from-file\r\n")]).unwrap();
    assert_eq!(
        (program(&config, 0).command.as_str(), &program(&config, 0).args[..]),
        ("npx", &["-y".to_owned(), "my server".into()][..])
    );
    assert_eq!(
        program(&config, 0).env.iter().map(|(_, value)| value).collect::<Vec<_>>(),
        [TOKEN, "", "/home/u/x", "from-file"]
    );
    assert!(config.servers[1].offers("read") && !config.servers[1].offers("wipe"));
    assert_eq!(config.skipped[0].reason, SkipReason::Disabled);
}

#[test]
fn vs_code_has_a_workspace_an_env_file_and_inputs_that_only_it_can_ask_for() {
    let text = r#"{"inputs": [{"id": "region", "default": "eu"}], "servers": {
        "a": {"type": "stdio", "command": "x", "args": ["${input:region}"], "envFile": "${workspaceFolder}/.env"},
        "b": {"type": "http", "url": "https://example.com", "headers": {"Authorization": "${input:api-key}"}}}}"#;
    let config = try_load(&[
        (".vscode/mcp.json", text.as_bytes()),
        (".env", b"# comment\nexport KEY='a b'\nPASS=pa$word # note\n"),
    ])
    .unwrap();
    assert_eq!(
        (&program(&config, 0).args[..], &program(&config, 0).env[..]),
        (&["eu".to_owned()][..], &[("KEY".into(), "a b".into()), ("PASS".into(), "pa$word".into())][..])
    );
    assert!(config.skipped[0].reason.to_string().contains("set TOOLCRIB_INPUT_API_KEY"));
}

#[test]
fn codex_names_its_variables_in_fields_and_expands_nothing() {
    let config = load(
        "config.toml",
        r#"
        model = "any"
        [mcp_servers.a]
        command = "x"
        args = ["${TOKEN}"]
        env_vars = ["TOKEN"]
        enabled_tools = ["read", "wipe"]
        disabled_tools = ["wipe"]
        tool_timeout_sec = 7.5
        [mcp_servers.b]
        url = "https://example.com"
        bearer_token_env_var = "TOKEN"
        env_http_headers = { X-Optional = "UNSET" }
        [mcp_servers.c]
        command = "x"
        enabled = false"#,
    );
    assert_eq!((program(&config, 0).args[0].as_str(), program(&config, 0).env[0].1.as_str()), ("${TOKEN}", TOKEN));
    assert_eq!(["read", "wipe", "other"].map(|tool| config.servers[0].offers(tool)), [true, false, false]);
    assert_eq!(config.servers[0].call_timeout, Duration::from_millis(7_500));
    assert_eq!(endpoint(&config, 1).headers, [("Authorization".into(), format!("Bearer {TOKEN}"))]);
    assert_eq!(names(&config), ["a", "b"]);
}

#[test]
fn gemini_expands_bare_variables_and_has_lists_of_servers() {
    let config = load(
        ".gemini/settings.json",
        r#"{ /* comment */ "mcp": {"excluded": ["c"]}, "mcpServers": {
        "a": {"command": "x", "env": {"A": "$TOKEN", "B": "<${UNSET}>"}, "timeout": 30000, "excludeTools": ["wipe"]},
        "b": {"httpUrl": "https://example.com/new", "url": "https://example.com/old"},
        "c": {"command": "x"}}}"#,
    );
    assert_eq!(program(&config, 0).env, [("A".into(), TOKEN.into()), ("B".into(), "<>".into())]);
    assert_eq!((config.servers[0].call_timeout.as_secs(), endpoint(&config, 1).url.path()), (30, "/new"));
    assert_eq!(names(&config), ["a", "b"]);
}

#[test]
fn zed_has_two_forms_trailing_commas_and_extensions() {
    let config = load(
        "settings.json",
        r#"{"theme": "x", "context_servers": {
        "old": {"command": {"path": "x", "args": ["1"]}}, "new": {"command": "y",}, "extension": {"settings": {}},},}"#,
    );
    assert_eq!([&program(&config, 0).command, &program(&config, 1).command], ["x", "y"]);
    assert!(config.skipped[0].reason.to_string().contains("editor extension"));
}

#[test]
fn a_deny_list_that_cannot_be_read_stops_its_server_and_no_other() {
    let config =
        load("mcp.json", r#"{"mcpServers": {"a": {"command": "x", "excludeTools": "wipe"}, "b": {"command": "x"}}}"#);
    assert_eq!(names(&config), ["b"]);
    assert!(config.warnings[0].contains("`excludeTools` is wrong"));
}

#[test]
fn toolcrib_itself_is_skipped_but_not_a_server_that_only_mentions_it() {
    let config = load(
        "mcp.json",
        r#"{"mcpServers": {
        "a": {"command": "C:\\bin\\toolcrib.exe"}, "b": {"command": "uvx", "args": ["toolcrib@1", "serve"]},
        "c": {"command": "sh", "args": ["-c", "exec toolcrib serve"]}, "files": {"command": "fs", "args": ["/src/toolcrib"]}}}"#,
    );
    assert_eq!(names(&config), ["files"]);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let text = "[servers.'é']\r\ncommand = 'x'\r\n";
    let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{FEFF}{text}").as_bytes(), &utf16] {
        assert_eq!(names(&try_load(&[("toolcrib.toml", bytes)]).unwrap()), ["é"]);
    }
    assert!(
        try_load(&[("toolcrib.toml", b"#\n[servers.\xe9]")])
            .err()
            .unwrap()
            .to_string()
            .contains("line 2: this is not UTF-8")
    );
}

#[test]
fn our_own_file_is_strict_and_its_errors_quote_no_value() {
    assert!(
        error("toolcrib.toml", "[servers.a]\ncomand = 'x'")
            .ends_with("line 2: unknown key `comand`; did you mean `command`?")
    );
    assert!(error("toolcrib.toml", "[tools]\nmode = 'drect'").ends_with("did you mean `direct`?"));
    assert!(error("toolcrib.toml", "[servers.a]\ncall_timeout = 'soon'").contains(r#"such as "30s""#));
    assert!(!error("toolcrib.toml", "[servers.a]\nheaders = 'Bearer s3cret'").contains("s3cret"));
    assert!(load("toolcrib.toml", "[servers.a]\ncommand = '${UNSET}'").warnings[0].contains("UNSET is not set"));
}

#[test]
fn our_own_file_can_import_a_clients_and_add_settings_to_its_servers() {
    let own = b"import = ['mcp.json']\n[servers.a]\nread_only = true";
    let config =
        try_load(&[("toolcrib.toml", own), ("mcp.json", br#"{"mcpServers": {"a": {"command": "x", "timeout": 9}}}"#)])
            .unwrap();
    assert!(
        config.servers[0].read_only
            && config.servers[0].call_timeout.as_secs() == 9
            && program(&config, 0).command == "x"
    );
}

#[test]
fn secrets_are_known_wherever_they_are_configured() {
    let config = load(
        "toolcrib.toml",
        r#"[servers.a]
        command = "x"
        args = ["--api-key", "in-an-argument", "--password=after-equals", "postgres://u:in-a-url@db/x", "plain-word"]
        env = { GITHUB_TOKEN = "in-the-env", ALIAS = "${TOKEN}", HEADERS = '{"a": "Bearer in-a-header"}' }"#,
    );
    let said = format!("in-an-argument after-equals in-a-url in-the-env in-a-header {TOKEN} plain-word");
    assert_eq!(config.servers[0].secrets.redact(&said), "[redacted] ".repeat(6) + "plain-word");
}

#[test]
fn an_entry_that_adds_to_an_imported_one_takes_nothing_from_it() {
    let own = br#"import = ["client/mcp.json"]
        servers.a = { exclude_tools = ["move"], env = { B = "own" }, env_file = "own.env" }
        servers.b.headers = { X-Region = "own" }"#;
    let client = br#"{"mcpServers": {
        "a": {"command": "x", "disabledTools": ["wipe"], "env": {"A": "client", "B": "client"}},
        "b": {"url": "https://example.com", "headers": {"X-Key": "client", "x-region": "client"}}}}"#;
    let config = try_load(&[("toolcrib.toml", own), ("client/mcp.json", client), ("own.env", b"C=file")]).unwrap();
    assert_eq!(["read", "wipe", "move"].map(|tool| config.servers[0].offers(tool)), [true, false, false]);
    let shown =
        |pairs: &[(String, String)]| Vec::from_iter(pairs.iter().map(|(name, value)| format!("{name}={value}")));
    assert_eq!(shown(&program(&config, 0).env), ["C=file", "A=client", "B=own"]);
    assert_eq!(shown(&endpoint(&config, 1).headers), ["X-Key=client", "X-Region=own"]);
}

#[test]
fn one_command_in_two_folders_or_with_two_env_files_is_two_servers() {
    let entry = Entry { command: Some("node server.js".into()), ..Entry::default() };
    assert!(entry.is_same_server(&Entry { core: Some(true), ..entry.clone() }));
    assert!(!entry.is_same_server(&Entry { cwd: Some("/other".into()), ..entry.clone() }));
    assert!(!entry.is_same_server(&Entry { env_file: Some("/other.env".into()), ..entry.clone() }));
}

#[test]
fn a_relative_path_with_a_space_is_a_program_and_not_a_command_line() {
    let config =
        try_load(&[("toolcrib.toml", b"servers.a.command = './my tools/run'"), ("my tools/run", b"")]).unwrap();
    assert!(program(&config, 0).command.ends_with("my tools/run") && program(&config, 0).args.is_empty());
}

#[test]
fn records_can_be_kept_for_years() {
    assert_eq!(load("toolcrib.toml", "audit.keep = '2555d'").audit.keep.0, Duration::from_secs(2_555 * 86_400));
}

#[test]
fn a_secret_in_an_address_is_known_as_its_user_and_in_its_escaped_form() {
    let config = load("toolcrib.toml", "servers.a.url = 'https://a-long-token-as-the-user@example.com/?key=one%2Btwo'");
    assert_eq!(
        config.servers[0].secrets.redact("a-long-token-as-the-user one%2Btwo one+two "),
        "[redacted] ".repeat(3)
    );
}
