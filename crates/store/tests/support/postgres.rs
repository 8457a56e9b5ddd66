//! A PostgreSQL server of a test's own, on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: tempfile::TempDir,
    server: Option<Child>,
}

impl Postgres {
    pub fn new() -> Self {
        let (folder, port) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        if geteuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut postgres =
            Self { url: format!("postgres://toolcrib@127.0.0.1:{port}/postgres"), port, folder, server: None };
        let made = postgres
            .command("initdb")
            .args(["--no-sync", "--auth=trust", "--username=toolcrib", "--encoding=UTF8", "--no-locale"])
            .output()
            .unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        postgres.start();
        postgres
    }

    fn command(&self, program: &str) -> Command {
        let wrapper = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools/bin").join(program);
        let script =
            std::fs::read_to_string(wrapper).expect("run the tests with scripts/test, which installs PostgreSQL");
        // The wrapper is given as text, since its folder may be closed to another user.
        let mut command = Command::new("sh");
        command
            .args(["-c", &script, program])
            .current_dir(self.folder.path())
            .env("PGDATA", self.folder.path().join("data"));
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn start(&mut self) {
        let arguments = ["-p", &self.port.to_string(), "-h", "127.0.0.1", "-k", "", "-F"];
        let server =
            self.server.insert(self.command("postgres").args(arguments).stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(log.any(|line| line.contains("ready to accept connections")), "PostgreSQL did not start");
        std::thread::spawn(move || log.count());
    }

    /// At once, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = (kill_process(Pid::from_child(&server), Signal::QUIT), server.wait());
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
