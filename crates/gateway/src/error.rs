//! Why a request from a harness or an operator was not carried out.

use toolcrib_store::{Exhausted, StoreError};

/// Why a request was not carried out. A tool's own failure is a result, and not this.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("there is no such session; it may have expired, so open a new one")]
    NoSession,
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// Something that toolcrib depends on is at fault.
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    /// For someone other than the operator. A store's error may name files and hosts, so it goes to the log instead.
    pub fn for_caller(&self) -> String {
        if let Self::Store(error) = self {
            tracing::warn!("{error}");
            return "the store cannot be used just now; toolcrib's log says why".into();
        }
        self.to_string()
    }
}
