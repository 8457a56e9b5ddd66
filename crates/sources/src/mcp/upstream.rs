//! One configured server, with an instance for each user.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use toolcrib_catalog::Tool;
use toolcrib_config::Server;
use toolcrib_mcp::{Client, Object};
use toolcrib_store::{AccountKey, KeyedLocks, Owner};

use super::Listing;
use super::connection::Connection;
use super::instance::Instance;
use crate::Failure;
use crate::oauth::Credential;

/// What all upstreams of one gateway have in common.
pub struct Supervisor {
    pub(super) serves_many: bool,
    pub(super) config_name: String,
    pub(super) process_slots: Arc<Semaphore>,
    /// For each server and user, a lock that its process holds while it lives.
    seats: KeyedLocks<(String, Option<Owner>)>,
    pub tasks: TaskTracker,
    pub(super) stopping: CancellationToken,
}

impl Supervisor {
    /// `config_name` is passed to servers' processes, so that a toolcrib among them can tell that it starts itself.
    pub fn new(serves_many: bool, max_processes: usize, config_name: String) -> Self {
        let process_slots = Arc::new(Semaphore::new(max_processes.min(Semaphore::MAX_PERMITS)));
        Self {
            serves_many,
            config_name,
            process_slots,
            seats: KeyedLocks::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }

    /// Waits for the process that a new one replaces, which may hold a port or a lock that the new one needs. One that
    /// is finishing a long call is not waited out.
    pub(super) async fn seat(&self, server: &str, listener: &Listener) -> Option<OwnedMutexGuard<()>> {
        let seat = self.seats.lock((server.into(), listener.owner.clone()));
        tokio::time::timeout(std::time::Duration::from_secs(3), seat).await.ok()
    }

    /// Ends every connection, and returns once every process is gone.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tasks.close();
        // Stopping a process is bounded well within this. What else is left is a request to a server that hangs.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), self.tasks.wait()).await;
    }
}

/// A request on behalf of a caller.
pub struct Request<'a> {
    pub method: &'a str,
    pub params: Object,
    pub owner: &'a Owner,
    pub credential: Option<&'a Credential>,
    pub client: &'a Arc<dyn Client>,
    /// Whether sending it twice does no harm.
    pub is_read_only: bool,
    /// The tool, for `tools/call`.
    pub tool: Option<Tool<'a>>,
}

/// What a server says outside any call.
pub enum Event {
    /// The server has started, or has said that one of its lists changed.
    ListsMayHaveChanged,
    /// `owner` is `None` where users share the server.
    ResourceUpdated { owner: Option<Owner>, uri: String },
}

/// Whom one instance is for, and where it reports what happens outside any call.
#[derive(Clone)]
pub(super) struct Listener {
    report: Arc<dyn Fn(Event) + Send + Sync>,
    owner: Option<Owner>,
    pub credential: Option<Credential>,
}

impl Listener {
    pub fn is_shared(&self) -> bool {
        self.owner.is_none()
    }

    pub fn is_for_operator(&self) -> bool {
        self.owner == Some(Owner::operator())
    }

    /// One more user's copy of a server has nothing new to list.
    pub fn started(&self) {
        if self.is_shared() || self.is_for_operator() {
            self.lists_changed();
        }
    }

    pub fn lists_changed(&self) {
        (self.report)(Event::ListsMayHaveChanged);
    }

    pub fn resource_updated(&self, uri: String) {
        (self.report)(Event::ResourceUpdated { owner: self.owner.clone(), uri });
    }
}

/// One configured server.
pub struct Upstream {
    server: Arc<Server>,
    supervisor: Arc<Supervisor>,
    report: Arc<dyn Fn(Event) + Send + Sync>,
    instances: Mutex<HashMap<Party, Arc<Instance>>>,
}

/// A user, or `None` for all who share the server; and the account that is used, if any.
type Party = (Option<Owner>, Option<AccountKey>);

impl Upstream {
    pub fn new(
        server: Arc<Server>,
        supervisor: Arc<Supervisor>,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        Self { server, supervisor, report: Arc::new(report), instances: Mutex::default() }
    }

    pub fn server(&self) -> &Arc<Server> {
        &self.server
    }

    /// Whether all users have one instance, and with it the operator's account.
    pub fn is_shared(&self) -> bool {
        self.server.shared && self.supervisor.serves_many
    }

    fn instance(&self, owner: &Owner, credential: Option<&Credential>) -> Arc<Instance> {
        let party =
            (Some(owner.clone()).filter(|_| !self.is_shared()), credential.map(|credential| credential.key.clone()));
        let new = |(owner, _): &Party| {
            let listener =
                Listener { report: self.report.clone(), owner: owner.clone(), credential: credential.cloned() };
            Arc::new(Instance::new(self.server.clone(), self.supervisor.clone(), listener))
        };
        self.instances.lock().entry(party).or_insert_with_key(new).clone()
    }

    fn connections(&self, owner: &Owner) -> Vec<Arc<Connection>> {
        let instances = self.instances.lock();
        let own = instances.iter().filter(|((user, _), _)| user.as_ref().is_none_or(|user| user == owner));
        own.filter_map(|(_, instance)| instance.connection()).collect()
    }

    fn redacted<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        outcome.map_err(|failure| failure.map_text(|text| self.server.secrets.redact(text)))
    }

    /// Sent a second time only if it is known not to have arrived, or is read-only.
    pub async fn call(&self, request: &Request<'_>) -> Result<Object, Failure> {
        self.redacted(self.instance(request.owner, request.credential).call(request).await)
    }

    /// Asks the operator's instance, so that nothing that one user did can show in what others are offered.
    pub async fn list(&self, credential: Option<&Credential>) -> Result<Listing, Failure> {
        let listing = self.redacted(self.instance(&Owner::operator(), credential).list().await)?;
        Ok(Listing { is_for_account: credential.is_some(), ..listing })
    }

    pub fn is_up_for(&self, owner: &Owner) -> bool {
        !self.connections(owner).is_empty()
    }

    /// Adds or removes one subscriber to a resource. Subscriptions outlast a restart of the server.
    pub async fn subscribe(
        &self,
        owner: &Owner,
        credential: Option<&Credential>,
        client: &Arc<dyn Client>,
        uri: &str,
        is_wanted: bool,
    ) -> Result<(), Failure> {
        self.redacted(self.instance(owner, credential).subscribe(uri, is_wanted, client).await)
    }

    /// Has this owner's running instances fetch their roots again.
    pub async fn roots_changed(&self, owner: &Owner) {
        for connection in self.connections(owner) {
            connection.refresh_roots().await;
        }
    }

    /// Stops every instance, each once the calls that it is running are done.
    pub fn drain(&self) {
        self.instances.lock().clear();
    }

    /// Ends the sessions of an account that has been removed, or now stands for another person.
    pub fn forget(&self, account: &AccountKey) {
        self.instances.lock().retain(|(_, used), _| used.as_ref() != Some(account));
    }

    /// Stops the instances that have been idle for long enough.
    pub fn stop_idle(&self) {
        self.instances.lock().retain(|_, instance| Arc::strong_count(instance) > 1 || !instance.is_dispensable());
    }
}
