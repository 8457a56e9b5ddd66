//! The command line. Results go to standard output, and all else to standard error.

mod ask;
mod audit;
mod budget;
mod call;
mod changes;
mod chat;
mod connect;
mod consolidate;
mod demo;
mod doctor;
#[cfg(test)]
mod documented;
mod enrich;
mod eval;
mod eval_agent;
mod eval_ask;
mod export;
mod index;
mod init;
mod keys;
mod lint;
mod misses;
mod options;
mod output;
mod search;
mod serve;
mod skills;
mod sources;
mod store;
mod users;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};

/// A gateway that lets an AI agent use tens of thousands of tools while seeing only a handful.
#[derive(Parser)]
#[command(name = "toolcrib", version, after_help = "New here? Try `toolcrib demo`, then `toolcrib init`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log more, including what servers write to their standard error
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Log one JSON object a line
    #[arg(long, global = true, env = "TOOLCRIB_LOG_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    log_json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP, on standard input and output or over HTTP
    Serve(serve::Serve),
    /// Find tools
    Search(search::Search),
    /// Call one tool
    Call(call::Call),
    /// Pick, fill in and run a tool from a plain question
    Ask(ask::Ask),
    /// Connect an account at an app, or list the accounts
    Connect(connect::Connect),
    /// Report the searches that went wrong, or export them as queries for eval
    Misses(misses::Misses),
    /// Erase the recorded requests and tool use of one user
    Forget(misses::Forget),
    /// List every source and embed every tool, then exit
    Index(index::Index),
    /// Have a model write example requests for each tool, which search then uses
    Enrich(enrich::Enrich),
    /// Score search on labelled queries
    Eval(eval::Eval),
    /// Check the config, the sources and the model, and say what to fix
    Doctor(doctor::Doctor),
    /// Report tools that a model will find hard to choose or to call
    Lint(lint::Lint),
    /// Import the servers of the MCP clients on this machine
    Init(init::Init),
    /// Show how servers have changed their tools, and approve held changes
    Changes(changes::Changes),
    /// Preview how tools are grouped by entity
    Consolidate(consolidate::Consolidate),
    /// Show what a caller sees on a first turn, and its cost in tokens
    Budget(budget::Budget),
    /// Print every tool in a model provider's shape
    ///
    /// Each line is {"id", "tool"}, or {"id", "set_aside"} with the reason why the provider would refuse the tool.
    Export(export::Export),
    /// Talk to a model that has the tools
    Chat(chat::Chat),
    /// Check skills against the specification
    #[command(subcommand)]
    Skills(skills::Skills),
    /// Show or set a user's plan and connections
    User(users::UserCommand),
    /// Make, list and revoke API keys for the HTTP server
    Keys(keys::Keys),
    /// Show who called what over HTTP
    Audit(audit::Audit),
    /// Move the store to PostgreSQL, or recover from a lost key
    Store(store::StoreCommand),
    /// Serve the example tools, then find and call one as an agent would
    Demo,
    /// Print the JSON Schema of toolcrib.toml, for an editor to check and complete it
    ConfigSchema,
    /// Print a script that completes toolcrib's commands in a shell
    Completions {
        /// The shell that will run the script
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    output::start_logging(cli.verbose, cli.log_json);
    // For one client, one thread answers soonest: no message is handed from thread to thread.
    let mut runtime = match &cli.command {
        Command::Serve(serve) if serve.is_http() => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let outcome = runtime.enable_all().build().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run());
        // A thread may be blocked on standard input for ever.
        runtime.shutdown_timeout(Duration::ZERO);
        outcome
    });
    outcome.unwrap_or_else(|error| output::report(&error))
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(command) => command.run().await,
            Self::Search(command) => command.run().await,
            Self::Call(command) => command.run().await,
            Self::Ask(command) => command.run().await,
            Self::Misses(command) => command.run().await,
            Self::Forget(command) => command.run().await,
            Self::Index(command) => command.run().await,
            Self::Enrich(command) => command.run().await,
            Self::Eval(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
            Self::Init(command) => command.run().await,
            Self::Changes(command) => command.run().await,
            Self::Consolidate(command) => command.run().await,
            Self::Budget(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Chat(command) => command.run().await,
            Self::Skills(command) => command.run(),
            Self::User(command) => command.run().await,
            Self::Keys(command) => command.run().await,
            Self::Connect(command) => command.run().await,
            Self::Lint(command) => command.run().await,
            Self::Audit(command) => command.run().await,
            Self::Store(command) => command.run().await,
            Self::Demo => demo::run().await,
            Self::ConfigSchema => print_config_schema(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_config_schema() -> anyhow::Result<ExitCode> {
    output::say!("{:#}", toolcrib_config::schema())?;
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolcrib", &mut script);
    output::say!("{}", String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

fn exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_and_argument_has_help() {
        let mut commands = vec![Cli::command()];
        while let Some(command) = commands.pop() {
            assert!(command.get_about().is_some(), "{command}");
            command
                .get_arguments()
                .for_each(|argument| assert!(argument.get_help().is_some(), "{command} {}", argument.get_id()));
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
