//! A reference agent loop on harness sessions. `chat` and `eval --agent` both run on it.

use toolcrib_gateway::{Calls, Confirmation, Gateway, HarnessResult, Model, NewSession, Pending, PendingKind, Session};
use toolcrib_mcp::{Json, to_json};

/// What the loop cannot settle by itself.
pub trait Host {
    /// The text of the result of a tool that toolcrib does not run, or of its failure.
    fn run(&mut self, call: &Pending) -> Result<String, String>;

    fn confirm(&mut self, call: &Pending) -> bool;
}

pub struct Agent<'a> {
    gateway: &'a Gateway,
    model: &'a Model,
    session: Session,
    history: Vec<Json>,
    pub round_trips: usize,
    pub tokens: u64,
}

impl<'a> Agent<'a> {
    pub async fn open(gateway: &'a Gateway, model: &'a Model, new: NewSession) -> anyhow::Result<Self> {
        Ok(Self {
            gateway,
            model,
            session: gateway.open_session(new).await?,
            history: Vec::new(),
            round_trips: 0,
            tokens: 0,
        })
    }

    /// The model's answer to one message, or `None` if it is still calling tools after `max_round_trips`.
    pub async fn ask(
        &mut self,
        message: &str,
        max_round_trips: usize,
        host: &mut impl Host,
    ) -> anyhow::Result<Option<String>> {
        self.history.push(self.model.user_message(message));
        for _ in 0..max_round_trips {
            let reply = self.model.reply(&self.session, &self.history).await?;
            self.round_trips += 1;
            self.tokens += reply.tokens;
            self.history.extend(reply.history);
            if reply.calls.is_empty() {
                return Ok(Some(reply.text));
            }
            self.answer(&reply.calls, host).await?;
        }
        Ok(None)
    }

    async fn answer(&mut self, output: &[Json], host: &mut impl Host) -> anyhow::Result<()> {
        let mut pending: Vec<Pending> = Vec::new();
        loop {
            let mut calls = Calls { calls: output.to_vec(), ..Calls::default() };
            for call in pending {
                match call.kind {
                    PendingKind::Confirm => {
                        calls.confirmations.push(Confirmation { accepted: host.confirm(&call), id: call.id })
                    }
                    PendingKind::Run => {
                        let outcome = host.run(&call);
                        calls.results.push(HarnessResult {
                            id: call.id,
                            is_error: outcome.is_err(),
                            text: outcome.unwrap_or_else(|text| text),
                        });
                    }
                }
            }
            let turn = self.gateway.run_calls(&self.session.id, calls).await?;
            if turn.pending.is_empty() {
                self.history.extend(turn.messages.iter().map(to_json));
                self.session.tools = turn.tools;
                return Ok(());
            }
            pending = turn.pending;
        }
    }

    pub async fn close(self) -> anyhow::Result<()> {
        Ok(self.gateway.close_session(&self.session.id).await?)
    }
}
