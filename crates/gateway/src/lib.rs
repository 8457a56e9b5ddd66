//! The gateway: every source behind one view, one surface and one call path.
//!
//! A front (MCP, the command line, or your own program) opens a [`Gateway`] and translates its requests onto it.
//!
//! ```
//! use serde_json::json;
//! use toolcrib_gateway::{Caller, Folders, Functions, Gateway, Options, Ranker};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let home = tempfile::tempdir()?;
//! let shout = json!({"name": "shout", "description": "Turn text into capital letters."});
//! let text = Functions::new("text", "").tool(&shout, |input| async move { Ok(input["text"].to_string().to_uppercase()) });
//! let options = Options { functions: vec![text], ranker: Some(Ranker::Keyword), ..Options::new(Folders::under(home.path().into())) };
//! let gateway = Gateway::open(options).await?;
//!
//! let caller = Caller::operator();
//! let found = gateway.call_tool(&caller, "find_tools", &json!({"queries": ["capital letters"]})).await?;
//! assert!(found.joined_text().starts_with("1. text__shout("));
//! let result = gateway.call_tool(&caller, "text__shout", &json!({"text": "hello"})).await?;
//! assert!(result.joined_text().contains("HELLO"));
//! gateway.shut_down().await;
//! # Ok(()) }
//! ```

mod accounts;
mod ask;
mod call;
mod caller;
mod enrich;
mod error;
mod gateway;
mod health;
mod items;
mod meaning;
mod model;
mod observation;
mod offers;
mod options;
mod policy;
mod providers;
mod retry;
mod search;
mod session;
mod snapshot;
mod source;
mod surface;
mod upkeep;
mod usage;
mod view;

pub use accounts::Connecting;
pub use ask::{Answer, AskStatus, Attempt, ToolCall};
pub use caller::{Caller, TRUSTED_FOR, Widened};
pub use enrich::{Assignment, Writing, WrittenBatch};
pub use error::Error;
pub use gateway::{Gateway, Notice, Watcher};
pub use items::{Grouped, Item};
pub use meaning::Meaning;
pub use model::{Model, ModelError, Reply};
pub use observation::seconds_histogram;
pub use offers::OfferKind;
pub use options::{OpenError, Options, Purpose};
pub use policy::{Permission, Rule};
pub use providers::{Provider, Widening};
pub use search::{Found, Query};
pub use session::{
    Calls, Confirmation, Finished, HarnessResult, NewSession, Pending, PendingKind, Session, SetAside, Turn, user_named,
};
pub use snapshot::Snapshot;
pub use source::{Source, Status};
pub use surface::Budget;
pub use toolcrib_config::{ApiSettings, Environment, Folders};
pub use toolcrib_search::{Lessons, Ranker};
pub use toolcrib_sources::Functions;
pub use toolcrib_store::{Location, Owner, User};
pub use upkeep::{Registration, off_thread};
pub use view::View;
