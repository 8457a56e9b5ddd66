//! The manual says what the code does. Its command lines are parsed in `src/cli/documented.rs`.

mod examples;
mod links;
mod markdown;
mod reference;
