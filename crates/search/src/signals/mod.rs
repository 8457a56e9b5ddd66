//! Evidence beside keywords and meaning. Each module answers one question about a request and a tool.

pub(crate) mod app;
pub(crate) mod deprecated;
pub(crate) mod duplicate;
pub(crate) mod exact;
pub(crate) mod examples;
pub(crate) mod learned;
pub(crate) mod spelt_out;
pub(crate) mod trust;
