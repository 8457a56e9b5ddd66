//! One request and its answer. Redirects are followed here, since a client would carry an API key's header along.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode};
use toolcrib_openapi::Request;
use url::{Host, Url};

use crate::Failure;
use crate::http_client::{self, cause, is_loopback};

const MAX_REDIRECTS: usize = 5;

/// A client for the network and one for each scheme on loopback, each made on first use.
#[derive(Default)]
pub(super) struct Http([OnceLock<Result<Client, String>>; 3]);

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// `None` if it is over the limit.
    pub body: Option<Vec<u8>>,
}

impl Http {
    /// A redirect that is not followed is the answer.
    pub async fn exchange(
        &self,
        mut request: Request,
        max_bytes: usize,
        patience: Duration,
        may_go_to: impl Fn(&Url) -> bool,
    ) -> Result<Answer, Failure> {
        let exchange = async {
            let mut response = self.send(&request).await?;
            for _ in 0..MAX_REDIRECTS {
                let next = redirected(&request, response.status(), response.headers());
                let Some(next) = next.filter(|next| may_go_to(&next.url)) else { break };
                request = next;
                response = self.send(&request).await?;
            }
            let body = http_client::body(&mut response, max_bytes).await.map_err(|error| {
                Failure::Lost(format!("its answer, {}, broke off: {}", response.status(), cause(error)))
            })?;
            Ok(Answer { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
        };
        tokio::time::timeout(patience, exchange).await.unwrap_or(Err(Failure::TimedOut(patience)))
    }

    async fn send(&self, request: &Request) -> Result<Response, Failure> {
        let Request { method, url, headers, body, .. } = request.clone();
        let origin = url.origin().ascii_serialization();
        let builder = self.client(&url)?.request(method, url).headers(headers);
        body.into_iter().fold(builder, reqwest::RequestBuilder::body).send().await.map_err(|error| {
            match error.is_connect() || error.is_builder() {
                true => Failure::Unavailable(format!("{origin} cannot be reached: {}", cause(error))),
                false => Failure::Lost(format!("the connection to {origin} ended: {}", cause(error))),
            }
        })
    }

    fn client(&self, url: &Url) -> Result<&Client, Failure> {
        let slot = if is_loopback(url) { 1 + usize::from(url.scheme() == "http") } else { 0 };
        let build = || http_client::for_source(url).redirect(Policy::none()).retry(reqwest::retry::never()).build();
        self.0[slot].get_or_init(|| build().map_err(cause)).as_ref().map_err(|why| Failure::Unavailable(why.clone()))
    }
}

/// The request that follows a read's redirect. Once it has left its origin, it has no credential to get back.
fn redirected(request: &Request, status: StatusCode, headers: &HeaderMap) -> Option<Request> {
    if !request.is_read || !matches!(status.as_u16(), 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    let url = request.url.join(headers.get(LOCATION)?.to_str().ok()?).ok()?;
    if !matches!(url.scheme(), "http" | "https") || (is_internal(&url) && !is_internal(&request.url)) {
        return None;
    }
    let mut next = Request { url, ..request.clone() };
    let stays = next.url.origin() == request.url.origin();
    if !stays || status == StatusCode::SEE_OTHER {
        next.body = None;
        next.headers.remove(CONTENT_TYPE);
        next.method = if request.method == Method::HEAD { Method::HEAD } else { Method::GET };
    }
    if stays {
        let is_missing = |(name, _): &&(String, String)| next.url.query_pairs().all(|(other, _)| other != *name);
        for (name, secret) in request.secret_query.iter().filter(is_missing).collect::<Vec<_>>() {
            next.url.query_pairs_mut().append_pair(name, secret);
        }
        return Some(next);
    }
    next.headers = request.headers.get(ACCEPT).map(|accept| (ACCEPT, accept.clone())).into_iter().collect();
    next.secret_query.clear();
    // Servers copy the query into `Location`. The rest of it is kept byte for byte, since it may be signed.
    let is_secret = |pair: &str| {
        url::form_urlencoded::parse(pair.as_bytes()).any(|(_, value)| {
            request.secrets.iter().any(|own| *own == value || (own.len() >= 6 && value.contains(own)))
        })
    };
    let kept =
        next.url.query().map(|query| query.split('&').filter(|pair| !is_secret(pair)).collect::<Vec<_>>().join("&"));
    next.url.set_query(kept.as_deref().filter(|query| !query.is_empty()));
    Some(next)
}

/// Whether an address is, on its face, of this machine or its private network.
fn is_internal(url: &Url) -> bool {
    let is_private =
        |ip: std::net::Ipv4Addr| ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified();
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(ip)) => is_private(ip),
        Some(Host::Ipv6(ip)) => {
            ip.is_loopback()
                || ip.is_unique_local()
                || ip.is_unicast_link_local()
                || ip.to_ipv4().is_some_and(is_private)
        }
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only works out the next request. Nothing is sent.
    fn next(location: &str, is_read: bool) -> Option<(String, usize)> {
        let request =
            Request::get("https://api.example/a?key=sesame".parse().unwrap(), &[("x-key".into(), "sesame".into())]);
        let (secrets, secret_query) = (vec!["sesame".into()], vec![("key".into(), "sesame".into())]);
        let request = Request { is_read, secrets, secret_query, ..request.unwrap() };
        let headers = [(LOCATION, location.parse().unwrap())].into_iter().collect();
        redirected(&request, StatusCode::FOUND, &headers).map(|next| (next.url.into(), next.headers.len()))
    }

    #[test]
    fn credentials_follow_a_redirect_only_within_their_origin() {
        assert_eq!(next("/b", true), Some(("https://api.example/b?key=sesame".into(), 1)));
        assert_eq!(
            next("https://cdn.example/b?key=sesame&s=%2f", true),
            Some(("https://cdn.example/b?s=%2f".into(), 0))
        );
        assert_eq!(next("http://api.example/b", true), Some(("http://api.example/b".into(), 0)));
    }

    #[test]
    fn no_redirect_repeats_a_write_or_leads_inward() {
        assert_eq!(next("/b", false), None);
        for inward in ["http://127.0.0.1/", "http://[::1]/", "http://localhost./", "http://a.localhost/", "file:///a"] {
            assert_eq!(next(inward, true), None, "{inward}");
        }
    }
}
