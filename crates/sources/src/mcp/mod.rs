//! MCP servers as sources. From the outside in:
//!
//! - an [`Upstream`] is one configured server, with an instance for each user;
//! - an `Instance` is started on demand, queues its calls, and is started again after it dies;
//! - a `Connection` is one life of an instance: a handshake, then requests matched with their answers;
//! - a `Transport` moves messages, over a child's stdio, Streamable HTTP, or the older HTTP+SSE.

mod connection;
mod instance;
mod listing;
mod process;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod transport;
mod upstream;

pub use listing::Listing;
pub use process::ancestor_configs;
pub use upstream::{Event, Request, Supervisor, Upstream};
