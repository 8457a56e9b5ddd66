//! JSON in and out, and the two forms of a refusal: the API's, and JSON-RPC's for `/mcp`.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolcrib_gateway::Error;
use toolcrib_mcp::{Message, RpcError, code};
use toolcrib_store::StoreError;
use utoipa::ToSchema;

use super::streaming;

pub(super) type Answer = Result<Response, Problem>;

pub(super) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    streaming::json(status, String::from(Box::<str>::from(toolcrib_mcp::to_json(body))).into_bytes())
}

pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, state)
            .await
            .map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
        serde_json::from_slice(&bytes)
            .map(Self)
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("{:.500}", error.to_string())))
    }
}

/// A query string. Unlike [`Query`], it refuses a bad one in the API's own form.
pub(super) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(params)| Self(params))
            .map_err(|rejection| Problem::new(rejection.status(), format!("{:.500}", rejection.body_text())))
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip)]
    header: Option<[(&'static str, String); 1]>,
    error: ProblemDetail,
}

#[derive(Serialize, ToSchema)]
struct ProblemDetail {
    /// The status in words, such as `not_found`.
    code: String,
    message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let code = status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        Self { status, header: None, error: ProblemDetail { code, message: message.into() } }
    }

    #[must_use]
    pub fn with_header(self, name: &'static str, value: String) -> Self {
        Self { header: Some([(name, value)]), ..self }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let problem = |status| Self::new(status, error.for_caller());
        match &error {
            Error::Invalid(_) => problem(StatusCode::BAD_REQUEST),
            Error::NoSession => problem(StatusCode::NOT_FOUND),
            Error::Exhausted(limit) => {
                problem(StatusCode::TOO_MANY_REQUESTS).with_header("retry-after", limit.wait.as_secs().to_string())
            }
            Error::Unavailable(_) | Error::Store(_) => problem(StatusCode::SERVICE_UNAVAILABLE),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(mut self) -> Response {
        (self.header.take(), json(self.status, &self)).into_response()
    }
}

/// An MCP request turned away before it reached a method.
pub(super) struct Refused(Problem);

impl Refused {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self(Problem::new(status, why))
    }
}

impl<P: Into<Problem>> From<P> for Refused {
    fn from(problem: P) -> Self {
        Self(problem.into())
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let Problem { status, header, error } = self.0;
        let error = Message::Response { id: None, outcome: Err(RpcError::new(code::INVALID_REQUEST, error.message)) };
        (header, streaming::json(status, error.encode())).into_response()
    }
}
