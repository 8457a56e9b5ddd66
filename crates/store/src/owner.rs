//! Whom a record belongs to.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A caller's identity. A user's name can never be mistaken for one of the built-in owners.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner(Arc<str>);

const USER_PREFIX: &str = "user:";
const SERVICE_PREFIX: &str = "service:";
const ADMIN_PREFIX: &str = "admin:";

impl Owner {
    /// Whoever runs toolcrib: the one user of stdio, of the command line, and of HTTP on loopback.
    pub fn operator() -> Self {
        Self("operator".into())
    }

    /// Every caller without a key, where the operator lets them in.
    pub fn anonymous() -> Self {
        Self("anonymous".into())
    }

    pub fn user(name: &str) -> Self {
        Self(format!("{USER_PREFIX}{name}").into())
    }

    /// A product's backend, which acts for its own users.
    pub fn service(name: &str) -> Self {
        Self(format!("{SERVICE_PREFIX}{name}").into())
    }

    /// Someone who runs toolcrib for others, and may see and change everything.
    pub fn admin(name: &str) -> Self {
        Self(format!("{ADMIN_PREFIX}{name}").into())
    }

    pub fn is_admin(&self) -> bool {
        self.0.starts_with(ADMIN_PREFIX)
    }

    pub fn is_anonymous(&self) -> bool {
        &*self.0 == "anonymous"
    }

    pub fn is_service(&self) -> bool {
        self.0.starts_with(SERVICE_PREFIX)
    }

    pub fn user_name(&self) -> Option<&str> {
        self.0.strip_prefix(USER_PREFIX)
    }

    pub(crate) fn stored(text: String) -> Self {
        Self(text.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.user_name().unwrap_or(&self.0))
    }
}
