//! Tool definitions, their ids and their schemas. Nothing here does I/O.
//!
//! A [`ToolSet`] holds the tools of one source, with each definition kept as the source wrote it. A [`Catalog`] joins
//! the sets of all sources and resolves names.

mod catalog;
mod id;
pub mod limits;
pub mod schema;
pub mod text;
mod tool;
mod tool_set;

pub use catalog::{App, Catalog, ToolIndex};
pub use id::{long_id, short_id};
pub use tool::{Effect, Tool};
pub use tool_set::{Naming, SetAside, ToolSet, json_lines};
