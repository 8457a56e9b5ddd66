//! The way back to whoever made a call.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Object, RpcError, code};

/// What a client can be asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub forms: bool,
    pub links: bool,
    pub roots: bool,
    pub sampling: bool,
}

impl Capabilities {
    /// From the `capabilities` that a client sends.
    pub fn from_declared(declared: &Value) -> Self {
        let elicitation = &declared["elicitation"];
        let links = elicitation["url"].is_object();
        Self {
            // An empty object is how 2025-06-18 declared forms.
            forms: elicitation["form"].is_object() || (elicitation.is_object() && !links),
            links,
            roots: declared["roots"].is_object(),
            sampling: declared["sampling"].is_object(),
        }
    }

    /// The `capabilities` to send to a server.
    pub fn to_declared(self) -> Value {
        let mut declared = json!({});
        if self.forms {
            declared["elicitation"]["form"] = json!({});
        }
        if self.links {
            declared["elicitation"]["url"] = json!({});
        }
        if self.roots {
            declared["roots"] = json!({"listChanged": true});
        }
        if self.sampling {
            declared["sampling"] = json!({});
        }
        declared
    }

    /// The error to give if this client cannot be asked the question.
    pub fn check(self, question: &Question) -> Result<(), RpcError> {
        let none = Self::default();
        let (has, needed) = match question.method.as_str() {
            "elicitation/create" if question.params.text("mode").as_deref() == Some("url") => {
                (self.links, Self { links: true, ..none })
            }
            "elicitation/create" => (self.forms, Self { forms: true, ..none }),
            "roots/list" => (self.roots, Self { roots: true, ..none }),
            "sampling/createMessage" => (self.sampling, Self { sampling: true, ..none }),
            other => return Err(RpcError::method_not_found(other)),
        };
        let error =
            || RpcError::new(code::MISSING_CAPABILITY, format!("The client does not support {}", question.method));
        if has { Ok(()) } else { Err(error().with_data(&json!({"requiredCapabilities": needed.to_declared()}))) }
    }
}

/// Something that a server needs from a client: an elicitation, its roots, or a sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub method: String,
    #[serde(default)]
    pub params: Object,
}

/// The client of one request. It hides whether a question travels as a request of the server's (legacy) or as an
/// `input_required` result and a retry (modern).
#[async_trait]
pub trait Client: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// Tells apart the clients of one user, for what belongs to a client, such as its roots.
    fn session(&self) -> u64 {
        0
    }

    /// The least severe log messages that the client wants, if it has said.
    fn log_level(&self) -> Option<String> {
        None
    }

    /// Passes on progress, a log message or the like, if the client asked for them.
    fn notify(&self, method: &str, params: Object);

    /// The answers, under the keys of their questions.
    async fn ask(&self, questions: Vec<(String, Question)>) -> Result<Object, RpcError>;

    /// Refuses a question that the client cannot be asked.
    async fn ask_one(&self, key: &str, question: Question) -> Result<Object, RpcError> {
        self.capabilities().check(&question)?;
        let answers = self.ask(vec![(key.to_owned(), question)]).await?;
        answers.get(key).ok_or_else(|| RpcError::invalid_params("The client gave no answer"))
    }
}

/// A caller that can be told nothing and asked nothing.
pub struct Unattended;

#[async_trait]
impl Client for Unattended {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn notify(&self, _method: &str, _params: Object) {}

    async fn ask(&self, _questions: Vec<(String, Question)>) -> Result<Object, RpcError> {
        Err(RpcError::new(code::METHOD_NOT_FOUND, "There is no client to ask"))
    }
}
