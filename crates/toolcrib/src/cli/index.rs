//! `toolcrib index`

use std::process::ExitCode;

use clap::Args;
use toolcrib_gateway::{Caller, Meaning, Purpose, Status};

use super::output::{count, holdings, say, warn_keyword_only};
use super::sources::{Sources, await_index, with_gateway};

#[derive(Args)]
pub(super) struct Index {
    #[command(flatten)]
    sources: Sources,
}

impl Index {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_gateway(self.sources.options(Purpose::Index)?, async |gateway| {
            let meaning = await_index(gateway).await;
            let snapshot = gateway.snapshot();
            let warnings =
                snapshot.config.warnings.iter().chain(snapshot.sources.iter().flat_map(|source| &source.warnings));
            warnings.for_each(|warning| tracing::warn!("{warning}"));
            for source in &snapshot.sources {
                match &source.status {
                    Status::Failed(why) => tracing::warn!("`{}` is unavailable: {why}", source.name()),
                    _ => say!("{}: {}", source.name(), count(source.tools().len(), holdings(source)))?,
                }
            }
            if snapshot.sources.iter().any(|source| source.listing().is_some()) {
                gateway.store().check().await?;
            }
            let search = match &meaning {
                Meaning::Ready => format!("by keywords and meaning ({} newly embedded)", gateway.newly_embedded()),
                _ => "by keywords only".into(),
            };
            if let Meaning::Unavailable(why) = &meaning {
                warn_keyword_only(why);
            }
            say!("{} can be searched, {search}.", count(gateway.view(&Caller::operator()).scope().len(), "tool"))?;
            // One source that is down is a warning, as it is when serving.
            Ok(super::exit_code(snapshot.sources.iter().any(|source| source.status == Status::Ready)))
        })
        .await
    }
}
