//! A server's process with all that it starts, on Unix.
//!
//! A small shell leads the server's process group and waits on a pipe from toolcrib. However toolcrib ends, SIGKILL
//! included, the pipe closes and the shell kills the group. On Linux it also kills processes that left the group, which
//! it knows by a mark that they inherit in their environment.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

const MARK: &str = "TOOLCRIB_FAMILY";

const SENTINEL: &str = r#"
trap '' HUP INT TERM
mark=$1
marked() { grep -lsF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }
read -r grace
kill -s TERM 0 $(marked)
sleep "${grace:-0.3}"
kill -s KILL $(marked) 0
"#;

pub(super) struct Family {
    sentinel: Child,
}

impl Family {
    /// Whatever `command` starts will belong to the family.
    pub fn new(command: &mut Command) -> io::Result<Self> {
        let mark = toolcrib_mcp::random_token();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SENTINEL, "toolcrib-sentinel", &mark]).process_group(0).current_dir("/");
        shell.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin");
        let sentinel = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        command.process_group(sentinel.id().unwrap_or_default() as i32).env(MARK, mark);
        Ok(Self { sentinel })
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub async fn kill(mut self) {
        let told = match self.sentinel.stdin.take() {
            Some(mut pipe) => pipe.write_all(b"0.02\n").await.is_ok(),
            None => false,
        };
        if !told || tokio::time::timeout(super::GRACE * 4, self.sentinel.wait()).await.is_err() {
            self.signal(Signal::KILL);
            let _ = self.sentinel.wait().await;
        }
    }

    /// The sentinel has an id only until it is reaped, and until then that id cannot go to another process.
    fn signal(&self, signal: Signal) {
        if let Some(group) = self.sentinel.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, signal);
        }
    }
}
