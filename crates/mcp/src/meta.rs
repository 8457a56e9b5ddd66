//! The keys of `_meta` that belong to one hop, and are never relayed.

use std::sync::LazyLock;

use crate::Object;

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const PROGRESS_TOKEN: &str = "progressToken";

pub fn is_for_one_hop(key: &str) -> bool {
    [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, SERVER_INFO, LOG_LEVEL, SUBSCRIPTION_ID, PROGRESS_TOKEN]
        .contains(&key)
}

/// How toolcrib introduces itself, as a client and as a server. By `instance` it knows when it has reached itself.
pub fn implementation() -> &'static Object {
    static IMPLEMENTATION: LazyLock<Object> = LazyLock::new(|| {
        Object::new()
            .with("name", "toolcrib")
            .with("version", env!("CARGO_PKG_VERSION"))
            .with("instance", &crate::random_token()[..8])
    });
    &IMPLEMENTATION
}
