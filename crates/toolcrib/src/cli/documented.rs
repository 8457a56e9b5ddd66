//! Checks the manual's command lines against the real parser, which tests outside the binary could only run.

#[path = "../../tests/it/docs/markdown.rs"]
mod markdown;

use clap::Parser;
use regex::Regex;

use super::Cli;

#[test]
fn every_command_line_in_the_docs_parses() {
    // In `$(…)`, or at the start of a line or after a pipe or `&&`, with any variables set before it.
    let command = r"(?m)\$\(toolcrib ([^)]*)\)|(?:^|[|&] )(?:[A-Z_]+=\S* )*(?:(?:uvx )?toolcrib|cargo run .*?--) (.*)";
    let command = Regex::new(command).unwrap();
    let mut checked = 0;
    for (path, page) in markdown::pages() {
        for (language, text) in markdown::blocks(&page) {
            let text = text.replace("\\\n", "");
            let script = match language.as_str() {
                "sh" => text,
                "console" => text.lines().filter_map(|line| line.strip_prefix("$ ")).collect::<Vec<_>>().join("\n"),
                _ => continue,
            };
            for (line, [arguments]) in command.captures_iter(&script).map(|found| found.extract()) {
                let words = shlex::split(&format!("toolcrib {arguments}")).unwrap();
                let words = words.iter().take_while(|word| !word.starts_with(['|', '&', '>', '<']));
                if let Some(error) = Cli::try_parse_from(words).err().filter(clap::Error::use_stderr) {
                    panic!("{}: {line}\n{error}", path.display());
                }
                checked += 1;
            }
        }
    }
    assert!(checked > 30, "only {checked} command lines were found");
}
