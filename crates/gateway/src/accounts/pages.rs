//! The pages at which a user connects an account, served by the HTTP front or else on a loopback port of their own.
//!
//! A link is for one user, and its page says which. Only a click on that page starts the sign-in, and only the browser
//! that clicked can finish it, so a link that is passed to someone else cannot take their account unnoticed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use html_escape::encode_text;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use toolcrib_mcp::random_token;
use toolcrib_sources::oauth::{Callback, Secret, SignIn};
use toolcrib_store::AccountKey;
use url::Url;

use super::{Connector, Home};
use crate::{Error, Gateway};

const LIFE: Duration = Duration::from_secs(15 * 60);
const STYLE: &str = "body{font:16px/1.5 system-ui;max-width:28rem;margin:15vh auto;padding:1rem;color-scheme:light dark}\
    input,button{font:inherit;padding:.5rem 1rem;margin-top:.5rem;display:block}";

/// Where the pages are.
#[derive(Default)]
pub(crate) struct Pages {
    of_front: OnceLock<Option<Url>>,
    own: OnceCell<Url>,
}

/// A sign-in that has been sent to the authorization server.
#[derive(Serialize, Deserialize)]
struct Away {
    account: AccountKey,
    ticket: String,
    cookie: String,
    sign_in: SignIn,
}

#[derive(Deserialize)]
struct Submitted {
    #[serde(default)]
    key: String,
}

impl Gateway {
    /// The routes under `/connect`, for a front that users reach at `address` unless `http.public_url` says otherwise.
    pub fn sign_in_pages<S>(&self, address: Option<Url>) -> Router<S> {
        let _ = self.upkeep.pages.of_front.set(address);
        routes(self.clone())
    }

    async fn page_url(&self, page: &str) -> Result<Url, Error> {
        let (pages, http) = (&self.upkeep.pages, self.snapshot().config.http.clone());
        let mut url = match (http.public_url, pages.of_front.get()) {
            (Some(url), _) => url,
            (None, Some(address)) => address
                .clone()
                .ok_or(Error::Unavailable("no link can be made until the operator sets `http.public_url`".into()))?,
            (None, None) => pages.own.get_or_try_init(|| self.serve_pages(http.sign_in_port)).await?.clone(),
        };
        url.set_path(&format!("{}/connect/{page}", url.path().trim_end_matches('/')));
        Ok(url)
    }

    async fn serve_pages(&self, port: u16) -> Result<Url, Error> {
        let unusable = |error| {
            Error::Unavailable(format!("port {port} cannot be had for signing in ({error}); see `http.sign_in_port`"))
        };
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(unusable)?;
        let url =
            format!("http://{}", listener.local_addr().map_err(unusable)?).parse().expect("an address makes a URL");
        // Boxed, since the pages in their turn ask where the pages are.
        let serving: futures::future::BoxFuture<'_, _> =
            Box::pin(axum::serve(listener, routes(self.unowned())).into_future());
        self.upkeep.spawn(async move { drop(serving.await) });
        Ok(url)
    }

    pub(super) async fn link_to_page(&self, account: &AccountKey) -> Result<String, Error> {
        let ticket = random_token();
        let url = self.page_url(&ticket).await?;
        self.store().put_note(&format!("link {ticket}"), account, LIFE).await?;
        Ok(url.into())
    }

    async fn redeem(&self, ticket: &str) -> Result<(AccountKey, Home), Error> {
        let account: AccountKey = self.store().note(&format!("link {ticket}")).await?.ok_or_else(expired)?;
        let home = self.snapshot().homes.get(&account.app).filter(|home| home.provider == account.provider).cloned();
        Ok((account, home.ok_or_else(expired)?))
    }

    /// Of several sign-ins that one link began, only the first to end counts.
    async fn conclude(&self, account: &AccountKey, ticket: &str, secret: &Secret) -> Result<Response, Page> {
        self.store()
            .take_note::<AccountKey>(&format!("link {ticket}"))
            .await
            .map_err(Error::from)?
            .ok_or_else(expired)?;
        self.set_secret(account, Some(secret)).await?;
        Ok(Page(StatusCode::OK, format!("{} is connected", account.app), "<p>You can close this page.".into())
            .into_response())
    }
}

fn routes<S>(gateway: Gateway) -> Router<S> {
    Router::new()
        .route("/connect/callback", get(come_back))
        .route("/connect/{ticket}", get(show).post(start))
        .with_state(Arc::new(gateway))
}

fn expired() -> Error {
    Error::Invalid("this link has expired or has been used; ask for a new one".into())
}

async fn show(State(gateway): State<Arc<Gateway>>, Path(ticket): Path<String>) -> Result<Page, Page> {
    let (AccountKey { owner, app, provider, label }, home) = gateway.redeem(&ticket).await?;
    let field = match home.connector {
        Connector::OAuth { .. } => "",
        _ => r#"<label>API key or token <input name="key" type="password" autocomplete="off" required></label>"#,
    };
    let [owner, provider, label] = [owner.to_string(), provider, label].map(|text| encode_text(&text).into_owned());
    let body = format!(
        "<p>The agent of <b>{owner}</b> will be able to use your account at {provider}, under the label “{label}”. \
         If that is not you, close this page.<form method=post>{field}<button>Continue</button></form>"
    );
    Ok(Page(StatusCode::OK, format!("Connect {app}"), body))
}

async fn start(
    State(gateway): State<Arc<Gateway>>,
    Path(ticket): Path<String>,
    headers: HeaderMap,
    Form(submitted): Form<Submitted>,
) -> Result<Response, Page> {
    let ((account, home), redirect) = (gateway.redeem(&ticket).await?, gateway.page_url("callback").await?);
    if headers.get("origin").is_none_or(|origin| *origin != *redirect.origin().ascii_serialization()) {
        return Err(Error::Invalid("a sign-in starts from its own page; open the link again".into()).into());
    }
    let Connector::OAuth { resource, settings } = &home.connector else {
        return gateway.conclude(&account, &ticket, &super::key_secret(&submitted.key)?).await;
    };
    let (state, cookie) = (random_token(), random_token());
    let secure = if redirect.scheme() == "https" { "; Secure" } else { "" };
    let set_cookie = format!(
        "toolcrib_{}={cookie}; Path={}; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
        &state[..8],
        redirect.path(),
        LIFE.as_secs()
    );
    let (sign_in, url) =
        SignIn::begin(resource, settings, redirect, &state, gateway.store()).await.map_err(Error::Unavailable)?;
    gateway
        .store()
        .put_note(&format!("state {state}"), &Away { account, ticket, cookie, sign_in }, LIFE)
        .await
        .map_err(Error::from)?;
    Ok(([("set-cookie", set_cookie)], Redirect::to(url.as_str())).into_response())
}

async fn come_back(
    State(gateway): State<Arc<Gateway>>,
    Query(callback): Query<Callback>,
    headers: HeaderMap,
) -> Result<Response, Page> {
    let away = gateway.store().take_note(&format!("state {}", callback.state)).await.map_err(Error::from)?;
    let Away { account, ticket, cookie, sign_in } = away.ok_or_else(expired)?;
    if !headers.get_all("cookie").iter().any(|cookies| cookies.to_str().is_ok_and(|cookies| cookies.contains(&cookie)))
    {
        return Err(Error::Invalid(
            "this sign-in was begun in another browser; open the link again in this one".into(),
        )
        .into());
    }
    let secret = sign_in.finish(&callback).await.map_err(Error::Invalid)?;
    gateway.conclude(&account, &ticket, &secret).await
}

/// A status, a title as text, and a body as HTML.
struct Page(StatusCode, String, String);

impl From<Error> for Page {
    fn from(error: Error) -> Self {
        let status =
            if matches!(error, Error::Invalid(_)) { StatusCode::BAD_REQUEST } else { StatusCode::SERVICE_UNAVAILABLE };
        let why = error.for_caller();
        if why != expired().to_string() {
            tracing::warn!("a sign-in failed, and can be tried again from its link: {why}");
        }
        Self(status, "Nothing was connected".into(), format!("<p>The reason: {}.", encode_text(&why)))
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let (Self(status, title, body), policy) =
            (self, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
        let title = encode_text(&title);
        let html = format!(
            "<!doctype html><html lang=en><meta name=viewport content='width=device-width'><meta name=color-scheme content='light dark'>\
             <title>{title}</title><style>{STYLE}</style><h1>{title}</h1>{body}"
        );
        let headers =
            [("content-security-policy", policy), ("referrer-policy", "same-origin"), ("cache-control", "no-store")];
        (status, headers, Html(html)).into_response()
    }
}
