use std::io::{BufRead, BufReader};
use std::process::Stdio;

use regex::Regex;
use serde_json::{Value, json};
use toolcrib_config::{Config, Environment};

use super::markdown::{blocks, pages};
use crate::support::{PATIENCE, Running, Workspace, finish};

/// It shows a real server, which the docs do not set up.
const NEEDS_A_SERVER: &str = "$ toolcrib consolidate --app memory";

#[test]
fn every_toml_example_loads_without_a_warning_and_fits_the_schema() {
    let schema = jsonschema::validator_for(&toolcrib_config::schema()).unwrap();
    let variable = Regex::new("[A-Z][A-Z_]+").unwrap();
    let workspace = Workspace::new();
    workspace.write(".cursor/mcp.json", json!({"mcpServers": {"files": {"command": "files"}}}).to_string());
    for (path, page) in pages() {
        for (_, text) in blocks(&page).into_iter().filter(|(language, _)| language == "toml") {
            let place = format!("{}:\n{text}", path.display());
            let environment = Environment {
                variables: variable.find_iter(&text).map(|name| (name.as_str().into(), "set".into())).collect(),
                home: workspace.path("").into(),
                working_folder: workspace.path("").into(),
            };
            let config = Config::load(workspace.write("toolcrib.toml", &text).as_ref(), &environment);
            assert_eq!(config.unwrap_or_else(|error| panic!("{place}{error}")).warnings, [""; 0], "{place}");
            schema.validate(&toml::from_str(&text).unwrap()).unwrap_or_else(|error| panic!("{place}{error}"));
        }
    }
}

#[test]
fn the_schema_refuses_mistaken_keys_and_values() {
    let schema = jsonschema::validator_for(&toolcrib_config::schema()).unwrap();
    for text in [
        "servers.git.comand = 'git'",
        "servers.git.call_timeout = 0",
        "tools.mode = 'all'",
        "policy.deny = 'git__*'",
        "openapi.pets.token = 'without a document'",
    ] {
        assert!(!schema.is_valid(&toml::from_str::<Value>(text).unwrap()), "{text}");
    }
}

#[test]
fn console_examples_print_what_the_docs_show() {
    // Scores and their parts, ports, and keys.
    let varying = Regex::new(r"(?m)-?\d+\.\d+ = .*$|127\.0\.0\.1:\d+|-?\d+\.\d+|tcrib_\S+").unwrap();
    let mut checked = 0;
    for (path, page) in pages() {
        let blocks = blocks(&page);
        for (at, (language, text)) in blocks.iter().enumerate() {
            if language != "console" || text.starts_with(NEEDS_A_SERVER) {
                continue;
            }
            let workspace = with_files_of(&blocks[..at]);
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let printed = match command.strip_prefix("toolcrib serve --http") {
                    Some(flags) => greeting(&workspace, flags, shown.lines().count()),
                    None => output(&workspace, command),
                };
                let [printed, shown] = [&printed, shown].map(|text| varying.replace_all(text.trim_end(), "…"));
                assert_eq!(printed, shown, "{}: {command}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 0, "no example was found");
}

/// A folder with the last config, catalog and skill that these blocks show.
fn with_files_of(blocks: &[(String, String)]) -> Workspace {
    let workspace = Workspace::with_encoder();
    for (language, text) in blocks {
        let name = match (language.as_str(), text.lines().find_map(|line| line.strip_prefix("name: "))) {
            ("toml", _) => "home/toolcrib.toml".into(),
            ("json", _) if text.starts_with(r#"{"app""#) => "tools.jsonl".into(),
            ("markdown", Some(skill)) => format!("skills/{skill}/SKILL.md"),
            _ => continue,
        };
        workspace.write(&name, text);
    }
    workspace
}

fn output(workspace: &Workspace, command: &str) -> String {
    let script = format!("toolcrib() {{ \"$0\" \"$@\"; }}; {command}");
    let output = finish(&mut workspace.command("sh", &["-c", &script, env!("CARGO_BIN_EXE_toolcrib")]), "");
    assert!(output.is_success, "{command}: {}", output.stderr);
    output.stdout
}

/// The first lines of a server's log. It gets a free port in place of the usual one.
fn greeting(workspace: &Workspace, flags: &str, lines: usize) -> String {
    let mut command = workspace.toolcrib(&["serve", "--http", "127.0.0.1:0"]);
    let mut server = Running(command.args(flags.split_whitespace()).stderr(Stdio::piped()).spawn().unwrap());
    let log = BufReader::new(server.0.stderr.take().unwrap());
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || log.lines().try_for_each(|line| sender.send(line.unwrap() + "\n")));
    (0..lines).map_while(|_| receiver.recv_timeout(PATIENCE).ok()).collect()
}
