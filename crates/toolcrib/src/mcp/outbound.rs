//! Messages on their way to a client.

use tokio::sync::mpsc;
use toolcrib_mcp::{Json, Message, Object, meta};

/// Messages that may wait for a slow client. Past this, notifications are dropped and responses wait their turn.
const BACKLOG: usize = 1_024;
const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// An encoded message.
pub struct Frame {
    pub json: Vec<u8>,
    pub is_response: bool,
    pub error_code: Option<i64>,
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        let outcome = if let Message::Response { outcome, .. } = &message { Some(outcome) } else { None };
        Self {
            json: message.encode(),
            is_response: outcome.is_some(),
            error_code: outcome.and_then(|outcome| Some(outcome.as_ref().err()?.code)),
        }
    }
}

pub type Outbound = mpsc::Sender<Frame>;

pub fn channel() -> (Outbound, mpsc::Receiver<Frame>) {
    mpsc::channel(BACKLOG)
}

/// Where one request's notifications go. It does not keep the request's stream open.
pub(super) struct Sink {
    pub stream: mpsc::WeakSender<Frame>,
    progress_token: Option<Json>,
}

impl Sink {
    /// Takes what belongs to this hop out of `params`, leaving what is to be relayed.
    pub fn take_from(params: &mut Object, stream: &Outbound) -> Self {
        let mut fields = params.take_object("_meta");
        let progress_token = fields.remove(meta::PROGRESS_TOKEN);
        fields.retain(|key| !meta::is_for_one_hop(key));
        if !fields.is_empty() {
            params.set("_meta", &fields);
        }
        Self { stream: stream.downgrade(), progress_token }
    }

    /// A server's notification as this request's client should get it, if at all.
    pub fn adapt(&self, method: &str, mut params: Object, log_level: Option<&str>) -> Option<Frame> {
        let rank = |level: &str| LOG_LEVELS.iter().position(|known| *known == level);
        match method {
            "notifications/progress" => params.set(meta::PROGRESS_TOKEN, self.progress_token.as_ref()?),
            "notifications/message" if rank(&params.text("level")?) < rank(log_level?) => return None,
            _ => {}
        }
        Some(Message::notification(method, params).into())
    }
}

pub(super) fn is_log_level(level: &str) -> bool {
    LOG_LEVELS.contains(&level)
}
