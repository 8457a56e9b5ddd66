//! Where tools come from, and how each kind is run: MCP servers, APIs, platforms, catalog files and Rust functions.

pub mod catalog_file;
mod failure;
mod function;
pub mod http_client;
pub mod mcp;
pub mod oauth;
pub mod openapi;
pub mod platforms;
pub mod skills;
#[cfg(test)]
mod stand_in;

pub use failure::Failure;
pub use function::Functions;
