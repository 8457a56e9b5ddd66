//! One request on its way: whether it has left, whom it is for, and when it was last heard of.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use toolcrib_mcp::{Client, Object, RpcError};
use toolcrib_store::Owner;

const QUEUED: u8 = 0;
const SENT: u8 = 1;
const WITHDRAWN: u8 = 2;

pub(super) type Answer = Result<Object, RpcError>;

pub(in crate::mcp) struct Ticket {
    pub(super) id: u64,
    /// `None` for toolcrib's own requests.
    pub(super) caller: Option<(Owner, Arc<dyn Client>)>,
    pub(super) answer: Mutex<Option<oneshot::Sender<Answer>>>,
    pub(super) last_heard: Mutex<Instant>,
    /// Questions now before this request's user. No deadline runs meanwhile.
    pub(super) questions: AtomicUsize,
    /// Ends those questions when no one waits for the request any more.
    pub(super) abandoned: CancellationToken,
    stage: AtomicU8,
}

impl Ticket {
    pub(super) fn new(id: u64, caller: Option<(Owner, Arc<dyn Client>)>, answer: oneshot::Sender<Answer>) -> Self {
        let (answer, last_heard) = (Mutex::new(Some(answer)), Mutex::new(Instant::now()));
        Self {
            id,
            caller,
            answer,
            last_heard,
            questions: AtomicUsize::new(0),
            abandoned: CancellationToken::new(),
            stage: AtomicU8::new(QUEUED),
        }
    }

    /// False if the request has been withdrawn, and so must not be sent.
    pub fn begin_sending(&self) -> bool {
        self.stage.compare_exchange(QUEUED, SENT, SeqCst, SeqCst).is_ok()
    }

    pub fn mark_unsent(&self) {
        self.stage.store(WITHDRAWN, SeqCst);
    }

    /// True if the request has not left, in which case it never will. This is what makes a replay safe.
    pub(super) fn withdraw(&self) -> bool {
        self.stage.compare_exchange(QUEUED, WITHDRAWN, SeqCst, SeqCst) != Err(SENT)
    }

    pub fn is_answered(&self) -> bool {
        self.answer.lock().is_none()
    }

    pub(super) fn touch(&self) {
        *self.last_heard.lock() = Instant::now();
    }
}
