//! How an API wants its credentials, and which of those at hand a request carries.

use std::sync::Arc;

use serde_json::Value;
use url::Url;

use crate::files::Files;
use crate::operation::Location;
use crate::servers::is_http;
use crate::{fields, items};

/// The secrets at hand for one call. It has no `Debug`, since it holds secrets.
#[derive(Clone, Copy, Default)]
pub struct Credentials<'a> {
    /// For the one scheme of an operation that `named` leaves open.
    pub token: Option<&'a str>,
    /// Whether the token goes to an OAuth scheme, where an operation offers a choice.
    pub prefers_oauth: bool,
    /// By the name of their scheme.
    pub named: &'a [(String, String)],
}

/// The OAuth flow that a document declares.
#[derive(Clone, Debug, PartialEq)]
pub struct OauthEndpoints {
    /// `None` for the client credentials flow.
    pub authorization_url: Option<Url>,
    pub token_url: Url,
    /// All that the flow declares.
    pub scopes: Vec<String>,
}

/// Where a secret goes in a request.
#[derive(Clone, PartialEq)]
pub(crate) enum Slot {
    Basic,
    /// The `Authorization` header, after this word.
    Authorization(String),
    Parameter(Location, String),
}

pub(crate) struct Scheme {
    pub name: String,
    slot: Slot,
    is_oauth: bool,
}

impl Scheme {
    fn bearer(name: &str, is_oauth: bool) -> Self {
        Self { name: name.into(), slot: Slot::Authorization("Bearer".into()), is_oauth }
    }

    /// `None` for one that takes more than a fixed secret.
    fn read(name: &str, written: &Value) -> Option<Self> {
        let word = written["scheme"].as_str().unwrap_or("bearer");
        let slot = match (written["type"].as_str()?, word.to_ascii_lowercase().as_str()) {
            ("oauth2" | "openIdConnect", _) => return Some(Self::bearer(name, true)),
            ("http", "bearer") => return Some(Self::bearer(name, false)),
            ("basic", _) | ("http", "basic") => Slot::Basic,
            ("http", "digest" | "negotiate" | "ntlm") => return None,
            ("http", _) => Slot::Authorization(word.into()),
            ("apiKey", _) => {
                let location = Location::named(written["in"].as_str()?).filter(|place| *place != Location::Path)?;
                Slot::Parameter(location, written["name"].as_str()?.into())
            }
            _ => return None,
        };
        Some(Self { name: name.into(), slot, is_oauth: false })
    }
}

/// A document's security schemes.
pub(crate) struct Schemes<'a> {
    written: Vec<(&'a str, &'a Value)>,
    pub usable: Vec<Arc<Scheme>>,
    default: &'a Value,
}

impl<'a> Schemes<'a> {
    pub fn read(files: &'a Files) -> Result<Self, String> {
        let table = match files.root.child("components").filter(|node| node.child("securitySchemes").is_some()) {
            Some(components) => components.field("securitySchemes")?,
            None => files.root.field("securityDefinitions")?,
        };
        let written: Vec<_> = fields(files.follow(table).unwrap_or(&Value::Null))
            .filter_map(|(name, scheme)| Some((name, files.follow(scheme).ok()?)))
            .collect();
        let usable = written.iter().filter_map(|(name, scheme)| Scheme::read(name, scheme).map(Arc::new)).collect();
        Ok(Self { written, usable, default: files.root.field("security")? })
    }

    /// For an operation with this `security` field.
    pub fn security(&self, own: &Value) -> Security {
        let find = |name: &str| match self.written.iter().any(|(known, _)| *known == name) {
            true => self.usable.iter().find(|scheme| scheme.name == name).cloned(),
            false => Some(Arc::new(Scheme::bearer(name, false))),
        };
        let declared = Some(own).filter(|own| own.is_array()).or(items(self.default).next().and(Some(self.default)));
        let alternatives = match declared {
            Some(list) => items(list).map(|all| fields(all).filter_map(|(name, _)| find(name)).collect()).collect(),
            // Many documents, GitHub's for one, leave out what their API needs.
            None if self.written.is_empty() => vec![vec![Arc::new(Scheme::bearer("", false))]],
            None => self.usable.iter().map(|scheme| vec![scheme.clone()]).collect(),
        };
        Security { alternatives, token_parameters: Vec::new() }
    }

    /// The API key that a parameter only repeats.
    pub fn key_at(&self, location: Location, name: &str) -> Option<&Arc<Scheme>> {
        self.usable.iter().find(|scheme| {
            matches!(&scheme.slot, Slot::Parameter(place, own) if *place == location && location.is_same_name(own, name))
        })
    }

    pub fn oauth_endpoints(&self, base: Option<&Url>) -> Option<OauthEndpoints> {
        let flow = |name: &str, in_swagger: &str, has_consent: bool| {
            self.written.iter().find_map(|(_, scheme)| {
                let flow = if scheme["flow"] == in_swagger { scheme } else { &scheme["flows"][name] };
                Some(OauthEndpoints {
                    authorization_url: if has_consent { Some(address(&flow["authorizationUrl"], base)?) } else { None },
                    token_url: address(&flow["tokenUrl"], base)?,
                    scopes: fields(&flow["scopes"]).map(|(scope, _)| scope.to_owned()).collect(),
                })
            })
        };
        flow("authorizationCode", "accessCode", true).or_else(|| flow("clientCredentials", "application", false))
    }

    pub fn openid_connect_url(&self, base: Option<&Url>) -> Option<Url> {
        self.written.iter().find_map(|(_, scheme)| address(&scheme["openIdConnectUrl"], base))
    }
}

fn address(written: &Value, base: Option<&Url>) -> Option<Url> {
    Url::options().base_url(base).parse(written.as_str().filter(|text| !text.is_empty())?).ok().filter(is_http)
}

/// What one operation takes.
pub(crate) struct Security {
    /// Any one of these, with all of its schemes.
    alternatives: Vec<Vec<Arc<Scheme>>>,
    /// Parameters that must repeat the bearer token.
    pub token_parameters: Vec<Slot>,
}

impl Security {
    pub fn require(&mut self, scheme: &Arc<Scheme>) {
        if self.alternatives.is_empty() {
            self.alternatives.push(Vec::new());
        }
        for all in self.alternatives.iter_mut().filter(|all| all.iter().all(|known| known.slot != scheme.slot)) {
            all.push(scheme.clone());
        }
    }

    pub fn takes_oauth(&self) -> bool {
        self.alternatives.iter().flatten().any(|scheme| scheme.is_oauth)
    }

    /// The secrets to send. With too few for any alternative, the API gets what there is and gives its own verdict.
    pub fn choose<'a>(&'a self, credentials: Credentials<'a>) -> Vec<(&'a Slot, &'a str)> {
        let filled = self.alternatives.iter().map(|all| fill(all, credentials)).filter(|(_, sent)| !sent.is_empty());
        let mut sent = filled.min_by_key(|(fit, _)| *fit).map(|(_, sent)| sent).unwrap_or_default();
        if let Some(&(_, token)) = sent.iter().find(|(slot, _)| matches!(slot, Slot::Authorization(_))) {
            sent.extend(self.token_parameters.iter().map(|slot| (slot, token)));
        }
        sent
    }
}

/// How well the credentials suit one alternative, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    PreferredForToken,
    TakesToken,
    NeedsNoToken,
    /// As Stripe takes its key.
    TakesTokenAsUserName,
    Incomplete,
}

fn fill<'a>(all: &'a [Arc<Scheme>], credentials: Credentials<'a>) -> (Fit, Vec<(&'a Slot, &'a str)>) {
    let named = |scheme: &'a Arc<Scheme>| {
        let (_, secret) = credentials.named.iter().find(|(name, _)| *name == scheme.name)?;
        Some((&scheme.slot, secret.as_str()))
    };
    let mut sent: Vec<_> = all.iter().filter_map(named).collect();
    let open: Vec<_> = all.iter().filter(|scheme| sent.iter().all(|(slot, _)| **slot != scheme.slot)).collect();
    let Some(first) = open.first() else { return (Fit::NeedsNoToken, sent) };
    let Some(token) = credentials.token else { return (Fit::Incomplete, sent) };
    let taker = open.iter().find(|scheme| scheme.is_oauth).unwrap_or(first);
    sent.push((&taker.slot, token));
    let fit = match &taker.slot {
        slot if open.iter().any(|other| other.slot != *slot) => Fit::Incomplete,
        Slot::Basic if !token.contains(':') => Fit::TakesTokenAsUserName,
        _ if taker.is_oauth && credentials.prefers_oauth => Fit::PreferredForToken,
        _ => Fit::TakesToken,
    };
    (fit, sent)
}
