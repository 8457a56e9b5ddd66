//! Tool definitions, their ids and their schemas. Nothing here does I/O.
//!
//! A [`ToolSet`] holds the tools of one source, with each definition kept as the source wrote it. A [`Catalog`] joins
//! the sets of all sources and resolves names.

mod catalog;
pub mod consolidate;
mod id;
mod limits;
pub mod schema;
pub mod text;
mod tool;
mod tool_set;
pub mod words;

pub use catalog::{App, Catalog, ToolIndex};
pub use id::{is_legal as is_legal_id, long_id, may_be_of_app, short_id};
pub use tool::{Effect, Tool};
pub use tool_set::{Descriptions, Naming, SetAside, ToolSet, json_lines};

/// Changes whenever a stored [`ToolSet`] would come out differently.
pub const TABLE_FORMAT: u32 = 5;
