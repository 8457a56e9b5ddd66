//! The `toolcrib` binary: the command line, and MCP over stdio and HTTP. Each is a thin front on one gateway.

mod cli;
mod eval;
mod example;
mod http;
mod mcp;

/// Indexing and relaying both make many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
