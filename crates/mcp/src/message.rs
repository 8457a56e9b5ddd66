//! JSON-RPC envelopes.

use serde::{Deserialize, Serialize};

use crate::{Json, Object, RawJson, to_json};

/// The largest message that is read, from a client or from a server.
pub const MESSAGE_BYTES: usize = 64 << 20;

/// JSON-RPC and MCP error codes.
pub mod code {
    pub(crate) const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Until 2025-11-25. Later it is `INVALID_PARAMS`.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// 2025-11-25 only.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}

/// The `error` of a response.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    #[serde(default)]
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(code::METHOD_NOT_FOUND, format!("Method not found: {method:.80}"))
    }

    #[must_use]
    pub fn with_data(self, data: &impl Serialize) -> Self {
        Self { data: Some(to_json(data)), ..self }
    }
}

/// One JSON-RPC message, whose id and fields keep their text.
#[derive(Clone, Debug)]
pub enum Message {
    Request {
        id: Json,
        method: String,
        params: Object,
    },
    Notification {
        method: String,
        params: Object,
    },
    /// An error has no id where the request could not be read.
    Response {
        id: Option<Json>,
        outcome: Result<Object, RpcError>,
    },
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC message")]
struct Incoming {
    id: Option<Json>,
    method: Option<String>,
    params: Option<Object>,
    result: Option<Object>,
    error: Option<RpcError>,
}

#[derive(Default, Serialize)]
struct Outgoing<'a> {
    jsonrpc: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Option<&'a Json>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<&'a Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a RpcError>,
}

/// Text that is not a message.
#[derive(Debug)]
pub struct Malformed {
    /// Known where the text is a JSON object with an id, so that whoever waits on that id can be told.
    pub id: Option<Json>,
    pub is_response: bool,
    pub error: RpcError,
}

impl Message {
    pub fn notification(method: &str, params: Object) -> Self {
        Self::Notification { method: method.into(), params }
    }

    pub fn response(id: Json, outcome: Result<Object, RpcError>) -> Self {
        Self::Response { id: Some(id), outcome }
    }

    pub fn parse(text: &[u8]) -> Result<Self, Malformed> {
        let problem = match serde_json::from_slice(text) {
            Ok(_) if !text.trim_ascii_start().starts_with(b"{") => "a message is a JSON object",
            Ok(Incoming { id: Some(id), method: Some(_), .. }) if !can_be_id(&id) => {
                "`id` must be a string or a number"
            }
            Ok(Incoming { id: Some(id), method: Some(method), params, .. }) => {
                return Ok(Self::Request { id, method, params: params.unwrap_or_default() });
            }
            Ok(Incoming { method: Some(method), params, .. }) => {
                return Ok(Self::Notification { method, params: params.unwrap_or_default() });
            }
            Ok(Incoming { id, error: Some(error), .. }) => return Ok(Self::Response { id, outcome: Err(error) }),
            Ok(Incoming { id: id @ Some(_), result: Some(result), .. }) => {
                return Ok(Self::Response { id, outcome: Ok(result) });
            }
            Ok(_) => "a message needs a `method`, a `result` or an `error`",
            Err(error) if error.is_data() => "`method` must be a string, and `params`, `result` and `error` objects",
            Err(error) => {
                let error = RpcError::new(code::PARSE_ERROR, format!("Parse error: {error}"));
                return Err(Malformed { id: None, is_response: false, error });
            }
        };
        let mut fields: Object = serde_json::from_slice(text).unwrap_or_default();
        let is_response = fields.iter().any(|(key, _)| key == "result" || key == "error");
        let id = fields.remove("id").filter(|id| can_be_id(id));
        Err(Malformed {
            id,
            is_response,
            error: RpcError::new(code::INVALID_REQUEST, format!("Invalid message: {problem}")),
        })
    }

    /// The members of a batch, which revision 2025-03-26 allows. `None` for anything else.
    pub fn split_batch(text: &[u8]) -> Option<Vec<&RawJson>> {
        text.trim_ascii_start()
            .starts_with(b"[")
            .then(|| serde_json::from_slice(text).ok())?
            .filter(|batch: &Vec<_>| !batch.is_empty())
    }

    /// The message as one line of JSON, without a line end.
    pub fn encode(&self) -> Vec<u8> {
        let blank = Outgoing { jsonrpc: "2.0", ..Outgoing::default() };
        let outgoing = match self {
            Self::Request { id, method, params } => {
                Outgoing { id: Some(Some(id)), method: Some(method), params: Some(params), ..blank }
            }
            Self::Notification { method, params } => {
                Outgoing { method: Some(method), params: Some(params).filter(|params| !params.is_empty()), ..blank }
            }
            Self::Response { id, outcome } => Outgoing {
                id: Some(id.as_ref()),
                result: outcome.as_ref().ok(),
                error: outcome.as_ref().err(),
                ..blank
            },
        };
        let mut line = String::from(Box::<str>::from(to_json(&outgoing))).into_bytes();
        // Relayed text may have been pretty-printed. In valid JSON a raw line break is always white space.
        if memchr::memchr2(b'\n', b'\r', &line).is_some() {
            line.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        }
        line
    }
}

/// Whether it is a string or a number.
fn can_be_id(json: &RawJson) -> bool {
    json.get().starts_with(|first: char| matches!(first, '"' | '-' | '0'..='9'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pretty_printed_result_is_relayed_on_one_line_with_its_numbers_intact() {
        let text = "{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"result\":{\"n\":[\r\n9007199254740993,\n\"x\\ny\"]}}";
        let line = Message::parse(text.as_bytes()).unwrap().encode();
        assert_eq!(String::from_utf8(line).unwrap(), text.replace(['\r', '\n'], ""));
    }

    #[test]
    fn a_malformed_message_keeps_its_id_so_that_no_one_waits_for_ever() {
        let malformed = Message::parse(br#"{"id":7,"result":"done"}"#).unwrap_err();
        assert_eq!((malformed.id.unwrap().get(), malformed.is_response), ("7", true));
        assert_eq!(Message::parse(b"[INFO] listening").unwrap_err().error.code, code::PARSE_ERROR);
    }
}
