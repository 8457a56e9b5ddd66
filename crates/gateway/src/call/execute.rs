//! The step of the call path that differs by source: running a call that has been let through.
//!
//! What a relayed call does not need is boxed, since a future is as large as its largest branch and is copied whole.

use toolcrib_catalog::{Effect, Tool, ToolIndex, long_id};
use toolcrib_mcp::{Object, RpcError, ToolResult, code};
use toolcrib_sources::Failure;
use toolcrib_sources::mcp::Request;
use toolcrib_sources::platforms::Run;
use toolcrib_store::{Account, AccountKey};

use super::refusal::{self, Refusal};
use super::{Call, Route};
use crate::accounts::{NoAccount, platform_user};
use crate::source::Kind;
use crate::{Caller, Gateway, View};

impl Gateway {
    pub(super) async fn choose_account(
        &self,
        caller: &Caller,
        view: &View,
        tool: Tool<'_>,
    ) -> Result<Option<Account>, Refusal> {
        if !view.snapshot.homes.contains_key(tool.app()) {
            return Ok(None);
        }
        match Box::pin(self.account_for(caller, &view.snapshot, tool.app())).await {
            Ok(account) => Ok(account),
            Err(NoAccount::Undecided(why)) => Err(Refusal::Explained(format!("{} was not run: {why}.", tool.id()))),
            Err(NoAccount::Unconnected(label)) => Err(Box::pin(self.needs_sign_in(caller, view, tool, &label)).await),
        }
    }

    pub(super) async fn execute(
        &self,
        caller: &Caller,
        view: &View,
        index: ToolIndex,
        account: Option<&Account>,
        call: Call,
    ) -> Result<ToolResult, Refusal> {
        let Call { arguments, params, route, harness } = call;
        let (tool, is_read_only) = (view.tool(index), view.snapshot.rule(index).effect == Effect::ReadOnly);
        let credential = account.map(|account| self.upkeep.credential(account));
        let outcome = match &view.snapshot.source_of(index).kind {
            Kind::File(_) | Kind::Registered(..) | Kind::Skills(_) => return Err(refusal::not_runnable(tool)),
            Kind::Functions(functions) => Ok(functions.call(tool.name(), arguments.value, &caller.owner).await),
            Kind::Compounds => {
                let compound =
                    view.snapshot.config.compounds.get(tool.name()).ok_or_else(|| refusal::not_runnable(tool))?;
                Ok(self.fan_out(caller, compound, Object::parse(&arguments.json).unwrap_or_default(), harness).await)
            }
            Kind::Server(server) => {
                let mut params = params.with("name", tool.name());
                params.set_raw("arguments", arguments.json);
                let (owner, client, credential) = (&caller.owner, &caller.client, credential.as_ref());
                let request =
                    Request { method: "tools/call", params, owner, credential, client, is_read_only, tool: Some(tool) };
                server.upstream.call(&request).await.map(ToolResult)
            }
            Kind::Api(source) => {
                let api = source.api.as_ref().ok_or_else(|| refusal::not_runnable(tool))?;
                match Box::pin(api.call(tool.name(), &arguments.json, credential.as_ref())).await {
                    // The fault is the call's, and must not count against the tool's health.
                    Err(Failure::Rejected(error)) => {
                        Ok(ToolResult::error(&format!("{} was not run: {}.", tool.id(), error.message)))
                    }
                    outcome => outcome,
                }
            }
            Kind::Platform(part) => match platform_user(&*part.platform, &caller.owner) {
                Some(user) => {
                    let account = account.and_then(|account| account.reference.as_deref());
                    let of_app = |id: &str| {
                        view.resolve(id).map(|index| view.tool(index)).filter(|other| other.app() == tool.app())
                    };
                    let sibling = &|name: &str| of_app(name).or_else(|| of_app(&long_id(tool.app(), name)));
                    part.platform.run(Run { tool, arguments: &arguments.json, user, account, sibling }).await
                }
                None => Err(Failure::SignIn),
            },
        };
        // Two errors are for the client to act on, and not the model.
        let is_for_client = |error: &RpcError| {
            route == Route::OwnName || matches!(error.code, code::MISSING_CAPABILITY | code::URL_ELICITATION_REQUIRED)
        };
        match outcome {
            Ok(result) => Ok(result),
            Err(Failure::Rejected(error)) if is_for_client(&error) => Err(Refusal::Protocol(error)),
            Err(Failure::SignIn) => {
                let label = account.map(|account| account.key.label.as_str()).or(caller.account.as_deref());
                Err(Box::pin(self.needs_sign_in(caller, view, tool, label.unwrap_or(AccountKey::DEFAULT_LABEL))).await)
            }
            Err(failure) => Err(refusal::failed(tool, &view.snapshot.source_of(index).name(), &failure, is_read_only)),
        }
    }

    async fn needs_sign_in(&self, caller: &Caller, view: &View, tool: Tool<'_>, label: &str) -> Refusal {
        let way = match view.snapshot.homes.get(tool.app()).filter(|home| home.is_for(&caller.owner)) {
            Some(home) => {
                let key = home.key(&caller.owner, tool.app(), label);
                self.offer_link(home, tool.app(), self.new_link(home, &key)).await.unwrap_or_else(|why| why)
            }
            None => "The operator must connect it.".into(),
        };
        Refusal::Explained(format!("{} was not run: it needs a signed-in account. {way}", tool.id()))
    }
}
