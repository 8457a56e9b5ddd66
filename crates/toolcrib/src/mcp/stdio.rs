//! MCP on standard input and output, for one user.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::codec::FramedRead;
use toolcrib_gateway::{Caller, Gateway};
use toolcrib_mcp::{Line, Lines, MESSAGE_BYTES, Message, Object, Revision, RpcError, code};
use toolcrib_store::Owner;

use super::{Frame, Modern, Outbound, Session, channel, is_modern};

/// How long requests may still run after the input has ended.
const DRAIN: Duration = Duration::from_secs(6);

struct Connection {
    caller: Caller,
    session: Arc<Session>,
    modern: Arc<Modern>,
}

/// Returns when the client has gone.
pub async fn serve(gateway: Gateway, caller: Caller) {
    let (input, output) = streams();
    let (stream, frames) = channel();
    let mut writer = tokio::spawn(write(output, frames));
    let session = Session::new(gateway.clone(), Owner::operator(), Revision::NEWEST_LEGACY);
    let connection = Connection { caller, session, modern: Arc::new(Modern::new(gateway)) };

    let mut reader = tokio::spawn(async move {
        let mut lines = FramedRead::with_capacity(input, Lines::new(MESSAGE_BYTES), 1 << 16);
        while let Some(Ok(line)) = lines.next().await {
            connection.receive_line(line, &stream).await;
        }
        connection.session.end();
    });
    tokio::select! {
        // The writer ends by itself once the last request has been answered.
        _ = &mut reader => drop(tokio::time::timeout(DRAIN, writer).await),
        _ = &mut writer => {}
    }
}

impl Connection {
    async fn receive_line(&self, line: Line, stream: &Outbound) {
        let text = match line {
            Line::Whole(text) => text,
            Line::TooLong { head, tail } => {
                let error = RpcError::new(
                    code::INVALID_REQUEST,
                    format!("The message is over the limit of {} MiB", MESSAGE_BYTES >> 20),
                );
                let _ = stream
                    .send(Message::Response { id: Line::id_at_edge(&head, &tail), outcome: Err(error) }.into())
                    .await;
                return;
            }
        };
        let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).trim_ascii();
        match Message::split_batch(text) {
            None if text.is_empty() => {}
            None => self.receive(text, stream).await,
            Some(batch) => {
                let (members, frames) = channel();
                tokio::spawn(answer_as_batch(frames, stream.clone()));
                for message in batch {
                    self.receive(message.get().as_bytes(), &members).await;
                }
            }
        }
    }

    async fn receive(&self, text: &[u8], stream: &Outbound) {
        match Message::parse(text) {
            Ok(Message::Request { id, method, params }) if is_modern(&method, &params) => {
                let (modern, session, caller, out) =
                    (self.modern.clone(), self.session.clone(), self.caller.clone(), stream.clone());
                // The session only keeps track of it, so that it can be cancelled.
                self.session.start(id.clone(), stream, async move {
                    tokio::select! {
                        outcome = modern.answer(&caller, session.number, &id, &method, params, &out) => outcome,
                        () = session.ended(), if method == "subscriptions/listen" => Ok(Object::new().with("resultType", "complete")),
                    }
                });
            }
            Ok(message) => {
                if matches!(&message, Message::Request { method, .. } if method == "initialize") {
                    self.session.report_on(&self.caller, stream.clone());
                }
                self.session.receive(&self.caller, message, stream);
            }
            Err(malformed) if malformed.is_response => self.session.receive(
                &self.caller,
                Message::Response { id: malformed.id, outcome: Err(malformed.error) },
                stream,
            ),
            Err(malformed) => {
                drop(stream.send(Message::Response { id: malformed.id, outcome: Err(malformed.error) }.into()).await)
            }
        }
    }
}

async fn answer_as_batch(mut frames: mpsc::Receiver<Frame>, stream: Outbound) {
    let mut responses = Vec::new();
    while let Some(frame) = frames.recv().await {
        if frame.is_response { responses.push(frame.json) } else { drop(stream.send(frame).await) }
    }
    if !responses.is_empty() {
        let json = [&b"["[..], &responses.join(&b","[..]), b"]"].concat();
        let _ = stream.send(Frame { json, is_response: true, error_code: None }).await;
    }
}

async fn write(mut output: Output, mut frames: mpsc::Receiver<Frame>) -> std::io::Result<()> {
    while let Some(Frame { json: mut lines, .. }) = frames.recv().await {
        lines.push(b'\n');
        while lines.len() < 1 << 16
            && let Ok(next) = frames.try_recv()
        {
            lines.extend(next.json);
            lines.push(b'\n');
        }
        output.write_all(&lines).await?;
        output.flush().await?;
    }
    Ok(())
}

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// tokio's own standard streams go through a helper thread, which would double the cost of a call. Clients connect by
/// pipes or (Node) sockets, and those can be polled directly.
#[cfg(unix)]
fn streams() -> (Input, Output) {
    use std::os::fd::{AsFd, BorrowedFd};

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe::{Receiver, Sender};

    let socket = |fd: BorrowedFd<'_>| {
        let socket = std::os::unix::net::UnixStream::from(fd.try_clone_to_owned().ok()?);
        socket.local_addr().and_then(|_| socket.set_nonblocking(true)).and_then(|()| UnixStream::from_std(socket)).ok()
    };
    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let input =
        stdin.as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd).map(|pipe| Box::new(pipe) as Input).ok();
    let output =
        stdout.as_fd().try_clone_to_owned().and_then(Sender::from_owned_fd).map(|pipe| Box::new(pipe) as Output).ok();
    (
        input.or_else(|| Some(Box::new(socket(stdin.as_fd())?))).unwrap_or_else(|| Box::new(tokio::io::stdin())),
        output.or_else(|| Some(Box::new(socket(stdout.as_fd())?))).unwrap_or_else(|| Box::new(tokio::io::stdout())),
    )
}

#[cfg(not(unix))]
fn streams() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}
