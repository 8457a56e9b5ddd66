//! Who a request is from. Each route says whom it admits by the extractor that it takes.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use toolcrib_gateway::{Caller, Error, user_named};
use toolcrib_store::Owner;

use super::Server;
use super::jwt::Rejection;
use super::problem::{Problem, Refused};

const KEY_PREFIX: &str = "tcrib_";

/// An owner, and the plan that their token gives them.
type Identity = (Owner, Option<String>);

impl Server {
    /// `None` for a request without credentials.
    async fn identify(&self, headers: &HeaderMap) -> Result<Option<Identity>, Problem> {
        self.access.check_source(headers)?;
        let Some(credentials) = headers.get("authorization") else { return Ok(None) };
        let scheme_and_key = credentials.to_str().unwrap_or_default().split_once(' ');
        let secret = scheme_and_key
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, key)| key.trim());
        if let Some(issuer) = self.access.issuer.as_ref().filter(|_| !secret.starts_with(KEY_PREFIX)) {
            return match Box::pin(issuer.verify(secret)).await {
                Ok(claims) => Ok(Some((
                    user_named(&claims.user).map_err(|error| self.unauthorised(&error.to_string()))?,
                    claims.plan,
                ))),
                Err(Rejection::Invalid(why)) => Err(self.unauthorised(&why)),
                Err(Rejection::LacksScope) => Err(Problem::new(StatusCode::FORBIDDEN, "This token lacks a scope")
                    .with_header(
                        "www-authenticate",
                        format!("Bearer error=\"insufficient_scope\", {}", issuer.challenge()),
                    )),
                Err(Rejection::IssuerIsDown) => {
                    Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked just now; try again"))
                }
            };
        }
        let mut owner = self.access.owner_of_known_key(secret);
        if owner.is_none() {
            owner =
                Box::pin(self.gateway.store().authenticate(secret)).await.map_err(Error::from)?.map(|key| key.owner);
            owner.iter().for_each(|owner| self.access.known_keys.insert(secret.into(), owner.clone()));
        }
        Ok(Some((owner.ok_or_else(|| self.unauthorised("This API key is unknown or revoked"))?, None)))
    }

    fn unauthorised(&self, why: &str) -> Problem {
        let challenge =
            self.access.issuer.as_ref().map_or("Bearer".into(), |issuer| format!("Bearer {}", issuer.challenge()));
        Problem::new(StatusCode::UNAUTHORIZED, why).with_header("www-authenticate", challenge)
    }

    async fn demand(&self, headers: &HeaderMap, is_fit: fn(&Owner) -> bool, advice: &str) -> Result<(), Problem> {
        match self.identify(headers).await? {
            Some((owner, _)) if is_fit(&owner) => Ok(()),
            Some(_) => Err(Problem::new(StatusCode::FORBIDDEN, advice)),
            None => Err(self.unauthorised(advice)),
        }
    }

    async fn admit(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let config = self.gateway.snapshot().config.clone();
        self.access.follow(&config);
        let identity = self.identify(headers).await?.or_else(|| Some((self.access.keyless_owner()?, None)));
        let (owner, plan) =
            identity.ok_or_else(|| self.unauthorised("Send an API key, as `Authorization: Bearer KEY`"))?;
        if let Some(unknown) = plan.as_ref().filter(|plan| !config.plans.contains_key(*plan)) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("This token names the plan `{unknown:.80}`, which does not exist here"),
            ));
        }
        let text = |name| {
            let text = headers.get(name).map(|value| str::from_utf8(value.as_bytes())).transpose();
            text.map_err(|_| Error::Invalid(format!("the header {name} is not UTF-8")))
        };
        let owner = match text("toolcrib-user")? {
            _ if owner.is_admin() => {
                return Err(Problem::new(StatusCode::FORBIDDEN, "An admin key is not for MCP; make a user's key"));
            }
            Some(user) if owner.is_service() => user_named(user)?,
            Some(_) => return Err(Problem::new(StatusCode::FORBIDDEN, "Only a service key may act for another user")),
            None => owner,
        };
        Ok(self
            .gateway
            .caller(owner)
            .await
            .map_err(Error::from)?
            .with_plan(plan)
            .with_account(text("toolcrib-account")?)?)
    }
}

/// The caller of `/mcp`. It is settled before the body is read.
pub(super) struct Admitted(pub Caller);

impl FromRequestParts<Arc<Server>> for Admitted {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refused> {
        Ok(Self(server.admit(&parts.headers).await?))
    }
}

/// Proof that the request came with a service key.
pub(super) struct Service;

impl FromRequestParts<Arc<Server>> for Service {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let advice = "this takes a service key; make one with `toolcrib keys create --service NAME`";
        server.demand(&parts.headers, Owner::is_service, advice).await.map(|()| Self)
    }
}

/// Proof that the request came with an admin key, and from no page of another origin, not even an allowed one.
pub(super) struct Admin;

impl FromRequestParts<Arc<Server>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        if super::access::foreign_origin(&parts.headers).is_some() {
            return Err(Problem::new(StatusCode::FORBIDDEN, "a page of another origin cannot administer toolcrib"));
        }
        let advice = "this takes an admin key; make one with `toolcrib keys create --admin NAME`";
        server.demand(&parts.headers, Owner::is_admin, advice).await.map(|()| Self)
    }
}
