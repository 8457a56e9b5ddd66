//! A child process that speaks one message a line.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::codec::FramedRead;
use toolcrib_config::Program;
use toolcrib_mcp::{Line, Lines, MESSAGE_BYTES, Message};

use crate::Failure;
use crate::mcp::Supervisor;
use crate::mcp::connection::{Inbox, Ticket};
use crate::mcp::process::Process;

/// Messages waiting on a server that has stopped reading.
const BACKLOG: usize = 4_096;
/// How long the last output of a dead process is waited for. A grandchild may keep its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(200);

type Queued = (Vec<u8>, Option<Arc<Ticket>>);

pub(in crate::mcp) struct Pipes {
    queue: mpsc::Sender<Queued>,
}

impl Pipes {
    pub async fn spawn(program: &Program, supervisor: &Supervisor, inbox: &Arc<Inbox>) -> Result<Self, Failure> {
        let seat = supervisor.seat(&inbox.server.name, &inbox.listener).await;
        let slot = supervisor.process_slots.clone().try_acquire_owned().map_err(|_| {
            Failure::Unavailable(
                "too many server processes are running; raise `http.max_processes` or set `idle_timeout`".into(),
            )
        })?;
        let process =
            Process::spawn(program, supervisor, inbox.listener.is_for_operator()).map_err(Failure::Unavailable)?;
        let (queue, queued) = mpsc::channel(BACKLOG);
        let inbox = inbox.clone();
        supervisor.tasks.spawn(async move {
            attend(process, queued, &inbox).await;
            drop((slot, seat));
        });
        Ok(Self { queue })
    }

    pub fn enqueue(&self, message: &Message, ticket: Option<Arc<Ticket>>) -> Result<(), Failure> {
        let mut line = message.encode();
        line.push(b'\n');
        match self.queue.try_send((line, ticket)) {
            Err(mpsc::error::TrySendError::Full(_)) => {
                Err(Failure::Unavailable("it has stopped reading its input".into()))
            }
            // With the process gone the inbox closes, and it knows the reason.
            _ => Ok(()),
        }
    }
}

/// Runs for the whole life of the process.
async fn attend(mut process: Process, queued: mpsc::Receiver<Queued>, inbox: &Inbox) {
    let child = &mut process.child;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return;
    };
    let mut writer = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(write_messages(stdin, queued)));
    let mut status = None;
    {
        let mut stdout = std::pin::pin!(futures::future::maybe_done(read_messages(stdout, inbox)));
        let mut stderr = std::pin::pin!(futures::future::maybe_done(read_log(stderr, inbox)));
        tokio::select! {
            biased;
            () = &mut stdout => {}
            () = async { stderr.as_mut().await; std::future::pending().await } => {}
            _ = &mut writer => {}
            _ = child.wait() => {}
            () = inbox.closed() => {}
        }
        inbox.retire();
        drop(writer);
        let exit = async { status = child.wait().await.ok() };
        let _ = timeout(LAST_WORDS, futures::future::join3(stdout, stderr, exit)).await;
    }
    let ending = status.map_or("it closed its connection".into(), |status| format!("it ended ({status})"));
    inbox.close(format!("{ending}{}", inbox.last_words()));
    process.stop().await;
}

async fn write_messages(mut stdin: ChildStdin, mut queued: mpsc::Receiver<Queued>) {
    while let Some((line, ticket)) = queued.recv().await {
        if ticket.as_ref().is_some_and(|ticket| !ticket.begin_sending()) {
            continue;
        }
        if stdin.write_all(&line).await.is_err() {
            // Without its line end, no server has acted on it.
            ticket.inspect(|ticket| ticket.mark_unsent());
            return;
        }
    }
}

async fn read_messages(stdout: ChildStdout, inbox: &Inbox) {
    let mut lines = FramedRead::with_capacity(stdout, Lines::new(MESSAGE_BYTES), 1 << 16);
    while let Some(Ok(line)) = lines.next().await {
        match line {
            Line::Whole(text) => inbox.receive(&text, None),
            Line::TooLong { head, tail } => inbox.refuse_too_long(Line::id_at_edge(&head, &tail).as_deref()),
        }
    }
}

async fn read_log(stderr: ChildStderr, inbox: &Inbox) {
    let mut lines = FramedRead::new(stderr, Lines::new(1 << 16));
    while let Some(Ok(line)) = lines.next().await {
        if let Line::Whole(line) = line {
            inbox.log(&line);
        }
    }
}
