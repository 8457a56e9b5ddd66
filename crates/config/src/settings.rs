//! The sections of `toolcrib.toml` that are used as they are written.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use crate::Patterns;
use crate::entry::Span;

/// What a caller's tool list holds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub mode: Mode,
    /// Always listed.
    pub core: Patterns,
    pub max_listed: usize,
    pub max_listed_tokens: usize,
    /// In a harness session, which has no client's tools beside toolcrib's.
    pub max_in_session: usize,
    /// Whether `load_skill` also adds to the list of a legacy MCP session.
    pub widen: bool,
    /// How often running servers are asked for their tools, and the list catches up with search.
    pub refresh: Span,
}

impl Default for Tools {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            core: Patterns::default(),
            max_listed: 30,
            max_listed_tokens: 4_000,
            max_in_session: 50,
            widen: false,
            refresh: Span(Duration::from_secs(60)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The meta-tools, and every tool too if they fit the budget.
    Auto,
    /// Every tool, and no meta-tools.
    Direct,
    /// The meta-tools and the core tools, however few tools there are.
    Progressive,
    /// Only `ask`, and `call_tool` where `ask` may leave a call to be run.
    Router,
}

/// What may be called. `deny` beats `ask`, which beats `allow`, which beats `default`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub default: Verdict,
    pub allow: Patterns,
    pub ask: Patterns,
    pub deny: Patterns,
    pub read_only: Patterns,
    pub confirm_destructive: bool,
}

impl Default for Policy {
    fn default() -> Self {
        let none = Patterns::default;
        Self {
            default: Verdict::Allow,
            allow: none(),
            ask: none(),
            deny: none(),
            read_only: none(),
            confirm_destructive: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub ranker: RankerChoice,
    /// A Hugging Face model id, or a folder.
    pub encoder: Option<String>,
    /// The ONNX file within it.
    pub encoder_file: Option<String>,
    /// Whether the default encoder is adapted to tools. It is unless this is false.
    pub adapt: Option<bool>,
    pub query_prefix: String,
    pub tool_prefix: String,
    /// Embeds in place of `encoder`.
    pub endpoint: Option<EmbeddingEndpoint>,
    /// Whether the example requests that `enrich` has stored are used. They are unless this is false.
    pub examples: Option<bool>,
}

/// `[search.endpoint]`: a server with OpenAI's embeddings API.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingEndpoint {
    pub base_url: String,
    pub model: String,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
    /// For a model that can shorten its vectors.
    pub dimensions: Option<NonZeroUsize>,
    /// For a query, after which keywords answer alone.
    #[serde(default = "query_timeout")]
    pub timeout: Span,
}

fn query_timeout() -> Span {
    Span(Duration::from_secs(2))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RankerChoice {
    #[default]
    Hybrid,
    Keyword,
    Overlap,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    /// Text past this many bytes is left for `read_result`.
    pub max_bytes: NonZeroUsize,
    pub keep: Span,
}

impl Default for Results {
    fn default() -> Self {
        Self { max_bytes: const { NonZeroUsize::new(30_000).unwrap() }, keep: Span(Duration::from_secs(24 * 3600)) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Ask for an API key on loopback too.
    pub require_key: bool,
    /// Let in callers without a key, on any address.
    pub anonymous: bool,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    /// Server processes at one time, over all callers.
    pub max_processes: NonZeroUsize,
    /// Where users reach this server, without `/mcp`.
    pub public_url: Option<Url>,
    /// The loopback port that a sign-in returns to when there is no HTTP server. With 0, any that is free.
    pub sign_in_port: u16,
    pub oidc: Option<Oidc>,
    /// The plan of callers without a key, in place of the default one.
    pub anonymous_plan: Option<String>,
    /// Whether anyone may read `/stats.json`.
    pub public_stats: bool,
    /// How long running requests have to finish after SIGTERM.
    pub drain: Span,
}

impl Default for Http {
    fn default() -> Self {
        let max_processes = const { NonZeroUsize::new(256).unwrap() };
        Self {
            require_key: false,
            anonymous: false,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            max_processes,
            public_url: None,
            sign_in_port: 0,
            oidc: None,
            anonymous_plan: None,
            public_stats: false,
            drain: Span(Duration::from_secs(25)),
        }
    }
}

/// `[http.oidc]`: the issuer whose access tokens let users in.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: String,
    /// In place of the public URL of `/mcp`.
    pub audience: Option<String>,
    /// The claim that holds the user's name, in place of `sub`.
    pub user_claim: Option<String>,
    /// The claim that holds the user's plan, if one does.
    pub plan_claim: Option<String>,
    /// A token must have all of these.
    #[serde(default)]
    pub scopes: Vec<String>,
}

/// `[audit]`: the trail of calls that an HTTP server keeps.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub enabled: bool,
    pub keep: Span,
}

impl Default for Audit {
    fn default() -> Self {
        Self { enabled: true, keep: Span(Duration::from_secs(30 * 24 * 3600)) }
    }
}
