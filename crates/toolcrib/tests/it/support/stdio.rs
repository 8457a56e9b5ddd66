//! A client that sees every line, so that tests can pin what is on the wire.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use super::{PATIENCE, Running, text};

pub struct Mcp {
    pub process: Running,
    pub greeting: Value,
    lines: mpsc::Receiver<String>,
    /// Lines that no one has asked for yet.
    pub unread: Vec<String>,
    log: Arc<Mutex<String>>,
    last_id: u64,
}

impl Mcp {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) =
            (BufReader::new(child.stdout.take().unwrap()), BufReader::new(child.stderr.take().unwrap()));
        let ((sender, lines), log) = (mpsc::channel(), Arc::new(Mutex::new(String::new())));
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let sink = log.clone();
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).for_each(|line| *sink.lock().unwrap() += &(line + "\n"))
        });
        Self { process: Running(child), greeting: Value::Null, lines, unread: Vec::new(), log, last_id: 0 }
    }

    pub fn initialize(mut self, revision: &str, capabilities: Value) -> Self {
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}});
        self.greeting = self.request("initialize", params)["result"].take();
        self.notify("notifications/initialized", json!({}));
        self
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn send_line(&mut self, line: &str) {
        self.process.0.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: impl std::fmt::Display) -> u64 {
        self.last_id += 1;
        self.send_line(&format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.last_id));
        self.last_id
    }

    pub fn line_where(&mut self, is_it: impl Fn(&Value) -> bool) -> String {
        let is_it = |line: &str| is_it(&serde_json::from_str(line).unwrap());
        if let Some(at) = self.unread.iter().position(|line| is_it(line)) {
            return self.unread.remove(at);
        }
        loop {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|error| panic!("{error}\n{:?}\n{}", self.unread, self.log()));
            if is_it(&line) {
                return line;
            }
            self.unread.push(line);
        }
    }

    pub fn response_line(&mut self, id: u64) -> String {
        self.line_where(|message| message["id"] == id && message.get("method").is_none())
    }

    pub fn response(&mut self, id: u64) -> Value {
        serde_json::from_str(&self.response_line(id)).unwrap()
    }

    /// The next request or notification with this method.
    pub fn incoming(&mut self, method: &str) -> Value {
        serde_json::from_str(&self.line_where(|message| message["method"] == method)).unwrap()
    }

    /// Answers the next request with this method, and returns its params.
    pub fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.incoming(method);
        self.send_line(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string());
        request["params"].take()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// The result of a listed tool.
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut response = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    /// Starts a call through `call_tool`.
    pub fn begin(&mut self, id: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": "call_tool", "arguments": {"name": id, "arguments": arguments}}))
    }

    pub fn text_of(&mut self, request: u64) -> String {
        text(&self.response(request)["result"])
    }

    /// The text of a call through `call_tool`.
    pub fn dispatch(&mut self, id: &str, arguments: Value) -> String {
        let request = self.begin(id, arguments);
        self.text_of(request)
    }

    pub fn find(&mut self, query: &str) -> String {
        text(&self.call("find_tools", json!({"queries": [query]})))
    }

    /// Closes toolcrib's input, and waits for it to leave.
    pub fn close(&mut self) {
        self.process.0.stdin.take();
        assert!(self.process.0.wait().unwrap().success());
    }
}
