//! Opens a session, with the tools of its first model call.

use toolcrib_config::Mode;
use toolcrib_store::{Owner, User};

use super::{NewSession, Session, State};
use crate::call::Load;
use crate::upkeep::off_thread;
use crate::{Budget, Caller, Error, Gateway, Item, Query, View};

const USER_BYTES: usize = 200;
/// An app is preloaded if the message names it and it has one of this many best hits.
const PRELOAD_HITS: usize = 3;

impl Gateway {
    /// Stores a new session, and gives what its first model call needs.
    pub async fn open_session(&self, new: NewSession) -> Result<Session, Error> {
        let NewSession { user, provider, widening, plan, connections, account, message, confirms, dry_run } = new;
        let widening = widening.unwrap_or(provider.widenings()[0]);
        if !provider.widenings().contains(&widening) {
            return Err(Error::Invalid(format!(
                "for this provider, `widening` must be one of {}",
                serde_json::json!(provider.widenings())
            )));
        }
        let owner = user.as_deref().map_or(Ok(Owner::operator()), user_named)?;
        account.as_deref().map(crate::accounts::account_label).transpose()?;
        let change = User { plan, connections };
        if change != User::default() {
            self.update_user(&owner, &change).await?;
        }
        let caller = self.caller(owner.clone()).await?;
        let view = self.launched_view(&caller).await;

        let usual = self.usual_tools(&caller, &view, Budget::Session).await;
        let gateway = self.clone();
        let state = off_thread(move || {
            let (system, tools, set_aside, turns) =
                (view.instructions(Budget::Session), Vec::new(), Vec::new(), Vec::new());
            let mut state = State { provider, widening, account, confirms, dry_run, system, tools, set_aside, turns };
            let listed = &view.surface(Budget::Session).definitions;
            if listed.len() > provider.max_tools() {
                let limit = provider.max_tools();
                return Err(Error::Invalid(format!(
                    "{} tools would be listed, and this provider takes {limit}; list fewer",
                    listed.len()
                )));
            }
            listed.iter().for_each(|tool| state.offer(tool, false, false));
            usual.iter().for_each(|item| state.offer(&item.definition(&view), false, false));
            let room =
                view.snapshot.config.tools.max_in_session.min(provider.max_tools()).saturating_sub(state.tools.len());
            for item in message.iter().flat_map(|message| gateway.preload(&caller, &view, message, room)) {
                if !state.offers(item.id(&view)) {
                    state.offer(&item.definition(&view), true, false);
                }
            }
            Ok(state)
        })
        .await?;
        let id = format!("s{}", toolcrib_mcp::random_token());
        self.save_session(&id, &owner, &state).await?;
        Ok(state.describe(&id, &owner))
    }

    /// The apps that a first message clearly needs. Of one too large for `room`, only its best tools.
    fn preload(&self, caller: &Caller, view: &View, message: &str, room: usize) -> Vec<Item> {
        let (catalog, listed) = (&view.snapshot.catalog, &view.surface(Budget::Session).items);
        let mentioned = view.snapshot.searcher.mentioned_apps(message);
        if mentioned.is_empty() || view.snapshot.config.tools.mode == Mode::Direct {
            return Vec::new();
        }
        let found = self.search(caller, &Query::new(vec![message.into()], PRELOAD_HITS));
        let hits = found.ranking.hits.iter().filter_map(|hit| view.resolve(found.view.tool(hit.tool).id()));
        let is_wanted = |&tool: &usize| {
            mentioned.contains(&catalog.app_of(tool))
                && view.snapshot.skill(tool).is_none()
                && listed.iter().all(|item| !item.tools().contains(&tool))
        };
        let mut all = Load::new(view.clone(), room);
        for tool in hits.filter(is_wanted) {
            let mut app = Load::new(view.clone(), room.saturating_sub(all.items.len()));
            app.add_app(catalog.app_of(tool));
            if all.items.iter().all(|item| !item.tools().contains(&tool)) {
                let fits = !app.items.is_empty() && all.items.len() + app.items.len() <= room;
                all.add(if fits { app.items } else { vec![Item::Tool(tool)] });
            }
        }
        all.items
            .into_iter()
            .filter(|item| listed.iter().all(|known| known.id(view) != item.id(view)))
            .take(room)
            .collect()
    }
}

/// The owner for a user's name, which must be fit to print.
pub fn user_named(name: &str) -> Result<Owner, Error> {
    let is_fit = !name.is_empty() && toolcrib_catalog::text::one_line(name, USER_BYTES) == name;
    is_fit.then(|| Owner::user(name)).ok_or_else(|| {
        Error::Invalid(format!(
            "a user's name is 1 to {USER_BYTES} bytes on one line, with single spaces only inside it"
        ))
    })
}
