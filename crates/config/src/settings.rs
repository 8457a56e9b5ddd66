//! The sections of `toolcrib.toml` that are used as they are written.

use std::num::NonZeroUsize;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Patterns, Span};

/// What a caller's tool list holds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// `"auto"`, `"progressive"`, `"direct"` or `"router"`; see [what is listed](clients.md#what-is-listed).
    pub mode: Mode,
    /// Patterns of ids that are always listed.
    pub core: Patterns,
    /// The budget over MCP, in tools.
    pub max_listed: usize,
    /// The budget over MCP, in tokens. A token is counted as 4 bytes.
    pub max_listed_tokens: usize,
    /// The budget of a [harness session](sessions.md), in tools.
    pub max_in_session: usize,
    /// Let `load_skill` add to the list of a legacy MCP session.
    pub widen: bool,
    /// How often running servers are listed again, and the list catches up with search.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// `"allow"`, `"ask"` or `"deny"`, for a tool that no pattern names; see [policy](policy.md).
    pub default: Verdict,
    /// Patterns of ids that may be called.
    pub allow: Patterns,
    /// Patterns of ids that need confirmation. It beats `allow`.
    pub ask: Patterns,
    /// Patterns of ids that may not be called. It beats `ask`.
    pub deny: Patterns,
    /// Patterns of ids that count as [read-only](policy.md#read-only-hints).
    pub read_only: Patterns,
    /// Confirm destructive tools that are reached through another tool, or called in a session.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// `"hybrid"`, `"keyword"` or `"overlap"`; see [search](search.md).
    pub ranker: RankerChoice,
    /// A Hugging Face model id, or a folder.
    #[schemars(extend("default" = Search::DEFAULT_ENCODER))]
    pub encoder: Option<String>,
    /// The ONNX file within it. Default: [the first found](search.md#the-encoder).
    pub encoder_file: Option<String>,
    /// Apply the tool adapter to the default encoder.
    pub adapt: bool,
    /// Text put before each query, for encoders trained with such markers.
    pub query_prefix: String,
    /// Text put before each tool, likewise.
    pub tool_prefix: String,
    /// An [embeddings endpoint](search.md#an-embeddings-endpoint), in place of `search.encoder`. Default: none.
    pub endpoint: Option<EmbeddingEndpoint>,
    /// Use the example requests that [`enrich`](enrich.md) has stored.
    pub examples: bool,
}

impl Search {
    pub const DEFAULT_ENCODER: &str = "Xenova/all-MiniLM-L6-v2";
}

impl Default for Search {
    fn default() -> Self {
        Self {
            ranker: RankerChoice::default(),
            encoder: None,
            encoder_file: None,
            adapt: true,
            query_prefix: String::new(),
            tool_prefix: String::new(),
            endpoint: None,
            examples: true,
        }
    }
}

/// `[search.endpoint]`: a server with OpenAI's embeddings API.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingEndpoint {
    /// The endpoint's address.
    pub base_url: String,
    /// The model to ask for.
    pub model: String,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// The length of vector to ask for, from a model that can shorten them. Default: the model's.
    pub dimensions: Option<NonZeroUsize>,
    /// How long a query waits for its vector, before keywords answer alone.
    #[serde(default = "query_timeout")]
    pub timeout: Span,
}

fn query_timeout() -> Span {
    Span(Duration::from_secs(2))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RankerChoice {
    #[default]
    Hybrid,
    Keyword,
    Overlap,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Results {
    /// Where a [long result](clients.md#long-results) is cut. The rest is left for `read_result`.
    pub max_bytes: NonZeroUsize,
    /// How long a long result is kept.
    pub keep: Span,
}

impl Default for Results {
    fn default() -> Self {
        Self { max_bytes: const { NonZeroUsize::new(30_000).unwrap() }, keep: Span(Duration::from_secs(24 * 3600)) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Ask for an API key on loopback too; see [who is let in](http.md#who-is-let-in).
    pub require_key: bool,
    /// Let in callers without a key, on any address.
    pub anonymous: bool,
    /// More names to accept as [Host](http.md#host-and-origin).
    pub allowed_hosts: Vec<String>,
    /// More origins to accept as [Origin](http.md#host-and-origin).
    pub allowed_origins: Vec<String>,
    /// Server processes at one time, over all callers and also on stdio.
    pub max_processes: NonZeroUsize,
    /// Where users reach the server, without `/mcp`.
    pub public_url: Option<Url>,
    /// The loopback port for [signing in](accounts.md#oauth) when there is no HTTP server. With 0, any that is free.
    pub sign_in_port: u16,
    /// The issuer of [tokens](http.md#tokens) that let users in. Default: none.
    pub oidc: Option<Oidc>,
    /// The plan of anonymous callers. Default: `default_plan`.
    pub anonymous_plan: Option<String>,
    /// Let anyone read [`/stats.json`](operations.md).
    pub public_stats: bool,
    /// How long running requests have to [finish after SIGTERM](operations.md).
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
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    /// Exactly as it stands in tokens. Its keys are fetched every ten minutes, and when a token names a new one.
    pub issuer: String,
    /// For an issuer that names this server otherwise. Default: the URL of `/mcp`.
    pub audience: Option<String>,
    /// The claim with the user's name. Choose one that users cannot set.
    #[serde(default = "subject_claim")]
    pub user_claim: String,
    /// A claim with the user's plan, which then overrides the stored one.
    pub plan_claim: Option<String>,
    /// A token without all of these gets 403.
    #[serde(default)]
    pub scopes: Vec<String>,
}

fn subject_claim() -> String {
    "sub".into()
}

/// `[audit]`: the trail of calls that an HTTP server keeps.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    /// Keep the [audit trail](operations.md#audit-trail) of `serve --http`.
    pub enabled: bool,
    /// How long an entry is kept.
    pub keep: Span,
}

impl Default for Audit {
    fn default() -> Self {
        Self { enabled: true, keep: Span(Duration::from_secs(30 * 24 * 3600)) }
    }
}
