//! Starts a server's process, and sees to it that nothing of it is left afterwards.

mod environment;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod family;

use std::io;
use std::process::Stdio;
use std::time::Duration;

pub use environment::ancestor_configs;
use tokio::process::{Child, Command};
use tokio::time::timeout;
use toolcrib_config::Program;

use self::family::Family;
use super::Supervisor;

/// How long a server gets to leave after its input is closed, and again after it is told to.
const GRACE: Duration = Duration::from_millis(750);

pub(super) struct Process {
    pub child: Child,
    family: Family,
}

impl Process {
    pub fn spawn(program: &Program, supervisor: &Supervisor, is_for_operator: bool) -> Result<Self, String> {
        let mut command = Command::new(&program.command);
        command
            .args(&program.args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        environment::apply(&mut command, program, supervisor, is_for_operator);
        if let Some(folder) = &program.cwd {
            if !folder.is_dir() {
                return Err(format!("its folder {} does not exist; correct its `cwd`", folder.display()));
            }
            command.current_dir(folder);
        }
        let family = Family::new(&mut command).map_err(|error| format!("it cannot be supervised: {error}"))?;
        let name = &program.command;
        let child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                format!("the program `{name}` was not found; install it, or give its full path as `command`")
            }
            io::ErrorKind::PermissionDenied => format!("`{name}` may not be run; make it executable, with chmod +x"),
            _ => format!("`{name}` cannot be started: {error}"),
        })?;
        Ok(Self { child, family })
    }

    /// The child's input must be closed already, which is how MCP asks a server to leave.
    pub async fn stop(mut self) {
        if timeout(GRACE, self.child.wait()).await.is_err() {
            self.family.terminate();
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        self.family.kill().await;
        let _ = self.child.kill().await;
    }
}
