//! A `SKILL.md`: YAML between two lines of `---`, then Markdown.

use std::path::Path;

use serde_json::Value;

pub(super) struct SkillFile {
    yaml: String,
    pub body: String,
}

impl SkillFile {
    pub fn read(file: &Path) -> Result<Self, String> {
        super::check_size(file)?;
        let text = toolcrib_config::read_text(file).map_err(|error| error.message)?;
        let mut lines = text.trim_start().lines();
        let is_fence = |line: &str| line.trim_end() == "---";
        if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
            return Err(
                "it has no front matter; start it with `name` and `description` between two lines of ---".into()
            );
        }
        let yaml = lines.by_ref().take_while(|line| !is_fence(line)).collect::<Vec<_>>().join("\n");
        Ok(Self { yaml, body: lines.collect::<Vec<_>>().join("\n").trim().to_owned() })
    }

    pub fn fields(&self) -> Result<Value, String> {
        parse(&self.yaml)
    }

    /// Also takes the commonest mistake, `description: Use when: …`, as it was meant.
    pub fn lenient_fields(&self) -> Result<Value, String> {
        let quote = |line: &str| match line.split_once(": ") {
            Some((key, value)) if !key.contains(' ') && value.contains(": ") => {
                format!("{key}: {}", Value::from(value.trim()))
            }
            _ => line.to_owned(),
        };
        self.fields()
            .or_else(|error| parse(&self.yaml.lines().map(quote).collect::<Vec<_>>().join("\n")).map_err(|_| error))
    }
}

fn parse(yaml: &str) -> Result<Value, String> {
    // The blank line stands for the opening fence, so that line numbers are the file's.
    match serde_saphyr::from_str_with_options(&format!("\n{yaml}"), serde_saphyr::options! { strict_booleans: true }) {
        Ok(fields @ Value::Object(_)) => Ok(fields),
        Ok(_) => Err("its front matter is not a list of `key: value` lines".into()),
        Err(error) => Err(format!(
            "its front matter is not valid YAML ({}); quote values that hold a colon",
            error.to_string().lines().next().unwrap_or_default()
        )),
    }
}
