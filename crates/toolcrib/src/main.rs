//! The `toolcrib` binary: the command line, and MCP over stdio and HTTP. Each is a thin front on one gateway.

mod agent;
mod changes;
mod cli;
mod cost;
mod eval;
mod example;
mod http;
mod mcp;
mod records;

fn main() -> std::process::ExitCode {
    cli::main()
}
