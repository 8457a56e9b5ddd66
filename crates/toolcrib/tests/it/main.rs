//! Tests of the real binary. They are one program, since each takes long to link.
//!
//! `scripts/setup` installs the servers, SDKs and conformance suite that they use.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod accounts;
mod accuracy;
mod ask;
mod bad_input;
mod changes;
mod command_line;
mod conformance;
mod console;
mod docs;
mod embeddings;
mod enrich;
mod entities;
mod finding;
mod http_access;
mod identity;
mod interop;
mod isolation;
mod learning;
mod listing;
mod long_results;
mod onboarding;
mod openapi;
mod operations;
mod platforms;
mod policy;
mod polish;
mod questions;
mod relay;
mod replicas;
mod sessions;
mod shared_vectors;
mod skills;
mod soak;
mod supervision;
mod support;
mod views;
