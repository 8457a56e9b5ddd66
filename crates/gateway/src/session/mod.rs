//! Harness sessions: for a program that owns the model request, and so can really add tools within a turn.
//!
//! What a session has shown its model is stored as it was shown. The request's prefix thus stays the same, byte for
//! byte, whatever happens to the catalog; whether a call is allowed is always decided afresh.

mod open;
mod progress;
mod turn;
mod types;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_catalog::schema::Renames;
use toolcrib_mcp::Object;
use toolcrib_store::{Lock, Owner};

pub use self::open::user_named;
pub use self::types::{
    Calls, Confirmation, Finished, HarnessResult, NewSession, Pending, PendingKind, Session, SetAside, Turn,
};
use crate::{Error, Gateway, Provider, Widening};

/// After its last turn.
const KEEP: Duration = Duration::from_secs(30 * 24 * 3600);

/// A session as it is stored. New fields need a default.
#[derive(Serialize, Deserialize)]
struct State {
    provider: Provider,
    widening: Widening,
    #[serde(default)]
    account: Option<String>,
    confirms: bool,
    dry_run: bool,
    system: String,
    tools: Vec<Offered>,
    set_aside: Vec<SetAside>,
    /// The last few, oldest first.
    turns: Vec<progress::Progress>,
}

#[derive(Serialize, Deserialize)]
struct Offered {
    id: String,
    /// In the provider's shape.
    definition: Value,
    renames: Renames,
    /// By `load_skill`, or from the first message.
    is_loaded: bool,
    /// Whether it came after the first request, and so by the session's way of widening.
    is_late: bool,
    /// Whether the messages that bring a late tool to the model have been handed out.
    is_announced: bool,
}

impl State {
    fn offers(&self, id: &str) -> bool {
        self.tools.iter().any(|tool| tool.id == id)
    }

    /// Adds a tool, from its MCP definition, unless the provider would refuse it.
    fn offer(&mut self, tool: &Object, is_loaded: bool, is_late: bool) {
        let id = tool.text("name").unwrap_or_default();
        match self.provider.define(tool) {
            Ok((definition, renames)) => {
                self.tools.push(Offered { id, definition, renames, is_loaded, is_late, is_announced: false })
            }
            Err(reason) if self.set_aside.iter().all(|known| known.tool != id) => {
                self.set_aside.push(SetAside { tool: id, reason })
            }
            Err(_) => {}
        }
    }

    fn tools_field(&self) -> Vec<Value> {
        let shown = |tool: &Offered| {
            if tool.is_late { self.widening.in_tools(&tool.definition) } else { Some(tool.definition.clone()) }
        };
        self.provider.tools_field(self.tools.iter().filter_map(shown).collect())
    }

    fn describe(self, id: &str, owner: &Owner) -> Session {
        Session {
            id: id.into(),
            user: owner.user_name().map(str::to_owned),
            provider: self.provider,
            widening: self.widening,
            tools: self.tools_field(),
            headers: self.widening.headers().collect(),
            loaded: self.tools.iter().filter(|tool| tool.is_loaded).map(|tool| tool.id.clone()).collect(),
            system: self.system,
            set_aside: self.set_aside,
        }
    }
}

impl Gateway {
    /// What the next model call needs.
    pub async fn session(&self, id: &str) -> Result<Session, Error> {
        let (owner, state) = self.load_session(id).await?;
        Ok(state.describe(id, &owner))
    }

    /// Makes every loaded tool a plain one. Call it on dropping or summarising the messages that loaded them.
    pub async fn rebase_session(&self, id: &str) -> Result<Session, Error> {
        let _only_one = self.lock_session(id).await?;
        let (owner, mut state) = self.load_session(id).await?;
        state.tools.iter_mut().for_each(|tool| tool.is_late = false);
        self.save_session(id, &owner, &state).await?;
        Ok(state.describe(id, &owner))
    }

    /// Forgets a session, once any turn that is running has ended.
    pub async fn close_session(&self, id: &str) -> Result<(), Error> {
        let _only_one = self.lock_session(id).await?;
        if self.store().delete_session(id).await? { Ok(()) } else { Err(Error::NoSession) }
    }

    /// Lets one request at a time change a session, whichever replica it has come to.
    async fn lock_session(&self, id: &str) -> Result<Lock, Error> {
        Ok(self.store().lock(&format!("session {id}")).await?)
    }

    async fn load_session(&self, id: &str) -> Result<(Owner, State), Error> {
        let (owner, json) = self.store().session(id).await?.ok_or(Error::NoSession)?;
        Ok((owner, serde_json::from_str(&json).map_err(|_| Error::NoSession)?))
    }

    async fn save_session(&self, id: &str, owner: &Owner, state: &State) -> Result<(), Error> {
        Ok(self.store().put_session(id, owner, toolcrib_mcp::to_json(state).get(), KEEP).await?)
    }
}
