//! toolcrib as an MCP server, in both eras of the protocol and apart from any transport.

mod legacy;
mod methods;
mod modern;
mod outbound;
mod parking;
pub mod stdio;

use futures::FutureExt;
pub use legacy::{Session, next_number};
pub use modern::{Modern, is_modern};
pub use outbound::{Frame, Outbound, channel};
use toolcrib_mcp::{Object, RpcError, code};

/// Every request gets an answer, even one that meets a bug.
pub async fn unless_it_panics(answer: impl Future<Output = Result<Object, RpcError>>) -> Result<Object, RpcError> {
    let outcome = std::panic::AssertUnwindSafe(answer).catch_unwind().await;
    outcome.unwrap_or_else(|_| {
        Err(RpcError::new(code::INTERNAL_ERROR, "toolcrib met a bug; the outcome of the request is unknown"))
    })
}
