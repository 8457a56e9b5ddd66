//! Where tools come from, and how each kind is run: MCP servers, OpenAPI documents, catalog files, and Rust functions.

pub mod catalog_file;
mod failure;
mod function;
pub mod http_client;
pub mod mcp;
pub mod openapi;
pub mod skills;

pub use failure::Failure;
pub use function::Functions;
