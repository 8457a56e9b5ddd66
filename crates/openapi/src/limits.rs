//! Bounds on a document and on what is made of it.

/// Bytes in a document, with all that it refers to. Microsoft Graph's has 47 MB.
pub const DOCUMENT_BYTES: usize = 128 << 20;

/// Other files that a document refers to.
pub const FILES: usize = 5_000;

pub const OPERATIONS: usize = 200_000;

/// Bytes of schema written out for one document, since a short reference can stand for much.
pub const EXPANDED_BYTES: usize = 512 << 20;

/// Bytes of a tool's arguments, and again of its `$defs`. What lies beyond is left open.
pub const SCHEMA_BYTES: usize = 256 << 10;

/// Bytes of `$defs` over all tools. In a huge document, each tool's share is below [`SCHEMA_BYTES`].
pub const SHARED_DEFINITION_BYTES: usize = 128 << 20;

/// Levels of schemas within a schema, and of references that lead to references.
pub const SCHEMA_DEPTH: usize = 32;

/// Levels in a YAML document, in a reference's pointer, and in an argument that is not sent as JSON.
pub const NESTING: usize = 64;

/// Bytes of names that one such argument may put in a query or a form, where each of its values repeats them.
pub const REPEATED_NAME_BYTES: usize = 64 << 20;

/// Values that YAML aliases may repeat.
pub const ALIASED_VALUES: usize = 2_000_000;

pub const TOOL_DESCRIPTION_BYTES: usize = 4_000;
pub const FIELD_DESCRIPTION_BYTES: usize = 1_000;
