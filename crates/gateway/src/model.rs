//! A client for the four providers' model APIs, as much as an agent loop needs.

use std::time::Duration;

use serde_json::{Value, json};
use toolcrib_catalog::text::one_line;
use toolcrib_mcp::{Json, Object, to_json};
use toolcrib_sources::http_client;
use url::Url;

use crate::{Provider, Session, retry};

const RETRIES: u32 = 2;
const PATIENCE: Duration = Duration::from_secs(600);
const MAX_OUTPUT_TOKENS: u32 = 8_192;

/// A client for one model, which retries where its provider says that this may help.
pub struct Model {
    provider: Provider,
    name: String,
    url: Url,
    key: Option<String>,
    client: reqwest::Client,
}

#[derive(Debug, thiserror::Error)]
#[error("the model {0}")]
pub struct ModelError(String);

/// All of a request but its history.
pub(crate) struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Value],
    pub headers: &'a std::collections::BTreeMap<String, String>,
    /// Of output.
    pub max_tokens: Option<u32>,
}

/// What one model call gave.
pub struct Reply {
    /// To be appended to the history unchanged, since thinking and signatures are checked on their return.
    pub history: Vec<Json>,
    /// The output that holds its tool calls. Empty if it made none.
    pub calls: Vec<Json>,
    pub text: String,
    /// Input, cached or not, and output.
    pub tokens: u64,
}

impl Model {
    /// Without `base_url`, the provider's usual variables give the address and the key. With it, a key is sent only if
    /// `key_variable` names one, so that a provider's key never goes to another server by accident.
    pub fn new(
        provider: Provider,
        name: &str,
        base_url: Option<&str>,
        key_variable: Option<&str>,
    ) -> Result<Self, ModelError> {
        let (prefix, default, path) = match provider {
            Provider::Anthropic => ("ANTHROPIC", "https://api.anthropic.com", "v1/messages".into()),
            Provider::OpenaiChat => ("OPENAI", "https://api.openai.com/v1", "chat/completions".into()),
            Provider::OpenaiResponses => ("OPENAI", "https://api.openai.com/v1", "responses".into()),
            Provider::Gemini => {
                let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
                ("GEMINI", "https://generativelanguage.googleapis.com", format!("v1beta/models/{name}:generateContent"))
            }
        };
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let base = base_url.map(str::to_owned).or_else(|| variable(&format!("{prefix}_BASE_URL")));
        let key_variable =
            key_variable.map(str::to_owned).or_else(|| base_url.is_none().then(|| format!("{prefix}_API_KEY")));
        let key = key_variable
            .map(|name| variable(&name).ok_or_else(|| ModelError(format!("needs a key; set {name}"))))
            .transpose()?;
        let url = Url::parse(&format!("{}/{path}", base.as_deref().unwrap_or(default).trim_end_matches('/')));
        let url = url.map_err(|_| ModelError("has a base URL that is not an http:// or https:// address".into()))?;
        let client = http_client::for_source(&url)
            .timeout(PATIENCE)
            .build()
            .map_err(|error| ModelError(http_client::cause(error)))?;
        Ok(Self { provider, name: name.into(), url, key, client })
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// In the provider's shape, for the history.
    pub fn user_message(&self, text: &str) -> Json {
        to_json(&if self.provider == Provider::Gemini {
            json!({"role": "user", "parts": [{"text": text}]})
        } else {
            json!({"role": "user", "content": text})
        })
    }

    /// One model call, with the session's system text, tools and headers.
    pub async fn reply(&self, session: &Session, history: &[Json]) -> Result<Reply, ModelError> {
        let prompt =
            Prompt { system: &session.system, tools: &session.tools, headers: &session.headers, max_tokens: None };
        Ok(self.timed_reply(&prompt, history).await?.0)
    }

    /// Also gives the time that was spent waiting for the model.
    pub(crate) async fn timed_reply(
        &self,
        prompt: &Prompt<'_>,
        history: &[Json],
    ) -> Result<(Reply, Duration), ModelError> {
        let mut body = Object::new();
        if !prompt.tools.is_empty() {
            body.set("tools", prompt.tools);
        }
        let system = if prompt.system.is_empty() { "Use the tools where they help." } else { prompt.system };
        let body = match self.provider {
            Provider::Anthropic => {
                let body = body
                    .with("model", &self.name)
                    .with("max_tokens", &prompt.max_tokens.unwrap_or(MAX_OUTPUT_TOKENS))
                    .with("cache_control", &json!({"type": "ephemeral"}));
                body.with("system", system).with("messages", history)
            }
            Provider::OpenaiChat => {
                prompt.max_tokens.inspect(|limit| body.set("max_completion_tokens", limit));
                let system = to_json(&json!({"role": "system", "content": system}));
                body.with("model", &self.name)
                    .with("messages", &std::iter::once(&system).chain(history).collect::<Vec<_>>())
            }
            Provider::OpenaiResponses => {
                body.with("model", &self.name).with("instructions", system).with("input", history)
            }
            Provider::Gemini => {
                body.with("systemInstruction", &json!({"parts": [{"text": system}]})).with("contents", history)
            }
        };
        let (body, started) = (body.to_string(), std::time::Instant::now());
        let answer = self.post(prompt, body).await?;
        let waited = started.elapsed();
        self.read(&answer).map(|reply| (reply, waited)).ok_or_else(|| {
            ModelError(format!("gave a reply that cannot be read: {}", one_line(&answer.to_string(), 300)))
        })
    }

    async fn post(&self, prompt: &Prompt<'_>, body: String) -> Result<Object, ModelError> {
        let request = || {
            let request =
                self.client.post(self.url.clone()).header("content-type", "application/json").body(body.clone());
            let mut request = prompt.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
            if self.provider == Provider::Anthropic {
                request = request.header("anthropic-version", "2023-06-01");
            }
            match (&self.key, self.provider) {
                (None, _) => request,
                (Some(key), Provider::Anthropic) => request.header("x-api-key", key),
                (Some(key), Provider::Gemini) => request.header("x-goog-api-key", key),
                (Some(key), _) => request.bearer_auth(key),
            }
        };
        retry::send(request, self.key.as_deref(), RETRIES).await.map_err(ModelError)
    }

    fn read(&self, answer: &Object) -> Option<Reply> {
        let first = |key| answer.get::<Vec<Object>>(key)?.into_iter().next();
        let (history, output): (Vec<Json>, Vec<Json>) = match self.provider {
            Provider::Anthropic => (
                vec![to_json(&Object::new().with("role", "assistant").with("content", answer.raw("content")?))],
                answer.get("content")?,
            ),
            Provider::OpenaiChat => {
                let message: Object = first("choices")?.get("message")?;
                (vec![to_json(&message)], message.get("tool_calls").unwrap_or_default())
            }
            Provider::OpenaiResponses => (answer.get("output")?, answer.get("output")?),
            Provider::Gemini => {
                let content: Object = first("candidates")?.get("content")?;
                (vec![to_json(&content)], content.get("parts").unwrap_or_default())
            }
        };
        let said = |message: Value| match [&message["content"], &message["parts"]]
            .into_iter()
            .find(|content| !content.is_null())
        {
            Some(Value::Array(parts)) => {
                parts.iter().filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str()).collect()
            }
            content => content.and_then(Value::as_str).unwrap_or_default().to_owned(),
        };
        let usage: Value = answer.get("usage").or_else(|| answer.get("usageMetadata")).unwrap_or_default();
        let counts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        let total = usage["total_tokens"].as_u64().or(usage["totalTokenCount"].as_u64());
        Some(Reply {
            text: history.iter().filter_map(|message| serde_json::from_str(message.get()).ok()).map(said).collect(),
            calls: if self.provider.calls(&output).is_ok_and(|calls| calls.is_empty()) { Vec::new() } else { output },
            tokens: total.unwrap_or_else(|| counts.iter().filter_map(|count| usage[count].as_u64()).sum()),
            history,
        })
    }
}
