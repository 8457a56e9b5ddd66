//! `toolcrib init`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use futures::FutureExt;
use toolcrib_config::clients::{ClientFile, known_clients, own_file_with};
use toolcrib_config::{Entry, Environment, Folders, Server, SkipReason, own_entries, read_text};
use toolcrib_sources::Failure;
use toolcrib_sources::mcp::{Supervisor, Upstream};

use super::output::{count, progress_bar, say};

/// Long enough for `npx` or `uvx` to fetch a server.
const TRIAL: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(super) struct Init {
    /// Import from this client file instead of looking for clients; may be repeated
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// Edit each client's file: back it up, take out the imported servers, and put in toolcrib
    #[arg(long)]
    apply: bool,
    /// The toolcrib.toml to add the servers to [default: the one that is used when none is named]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// A client's file as it was read.
struct Found {
    client: String,
    text: String,
    file: ClientFile,
}

impl Init {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let environment = Environment::current();
        let own_path =
            std::path::absolute(self.config.clone().unwrap_or_else(|| Folders::from_environment().default_config()))?;
        let own_text = if own_path.exists() { read_text(&own_path)? } else { String::new() };
        let mut known: Vec<_> = own_entries(&own_path, &own_text)?.into_iter().collect();
        let already_there = known.clone();

        let mut plans = Vec::new();
        for found in self.find_clients(&environment)? {
            say!("{}: {}", found.client, found.file.path.display())?;
            let bar = progress_bar("Trying servers", found.file.entries.len());
            let trials = found.file.entries.keys().map(|name| try_server(&found.file, name, &environment));
            let trials = futures::future::join_all(trials.map(|trial| trial.inspect(|_| bar.inc(1)))).await;
            drop(bar);
            let mut moved = Vec::new();
            for (name, trial) in found.file.entries.keys().zip(trials) {
                match trial {
                    Ok((entry, tools)) => {
                        let own_name = place(&mut known, name, entry);
                        let renamed = if own_name == *name { String::new() } else { format!(" as `{own_name}`") };
                        say!("  {name}: imported{renamed} ({})", count(tools, "tool"))?;
                        moved.push(name.clone());
                    }
                    Err(why) => say!("  {name}: left there, because {}", why.replace('\n', "\n    "))?,
                }
            }
            plans.extend((!moved.is_empty()).then_some((found, moved)));
        }
        if plans.is_empty() {
            say!(
                "There is no server to import. Name a client's file with --from, or add servers to {}.",
                own_path.display()
            )?;
            return Ok(ExitCode::SUCCESS);
        }

        // The servers are safe in their new place before any is taken from its old one.
        let added: Vec<_> = known
            .iter()
            .filter(|server| !already_there.contains(server))
            .map(|(name, entry)| (name.as_str(), entry))
            .collect();
        replace(&own_path, &own_file_with(&own_path, &own_text, &added)?)?;
        say!(
            "\n{} now has {}. Each client that starts toolcrib gets them all.",
            own_path.display(),
            count(known.len(), "server")
        )?;

        let command = std::env::current_exe()?.display().to_string();
        let args = ["serve".into(), "--config".into(), own_path.display().to_string()];
        for (Found { client, file, text }, moved) in &plans {
            let moved: Vec<_> = moved.iter().map(String::as_str).collect();
            if !self.apply {
                say!(
                    "\nIn {client}, this entry replaces {}:\n{}",
                    moved.join(", "),
                    file.snippet(&moved, &command, &args)?.trim_end()
                )?;
                continue;
            }
            // Trying the servers took a while, and clients write to their files all the time.
            let now = read_text(&file.path)?;
            if now != *text && ClientFile::parse(&file.path, &now, &environment)?.entries != file.entries {
                bail!("the servers in {} changed meanwhile; run this again", file.path.display());
            }
            let backup = back_up(&file.path)?;
            replace(&file.path, &file.edited(&now, &moved, &command, &args)?)?;
            say!("{client} now starts toolcrib; restart it. Its old file is kept as {}.", backup.display())?;
        }
        if !self.apply {
            say!("\nNo client's file was changed. `--apply` makes that edit, with a backup.")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn find_clients(&self, environment: &Environment) -> anyhow::Result<Vec<Found>> {
        let read = |client: &str, path: &Path| {
            let (path, text) = (environment.working_folder.join(path), read_text(path)?);
            anyhow::Ok(Found { client: client.into(), file: ClientFile::parse(&path, &text, environment)?, text })
        };
        if !self.from.is_empty() {
            return self.from.iter().map(|path| read("The client", path)).collect();
        }
        let installed = known_clients(environment).into_iter().filter(|client| client.file.exists());
        let found = installed
            .filter_map(|client| read(client.name, &client.file).inspect_err(|error| tracing::warn!("{error}")).ok());
        Ok(found.filter(|found| !found.file.entries.is_empty()).collect())
    }
}

/// Starts a server as toolcrib would from its own file. Returns the entry for that file and the number of tools.
async fn try_server(file: &ClientFile, name: &str, environment: &Environment) -> Result<(Entry, usize), String> {
    if file.project_only.iter().any(|other| other == name) {
        return Err("it belongs to one project only".into());
    }
    let entry = file.entries[name].clone()?.anchored(&file.path, environment);
    let server = Server::from_own_entry(name, &entry, &file.path, environment)
        .map_err(|reason: SkipReason| reason.to_string())?;
    let server = Server { start_timeout: entry.start_timeout.map_or(TRIAL, |span| span.0), ..server };
    let supervisor = Arc::new(Supervisor::new(false, 1, file.path.display().to_string()));
    let listing = Upstream::new(Arc::new(server), supervisor.clone(), drop).list(None).await;
    supervisor.shut_down().await;
    match listing {
        Err(Failure::SignIn) => {
            Err(format!("it wants a sign-in; add it under [servers], and run `toolcrib connect {name}`"))
        }
        listing => Ok((entry, listing.map_err(|failure| failure.to_string())?.tools.len())),
    }
}

/// The name that an entry has among `known`. Every client will see every server, so a server that two of them have
/// keeps only the tools that both allow.
fn place(known: &mut Vec<(String, Entry)>, name: &str, entry: Entry) -> String {
    if let Some((name, same)) = known.iter_mut().find(|(_, other)| other.is_same_server(&entry)) {
        same.restrict_to(&entry);
        return name.clone();
    }
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}-{number}")));
    let name = names.find(|name| known.iter().all(|(other, _)| other != name)).unwrap_or_default();
    known.push((name.clone(), entry));
    name
}

fn back_up(path: &Path) -> anyhow::Result<PathBuf> {
    let names = (1..).map(|number| if number == 1 { "bak".into() } else { format!("bak{number}") });
    let backup =
        names.map(|extension| path.with_added_extension(extension)).find(|backup| !backup.exists()).unwrap_or_default();
    std::fs::copy(path, &backup).with_context(|| format!("cannot write the backup {}", backup.display()))?;
    Ok(backup)
}

/// All or nothing, and through any symbolic link. A new file is readable by its owner alone, as it may hold secrets.
fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        let path = path.canonicalize().unwrap_or(path.into());
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        path.metadata().map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
