//! Who is asking.

use std::sync::Arc;

use toolcrib_mcp::{Client, Unattended};
use toolcrib_store::Owner;

/// An identity, which only a front can vouch for, and the way back to its client.
#[derive(Clone)]
pub struct Caller {
    pub owner: Owner,
    pub client: Arc<dyn Client>,
}

impl Caller {
    /// A caller that cannot be asked to confirm anything.
    pub fn new(owner: Owner) -> Self {
        Self { owner, client: Arc::new(Unattended) }
    }

    pub fn operator() -> Self {
        Self::new(Owner::operator())
    }
}
