//! The Model Context Protocol as a relay needs it: envelopes are parsed, and payloads stay the JSON text that arrived.
//!
//! That is what keeps unknown fields, field order and numbers of any size intact, and it is why a relayed call costs
//! little more than copying its bytes.

mod client;
pub mod headers;
mod json;
mod lines;
mod message;
pub mod meta;
mod revision;
mod tool_result;

pub use client::{Capabilities, Client, Question, Unattended};
pub use json::{Json, Object, RawJson, to_json};
pub use lines::{Line, Lines};
pub use message::{MESSAGE_BYTES, Malformed, Message, RpcError, code};
pub use revision::Revision;
pub use tool_result::ToolResult;

/// 128 random bits in hex, for ids that must not be guessed.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    hex::encode(bytes)
}
