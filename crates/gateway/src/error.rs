//! Why a request from a harness or an operator was not carried out.

use toolcrib_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is at fault.
    #[error("{0}")]
    Invalid(String),
    #[error("there is no such session; it may have expired, so open a new one")]
    NoSession,
    #[error(transparent)]
    Store(#[from] StoreError),
}
