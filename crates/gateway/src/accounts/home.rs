//! How each app gets its users' accounts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use toolcrib_config::{Launch, OAuth};
use toolcrib_sources::platforms::Platform;
use toolcrib_store::{Account, AccountKey, Owner};
use url::Url;

use crate::Source;
use crate::source::{ApiSource, Kind, ServerSource};

#[derive(Clone)]
pub(crate) struct Home {
    pub connector: Connector,
    /// Where its accounts' secrets may go. An account that was made for another is not this app's.
    pub provider: String,
    /// Whether its tools are out of view until it is connected.
    pub needs_account: bool,
    /// Whether everyone uses the operator's account.
    pub is_shared: bool,
}

#[derive(Clone)]
pub(crate) enum Connector {
    /// With `is_open`, the app has no sign-in, and connecting it only brings its tools.
    Platform {
        platform: Arc<dyn Platform>,
        is_open: bool,
    },
    OAuth {
        resource: Url,
        settings: Box<OAuth>,
    },
    /// The user gives an API key.
    Key,
}

impl Home {
    /// Whether this owner can have an account here.
    pub fn is_for(&self, owner: &Owner) -> bool {
        !owner.is_anonymous() && (!self.is_shared || *owner == Owner::operator())
    }

    pub fn key(&self, owner: &Owner, app: &str, label: &str) -> AccountKey {
        AccountKey { owner: owner.clone(), app: app.into(), provider: self.provider.clone(), label: label.into() }
    }

    pub fn accounts<'a>(&'a self, app: &'a str, all: &'a [Account]) -> impl Iterator<Item = &'a Account> {
        all.iter().filter(move |Account { key, .. }| key.app == app && key.provider == self.provider)
    }
}

/// By app. A name belongs to the operator's own source if one has it, and else to the first platform that does.
pub(crate) fn homes(sources: &[Source]) -> HashMap<String, Home> {
    let mut homes: HashMap<_, _> =
        sources.iter().filter_map(|source| Some((source.name(), own_home(source)?))).collect();
    let directories: Vec<_> =
        sources.iter().filter_map(|source| source.platform()).filter(|part| part.app.is_none()).collect();
    let own = sources.iter().filter(|source| source.platform().is_none() && !directories.is_empty());
    let taken: HashSet<_> =
        own.flat_map(|source| source.tools().apps().map(String::from).chain([source.name()])).collect();
    for directory in directories {
        for app in directory.apps.iter().filter(|app| !taken.contains(&app.name)) {
            homes.entry(app.name.clone()).or_insert_with(|| Home {
                connector: Connector::Platform { platform: directory.platform.clone(), is_open: !app.needs_account },
                provider: directory.platform.settings().name().into(),
                needs_account: true,
                is_shared: false,
            });
        }
    }
    homes
}

fn own_home(source: &Source) -> Option<Home> {
    match &source.kind {
        Kind::Server(server) => server_home(server),
        Kind::Api(ApiSource { settings, api: Some(api) }) => Some(Home {
            connector: match &settings.oauth {
                Some(oauth) if !oauth.client_credentials => {
                    Connector::OAuth { resource: api.address().clone(), settings: api.oauth().into() }
                }
                _ => settings.per_user.then_some(Connector::Key)?,
            },
            provider: api.address().origin().ascii_serialization(),
            needs_account: true,
            is_shared: settings.shared,
        }),
        _ => None,
    }
}

pub(crate) fn server_home(server: &ServerSource) -> Option<Home> {
    let Launch::Endpoint(endpoint) = &server.settings.launch else { return None };
    let was_listed_for_account = server.listing.as_ref().is_some_and(|listing| listing.is_for_account);
    endpoint.may_sign_in().then(|| Home {
        connector: Connector::OAuth {
            resource: endpoint.url.clone(),
            settings: endpoint.oauth.clone().unwrap_or_default(),
        },
        provider: endpoint.url.origin().ascii_serialization(),
        needs_account: endpoint.oauth.is_some() || server.wants_sign_in || was_listed_for_account,
        is_shared: server.upstream.is_shared(),
    })
}
