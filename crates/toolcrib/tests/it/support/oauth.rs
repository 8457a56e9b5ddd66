//! A real authorization server with an MCP server and an API behind it, and a browser to sign in with.

use std::collections::BTreeMap;

use reqwest::blocking::{Client, Response};
use serde_json::Value;
use url::Url;

use super::{PATIENCE, Running, Workspace, program, script};

pub fn client() -> Client {
    Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(PATIENCE)
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

/// A peer with control routes.
pub struct Peer {
    pub url: String,
    _process: Running,
}

impl Peer {
    pub fn start(workspace: &Workspace, runner: &str, name: &str, flags: &[&str]) -> Self {
        let args: Vec<_> = [script(name)].into_iter().chain(flags.iter().map(|flag| (*flag).into())).collect();
        let (_process, url) = workspace.listen(&program(runner), &args);
        Self { url, _process }
    }

    /// Its access tokens last `seconds`.
    pub fn authority(workspace: &Workspace, seconds: u32) -> Self {
        Self::start(workspace, "node", "oauth-server.ts", &["--ttl", &seconds.to_string()])
    }

    pub fn control(&self, route: &str, body: Value) -> Value {
        let response = client().post(format!("{}/control/{route}", self.url)).json(&body).send().unwrap();
        response.error_for_status().unwrap().json().unwrap_or_default()
    }

    pub fn stats(&self) -> Value {
        client().get(format!("{}/control/stats", self.url)).send().unwrap().json().unwrap()
    }
}

pub fn link_in(text: &str) -> &str {
    text.split_whitespace()
        .find(|word| word.starts_with("http://"))
        .unwrap_or_else(|| panic!("there is no link in: {text}"))
}

/// It is signed in to the authorization server as `user`.
pub struct Browser {
    user: String,
    pub cookies: BTreeMap<String, String>,
}

impl Browser {
    pub fn of(user: &str) -> Self {
        Self { user: user.into(), cookies: BTreeMap::new() }
    }

    fn send(&mut self, request: reqwest::blocking::RequestBuilder) -> Response {
        let cookies = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ");
        let response = request.header("x-test-user", &self.user).header("cookie", cookies).send().unwrap();
        for cookie in response.headers().get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        response
    }

    pub fn get(&mut self, url: &str) -> String {
        self.send(client().get(url)).text().unwrap()
    }

    /// Submits a link's form, and follows redirects up to toolcrib's callback. Returns that address, or the last page.
    pub fn submit(&mut self, link: &str, key: &str) -> String {
        let origin = Url::parse(link).unwrap().origin().ascii_serialization();
        let mut response = self.send(client().post(link).header("origin", origin).form(&[("key", key)]));
        while let Some(location) = response.headers().get("location") {
            let next = response.url().join(location.to_str().unwrap()).unwrap();
            if next.path() == "/connect/callback" {
                return next.into();
            }
            response = self.send(client().get(next));
        }
        response.text().unwrap()
    }

    /// Opens the link in `text` and goes through with it. Returns the last page.
    pub fn sign_in(&mut self, text: &str) -> String {
        let callback = self.submit(link_in(text), "");
        assert!(callback.starts_with("http"), "{callback}");
        self.get(&callback)
    }
}
