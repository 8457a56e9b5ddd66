//! Where there are no process groups, only the server's own process is ended.

use tokio::process::Command;

pub(super) struct Family;

impl Family {
    pub fn new(_command: &mut Command) -> std::io::Result<Self> {
        Ok(Self)
    }

    pub fn terminate(&self) {}

    pub async fn kill(self) {}
}
