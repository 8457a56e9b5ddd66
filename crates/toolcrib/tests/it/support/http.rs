//! toolcrib on a free loopback port.

use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::{Mcp, PATIENCE, Running, eventually, modern};

pub struct HttpServer {
    pub url: String,
    pub pid: String,
    pub client: Client,
    _process: Running,
}

pub struct Reply {
    pub status: u16,
    pub session: String,
    /// The last message of the body, be it JSON or a stream of events.
    pub message: Value,
}

impl HttpServer {
    pub fn spawn(command: &mut Command) -> Self {
        let process = Mcp::spawn(command);
        let url = || process.log().split_whitespace().find(|word| word.starts_with("http://")).map(str::to_owned);
        eventually("the server listens", || url().is_some() || process.log().contains("error:"));
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap();
        Self {
            url: url().unwrap_or_else(|| panic!("{}", process.log())),
            pid: process.process.0.id().to_string(),
            client,
            _process: process.process,
        }
    }

    pub fn request(&self, headers: &[(&str, &str)], method: &str, params: Value) -> RequestBuilder {
        let request = self
            .client
            .post(&self.url)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.body(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string())
    }

    pub fn post(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Reply {
        let response = self.request(headers, method, params).send().unwrap();
        let session =
            response.headers().get("mcp-session-id").map(|id| id.to_str().unwrap().to_owned()).unwrap_or_default();
        let (status, body) = (response.status().as_u16(), response.text().unwrap());
        let last = body.lines().filter_map(|line| line.strip_prefix("data: ")).next_back().unwrap_or(&body);
        Reply { status, session, message: serde_json::from_str(last).unwrap() }
    }

    pub fn base(&self) -> &str {
        self.url.trim_end_matches("/mcp")
    }

    /// The status and body of a request to the HTTP API. `route` is a method and a path.
    pub fn api(&self, key: &str, route: &str, body: impl ToString) -> (u16, Value) {
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            self.client.request(method.parse().unwrap(), format!("{}{path}", self.base())).body(body.to_string());
        let response = if key.is_empty() { request } else { request.bearer_auth(key) }.send().unwrap();
        (response.status().as_u16(), serde_json::from_str(&response.text().unwrap()).unwrap_or_default())
    }

    /// The text of a call through `call_tool`.
    pub fn call_as(&self, key: &str, name: &str, arguments: Value) -> String {
        let params = json!({"name": "call_tool", "arguments": {"name": name, "arguments": arguments}});
        let reply = self.call(&[("authorization", &format!("Bearer {key}"))], params).message;
        assert!(reply["result"].is_object(), "{reply}");
        super::text(&reply["result"])
    }

    /// A `tools/call` of revision 2026-07-28, from a client that can show forms.
    pub fn call(&self, headers: &[(&str, &str)], params: Value) -> Reply {
        let name = params["name"].as_str().unwrap().to_owned();
        let standard = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", &name)];
        self.post(&[headers, &standard].concat(), "tools/call", modern(params, json!({"elicitation": {}})))
    }
}
