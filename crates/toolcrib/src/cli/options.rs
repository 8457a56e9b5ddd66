//! Options that several commands share: which model, and for which user.

use anyhow::Context;
use clap::{Args, ValueEnum};
use toolcrib_gateway::{Caller, Gateway, Model, Provider, User, user_named};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum ProviderName {
    Anthropic,
    /// OpenAI Chat Completions, and servers like it, such as Ollama and llama.cpp
    #[value(alias = "openai_chat", alias = "openai")]
    OpenaiChat,
    #[value(alias = "openai_responses")]
    OpenaiResponses,
    Gemini,
}

impl From<ProviderName> for Provider {
    fn from(name: ProviderName) -> Self {
        match name {
            ProviderName::Anthropic => Self::Anthropic,
            ProviderName::OpenaiChat => Self::OpenaiChat,
            ProviderName::OpenaiResponses => Self::OpenaiResponses,
            ProviderName::Gemini => Self::Gemini,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelOptions {
    /// Its key is read from ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY
    #[arg(long, value_enum, default_value = "anthropic")]
    provider: ProviderName,
    /// The model's name at its provider
    #[arg(long)]
    model: Option<String>,
    /// In place of the provider's own, such as http://localhost:11434/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key. With --base-url, no key is sent without this
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
}

impl ModelOptions {
    pub fn is_given(&self) -> bool {
        self.model.is_some() || self.base_url.is_some() || self.key_env.is_some()
    }

    pub fn connect(&self) -> anyhow::Result<Model> {
        Ok(Model::new(
            self.provider.into(),
            self.model.as_deref().context("name a model with --model")?,
            self.base_url.as_deref(),
            self.key_env.as_deref(),
        )?)
    }
}

/// Without any of these, the caller is the operator, who sees everything.
#[derive(Args)]
#[command(next_help_heading = "Caller")]
pub(super) struct CallerOptions {
    /// A stored user
    #[arg(long, conflicts_with_all = ["plan", "connect"])]
    user: Option<String>,
    /// Imagine a user on this plan
    #[arg(long)]
    plan: Option<String>,
    /// Imagine a user who has connected these apps
    #[arg(long, value_name = "APP", value_delimiter = ',', num_args = 0..)]
    connect: Option<Vec<String>>,
}

impl CallerOptions {
    pub async fn caller(&self, gateway: &Gateway) -> anyhow::Result<Caller> {
        let imagined =
            User { plan: self.plan.clone(), connections: self.connect.clone().map(|apps| apps.into_iter().collect()) };
        Ok(match &self.user {
            Some(user) => gateway.caller(user_named(user)?).await?,
            None if imagined == User::default() => Caller::operator(),
            None => gateway.imagined_caller(imagined)?,
        })
    }
}
