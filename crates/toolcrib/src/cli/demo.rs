//! `toolcrib demo`: starts `toolcrib serve --example` as an MCP client would, and plays the agent.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use serde_json::{Value, json};
use toolcrib_config::{Launch, Program, Server};
use toolcrib_gateway::{Caller, Purpose};
use toolcrib_mcp::{Object, ToolResult};
use toolcrib_sources::mcp::{Request, Supervisor, Upstream};

use super::output::say;
use super::sources::{Sources, await_index, with_gateway};

pub(super) async fn run() -> anyhow::Result<ExitCode> {
    // Done here first, where the encoder's download can show its progress.
    let options = Sources { example: true, ..Sources::default() }.options(Purpose::Index)?;
    with_gateway(options, async |gateway| {
        await_index(gateway).await;
        let program = Program {
            command: std::env::current_exe()?.display().to_string(),
            args: ["serve", "--example", "--mode", "progressive"].map(String::from).into(),
            env: std::env::var("TOOLCRIB_HOME").map(|home| ("TOOLCRIB_HOME".into(), home)).into_iter().collect(),
            cwd: None,
        };
        say!("Started `toolcrib {}` as an MCP server.", program.args.join(" "))?;
        let supervisor = Arc::new(Supervisor::new(false, 2, String::new()));
        let server =
            Upstream::new(Arc::new(Server::new("toolcrib", Launch::Program(program))), supervisor.clone(), drop);
        let outcome = play(&server).await;
        supervisor.shut_down().await;
        outcome.map(|()| ExitCode::SUCCESS)
    })
    .await
}

async fn play(server: &Upstream) -> anyhow::Result<()> {
    let listed: Vec<_> =
        server.list(None).await?.tools.iter().filter_map(|tool| Object::parse(tool)?.text("name")).collect();
    say!("The agent sees only: {}.", listed.join(", "))?;

    let found =
        call(server, "find_tools", json!({"queries": ["how late is it in Tokyo right now"], "limit": 3})).await?;
    let (id, _) = found.trim_start_matches("1. ").split_once('(').context("no tool was found")?;
    call(server, "call_read_tool", json!({"name": id, "arguments": {"zone": "Asia/Tokyo"}})).await?;
    Ok(say!("\nNext, `toolcrib init` puts your own MCP servers behind it.")?)
}

async fn call(server: &Upstream, name: &str, arguments: Value) -> anyhow::Result<String> {
    say!("\n> {name} {arguments}")?;
    let Caller { owner, client, .. } = Caller::operator();
    let params = Object::new().with("name", name).with("arguments", &arguments);
    let request = Request {
        method: "tools/call",
        params,
        owner: &owner,
        credential: None,
        client: &client,
        is_read_only: true,
        tool: None,
    };
    let result = ToolResult(server.call(&request).await?);
    anyhow::ensure!(!result.is_error(), result.joined_text());
    say!("{}", result.joined_text())?;
    Ok(result.joined_text())
}
