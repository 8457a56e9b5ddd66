//! toolcrib as an OAuth client: finding the authorization server, signing a user in, and keeping their token fresh.

mod credential;
mod discovery;
mod own_token;
mod sign_in;
mod token;

pub use credential::{Credential, Secret};
use discovery::Authority;
pub use discovery::issuer_metadata;
pub(crate) use own_token::OwnToken;
pub use sign_in::{Callback, SignIn};
