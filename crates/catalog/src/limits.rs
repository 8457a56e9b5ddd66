//! Bounds on a tool definition, each well above what real catalogs hold.

/// Bytes in one definition, schemas included.
pub const DEFINITION_BYTES: usize = 4 << 20;

/// Bytes in a tool's or an app's own name.
pub const NAME_BYTES: usize = 1024;

/// Levels of objects and arrays in a definition.
pub const NESTING: usize = 100;

/// Tools from one source.
pub const TOOLS_PER_SOURCE: usize = 1 << 24;

/// Characters in an id. Clients allow 64, of which `mcp__toolcrib__` takes 15.
pub const ID_CHARS: usize = 48;
