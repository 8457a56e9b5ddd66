//! `toolcrib skills`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Subcommand;
use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_sources::skills;

use super::output::{count, say};

#[derive(Subcommand)]
pub(super) enum Skills {
    /// Hold each skill in these folders to the agentskills.io specification
    Check {
        /// A skill's folder, or a folder of skills
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Skills {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Check { folders, json } = self;
        let mut checked = Vec::new();
        for folder in folders {
            let files = if folder.is_file() { vec![folder.clone()] } else { skills::find(&folder) };
            ensure!(!files.is_empty(), "{} holds no skill; a skill is a folder with a SKILL.md", folder.display());
            checked.extend(files.into_iter().map(|file| (skills::check(&file), file.display().to_string())));
        }
        let failed = checked.iter().filter(|(problems, _)| !problems.is_empty()).count();
        if json {
            say!(
                "{:#}",
                checked
                    .iter()
                    .map(|(problems, file)| json!({"file": file, "problems": problems}))
                    .collect::<serde_json::Value>()
            )?;
        } else {
            for (problems, file) in &checked {
                problems.iter().try_for_each(|problem| say!("{file}: {}", one_line(problem, 300)))?;
            }
            say!("{} checked, {failed} with problems.", count(checked.len(), "skill"))?;
        }
        Ok(super::exit_code(failed == 0))
    }
}
