//! Why a request to a source got no result, in terms of what may safely be done next.

use std::time::Duration;

use toolcrib_mcp::RpcError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// Never sent, and trying again at once will not help.
    #[error("{0}")]
    Unavailable(String),
    /// Never acted on, because the connection had ended. A new connection may do.
    #[error("{0}")]
    NotSent(String),
    /// Sent, and the connection ended with no answer. It may have taken effect.
    #[error("{0}")]
    Lost(String),
    /// Sent, and not answered in time. It may have taken effect.
    #[error("it gave no answer or progress for {0:?}")]
    TimedOut(Duration),
    /// Not acted on, for want of an account that it accepts.
    #[error("it wants its user to sign in")]
    SignIn,
    /// Answered with a protocol error.
    #[error("{} (error {})", .0.message, .0.code)]
    Rejected(RpcError),
}

impl Failure {
    /// Whether the source may have done what it was asked.
    pub fn is_outcome_unknown(&self) -> bool {
        matches!(self, Self::Lost(_) | Self::TimedOut(_))
    }

    pub(crate) fn map_text(self, edit: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Unavailable(text) => Self::Unavailable(edit(&text)),
            Self::NotSent(text) => Self::NotSent(edit(&text)),
            Self::Lost(text) => Self::Lost(edit(&text)),
            Self::Rejected(RpcError { code, message, data }) => {
                let data = data.and_then(|data| toolcrib_mcp::RawJson::from_string(edit(data.get())).ok());
                Self::Rejected(RpcError { code, message: edit(&message), data })
            }
            textless @ (Self::TimedOut(_) | Self::SignIn) => textless,
        }
    }
}
