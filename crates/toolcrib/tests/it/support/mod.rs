//! A scratch folder with a config and a state folder, and the means to run toolcrib in it.

mod http;
pub mod oauth;
#[path = "../../../../store/tests/support/postgres.rs"]
pub mod postgres;
mod stdio;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};

pub use http::HttpServer;
use serde_json::{Value, json};
pub use stdio::Mcp;

/// Only a test that has already failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A program that `scripts/setup` installs.
pub fn program(name: &str) -> String {
    let path = repository().join("target/test-tools/bin").join(name);
    assert!(path.exists(), "{name} is missing; run the tests with scripts/test, which installs it");
    path.display().to_string()
}

pub fn script(name: &str) -> String {
    repository().join("tests/interop").join(name).display().to_string()
}

pub struct Workspace(tempfile::TempDir);

pub struct Output {
    pub is_success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> Value {
        assert!(self.is_success, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Workspace {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With one faulty server, `app`. `settings` goes on from that server's own table.
    pub fn with_faulty(flags: &[&str], settings: &str) -> Self {
        let workspace = Self::new();
        workspace.configure(&format!("{}{settings}", workspace.faulty("app", flags)));
        workspace
    }

    /// For tests of search by meaning, so that they do not all download the encoder at once.
    pub fn with_encoder() -> Self {
        static FETCH: Once = Once::new();
        FETCH.call_once(|| {
            assert!(Self::new().run(&["index", "--example"]).stdout.contains("meaning"), "the encoder is unavailable")
        });
        Self::new()
    }

    /// Copies the default encoder into a folder, with these bytes at the end of its ONNX file.
    pub fn copy_encoder(&self, folder: &str, appended: &[u8]) {
        let models = toolcrib_config::Folders::from_environment().models;
        let snapshot =
            models.join("models--Xenova--all-MiniLM-L6-v2/snapshots/751bff37182d3f1213fa05d7196b954e230abad9");
        let read = |file: &str| std::fs::read(snapshot.join(file)).unwrap();
        self.write(&format!("{folder}/tokenizer.json"), read("tokenizer.json"));
        self.write(&format!("{folder}/model.onnx"), [&read("onnx/model_quantized.onnx"), appended].concat());
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().canonicalize().unwrap().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let (path, partial) = (self.path(name), self.path("partial"));
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&partial, content).unwrap();
        std::fs::rename(partial, &path).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn catalog(&self, tools: impl IntoIterator<Item = Value>) -> String {
        self.write("tools.jsonl", tools.into_iter().map(|tool| format!("{tool}\n")).collect::<String>())
    }

    /// Writes the default config. Ranking is by keywords, which needs no model.
    pub fn configure(&self, toml: &str) {
        self.write("home/toolcrib.toml", format!("{toml}\n[search]\nranker = 'keyword'\n"));
    }

    pub fn faulty_args(&self, name: &str, flags: &[&str]) -> Vec<String> {
        let journal = self.path(&format!("{name}.journal"));
        [&["-S", &script("faulty_server.py"), "--journal", &journal], flags]
            .concat()
            .into_iter()
            .map(String::from)
            .collect()
    }

    /// The config entry of a server that misbehaves on request.
    pub fn faulty(&self, name: &str, flags: &[&str]) -> String {
        format!(
            "[servers.{name}]\ncommand = '{}'\nargs = {}\n",
            program("python"),
            json!(self.faulty_args(name, flags))
        )
    }

    /// What follows `event` on each such line of a faulty server's journal.
    pub fn journal(&self, name: &str, event: &str) -> Vec<String> {
        self.read(&format!("{name}.journal"))
            .lines()
            .filter_map(|line| Some(line.strip_prefix(event)?.trim().to_owned()))
            .collect()
    }

    pub fn command(&self, program: &str, args: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let path =
            format!("{}:{}", repository().join("target/test-tools/bin").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).env("TOOLCRIB_HOME", self.path("home")).env("PATH", path);
        command
    }

    pub fn toolcrib(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_toolcrib"), args)
    }

    pub fn run(&self, args: &[&str]) -> Output {
        finish(&mut self.toolcrib(args), "")
    }

    /// Makes an API key, with these arguments to `keys create`.
    pub fn key(&self, args: &[&str]) -> String {
        self.run(&[&["keys", "create"], args].concat()).stdout.trim().to_owned()
    }

    /// A session of the newest legacy revision, whose client can be asked nothing.
    pub fn serve(&self) -> Mcp {
        Mcp::spawn(&mut self.toolcrib(&["serve"])).initialize("2025-11-25", json!({}))
    }

    pub fn serve_http(&self, args: &[&str]) -> HttpServer {
        HttpServer::spawn(&mut self.toolcrib(&[&["serve", "--http", "127.0.0.1:0"], args].concat()))
    }

    /// Starts a scripted model. Its requests are logged to `requests.jsonl`.
    pub fn model(&self, steps: &Value) -> (Running, String) {
        let (steps, log) = (self.write("script.json", steps.to_string()), self.write("requests.jsonl", ""));
        self.listen(&program("python"), &[script("model_server.py"), "--script".into(), steps, "--log".into(), log])
    }

    pub fn model_requests(&self) -> Vec<Value> {
        self.read("requests.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Starts a server that prints its URL.
    pub fn listen(&self, program: &str, args: &[String]) -> (Running, String) {
        let mut child = Running(self.command(program, args).stdout(Stdio::piped()).spawn().unwrap());
        let url = BufReader::new(child.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (child, url)
    }
}

pub fn finish(command: &mut Command, input: &str) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { is_success: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// A process that ends with its test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// A zombie has ended, even if no one has collected it yet.
pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}

pub fn signal(pid: &str, signal: rustix::process::Signal) {
    let _ = rustix::process::kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap(), signal);
}

/// The text of a tool result.
pub fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("not a tool result: {result}"));
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// The ids in a reply of `find_tools`, in order.
pub fn hit_ids(reply: &str) -> Vec<&str> {
    let hits =
        reply.lines().filter_map(|line| line.split_once(". ")).filter(|(place, _)| place.parse::<usize>().is_ok());
    hits.map(|(_, hit)| hit.split('(').next().unwrap()).collect()
}

/// `params` with the `_meta` of revision 2026-07-28.
pub fn modern(mut params: Value, capabilities: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    params
}
