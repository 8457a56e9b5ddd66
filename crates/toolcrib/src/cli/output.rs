//! Everything that the command line prints goes through here.

use std::fmt;
use std::io;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_gateway::{Gateway, Meaning, Source};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// A line on standard output. Unlike `println!`, it gives an error instead of a panic when the reader has gone.
macro_rules! say {
    ($($argument:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($argument)*)))
    };
}
pub(super) use say;

pub(super) fn report(error: &anyhow::Error) -> ExitCode {
    // `toolcrib search … | head` is no failure.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    tracing::error!("{error:#}");
    ExitCode::FAILURE
}

pub(super) fn start_logging(is_verbose: bool, as_json: bool) {
    // Libraries log URLs and headers, which may hold secrets.
    let own = Targets::new().with_target("toolcrib", if is_verbose { Level::DEBUG } else { Level::INFO });
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let layer = if as_json { layer.json().flatten_event(true).boxed() } else { layer.event_format(Plain).boxed() };
    tracing_subscriber::registry().with(layer).with(own).init();
}

struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Plain {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        write!(
            writer,
            "{}",
            match *event.metadata().level() {
                Level::ERROR => "error: ",
                Level::WARN => "warning: ",
                _ => "",
            }
        )?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

/// Shows the encoder's download and the embedding of tools on a terminal, until it is dropped.
pub(super) fn show_progress(gateway: &Gateway) -> AbortOnDropHandle<()> {
    let mut meaning = gateway.meaning();
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut shown: Option<(&str, ProgressBar)> = None;
        while meaning.changed().await.is_ok() {
            let (template, done, total) = match *meaning.borrow() {
                Meaning::Downloading { done, total } => {
                    ("Downloading the encoder {wide_bar} {bytes}/{total_bytes}", done, total)
                }
                Meaning::Embedding { done, total } => {
                    ("Embedding tools {wide_bar} {human_pos}/{human_len}, {eta} left", done, total)
                }
                _ => ("", 0, 0),
            };
            shown = shown.filter(|(shown, _)| *shown == template).or_else(|| {
                let style = ProgressStyle::with_template(template).ok().filter(|_| total > 0)?;
                Some((template, ProgressBar::no_length().with_style(style)))
            });
            if let Some((_, bar)) = &shown {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
        }
    }))
}

/// "Checking tools ███░░ 12/64, 3s left" on a terminal, until it is dropped.
pub(super) fn progress_bar(doing: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    let bar = ProgressBar::new(total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.set_message(doing);
    bar.with_finish(ProgressFinish::AndClear)
}

pub(super) fn warn_keyword_only(why: &str) {
    tracing::warn!("search is keyword-only: {why}");
}

/// "1 tool", "2 tools".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// What a source's entries in the catalog are.
pub(super) fn holdings(source: &Source) -> &'static str {
    if source.has_placeholders() { "app" } else { "tool" }
}
