//! Evidence beside keywords and meaning. Each module answers one question about a request and a tool's name.

pub(crate) mod exact;
pub(crate) mod spelt_out;
