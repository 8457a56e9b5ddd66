//! toolcrib as an OAuth client: finding the authorization server, signing a user in, and keeping their token fresh.

mod credential;
mod discovery;
mod own_token;
mod sign_in;
mod token;

pub use credential::{Credential, Secret};
pub use discovery::{Authority, issuer_metadata};
pub use own_token::OwnToken;
pub use sign_in::{Callback, SignIn};
