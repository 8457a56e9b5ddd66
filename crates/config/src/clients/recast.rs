//! One client's entry for a server, recast as toolcrib's own.

use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::reword;
use crate::expand::literal;
use crate::{Entry, Patterns, Span, Transport};

/// How a client reads the variables in its file.
pub(super) enum Dialect<'a> {
    /// Nothing is expanded.
    Codex,
    /// `$NAME` is expanded too, and an unset variable is empty.
    Gemini,
    /// `${…}`, with VS Code's `inputs`.
    Braces { inputs: &'a Value },
}

impl<'a> Dialect<'a> {
    pub fn detect<'v>(
        path: &Path,
        is_toml: bool,
        mut servers: impl Iterator<Item = &'v Value>,
        inputs: &'a Value,
    ) -> Self {
        let has_gemini_key = |server: &Value| {
            ["httpUrl", "includeTools", "excludeTools", "trust"].iter().any(|key| server.get(key).is_some())
        };
        let is_in_gemini_folder = path.parent().is_some_and(|folder| folder.ends_with(".gemini"));
        if is_toml {
            Self::Codex
        } else if is_in_gemini_folder || servers.any(has_gemini_key) {
            Self::Gemini
        } else {
            Self::Braces { inputs }
        }
    }

    pub fn recast(&self, server: &Value) -> Result<Entry, String> {
        if !server.is_object() {
            return Err("its entry is not an object".into());
        }
        // Older Zed nests the program under `command`.
        let (program, command_key) =
            if server["command"].is_object() { (&server["command"], "path") } else { (server, "command") };
        let text = |holder: &Value, keys: &[&str]| {
            Ok::<_, String>(field::<Scalar>(holder, keys)?.map(|text| self.rewrite(&text.0, false)))
        };
        let table = |holder: &Value, keys: &[&str]| {
            let table = field::<IndexMap<String, Option<Scalar>>>(holder, keys)?.into_iter().flatten();
            Ok::<IndexMap<_, _>, String>(
                table.filter_map(|(name, value)| Some((name, self.rewrite(&value?.0, true)))).collect(),
            )
        };
        let seconds = |keys: &[&str], unit: f64| {
            Ok::<_, String>(
                field::<Scalar>(server, keys)?.and_then(|time| Span::from_seconds(time.0.parse::<f64>().ok()? * unit)),
            )
        };

        let mut headers = table(server, &["headers", "http_headers"])?;
        for (name, variable) in field::<IndexMap<String, String>>(server, &["env_http_headers"])?.into_iter().flatten()
        {
            headers.insert(name, format!("${{{variable}:-}}"));
        }
        if let Some(variable) = field::<String>(server, &["bearer_token_env_var"])? {
            headers.insert("Authorization".into(), format!("Bearer ${{{variable}}}"));
        }
        let is_disabled = field(server, &["disabled"])? == Some(true) || field(server, &["enabled"])? == Some(false);
        // Gemini CLI counts `timeout` in milliseconds, other clients in seconds. No one means less than a second.
        let timeout_unit =
            if seconds(&["timeout"], 1.0)?.is_some_and(|time| time.0.as_secs() >= 1_000) { 0.001 } else { 1.0 };

        let entry = Entry {
            description: field(server, &["description"]).unwrap_or_default(),
            enabled: is_disabled.then_some(false),
            command: text(program, &[command_key])?.filter(|command| !command.is_empty()),
            args: field::<Vec<Scalar>>(program, &["args"])?
                .map(|args| args.iter().map(|arg| self.rewrite(&arg.0, false)).collect()),
            env: Some(table(program, &["env"])?).filter(|env| !env.is_empty()),
            env_file: text(server, &["envFile"])?,
            pass_env: field::<Vec<Value>>(server, &["env_vars"])?.map(|names| {
                names.iter().filter_map(|name| Some(name.as_str().or(name["name"].as_str())?.to_owned())).collect()
            }),
            cwd: text(server, &["cwd"])?,
            url: text(server, &["httpUrl", "serverUrl", "url"])?.filter(|url| !url.is_empty()),
            headers: Some(headers).filter(|headers| !headers.is_empty()),
            transport: (server["type"] == "sse").then_some(Transport::Sse),
            include_tools: field::<Patterns>(server, &["includeTools", "enabled_tools", "enabledTools"])?,
            exclude_tools: field::<Patterns>(server, &["excludeTools", "disabled_tools", "disabledTools"])?,
            core: field(server, &["alwaysLoad"])?,
            start_timeout: seconds(&["startup_timeout_sec"], 1.0)?.or(seconds(&["startup_timeout_ms"], 0.001)?),
            call_timeout: seconds(&["tool_timeout_sec"], 1.0)?.or(seconds(&["timeout"], timeout_unit)?),
            ..Entry::default()
        };
        let is_extension = server.get("settings").is_some() || server["source"] == "extension";
        if is_extension && entry.command.is_none() && entry.url.is_none() && !is_disabled {
            return Err("it is an editor extension, which only that editor can start; leave it there".into());
        }
        Ok(entry)
    }

    /// A value in toolcrib's own syntax for variables.
    fn rewrite(&self, value: &str, is_env_or_header: bool) -> String {
        static BRACED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_]\w*)\}").expect("the pattern is valid"));
        static BARE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(if cfg!(windows) { r"\$([A-Za-z_]\w*)|%([A-Za-z_]\w*)%" } else { r"\$([A-Za-z_]\w*)" })
                .expect("the pattern is valid")
        });
        match self {
            Self::Codex => literal(value),
            Self::Gemini if is_env_or_header => {
                BARE.replace_all(&BRACED.replace_all(value, "$${env:$1}"), "$${env:$1$2}").into_owned()
            }
            Self::Gemini => value.to_owned(),
            Self::Braces { inputs } => {
                inputs.as_array().into_iter().flatten().fold(value.to_owned(), |value, input| {
                    match (input["id"].as_str(), input["default"].as_str()) {
                        (Some(id), Some(default)) => {
                            value.replace(&format!("${{input:{id}}}"), &format!("${{input:{id}:-{default}}}"))
                        }
                        _ => value,
                    }
                })
            }
        }
    }
}

/// The first of `keys` that is there. A value of the wrong kind is an error: a misread deny list must not vanish.
fn field<T: DeserializeOwned>(holder: &Value, keys: &[&str]) -> Result<Option<T>, String> {
    let found = keys.iter().find(|key| !holder[key].is_null());
    found
        .map(|key| {
            T::deserialize(&holder[key]).map_err(|error| format!("`{key}` is wrong: {}", reword(&error.to_string())))
        })
        .transpose()
}

/// Text, or a number or boolean that was written without quotes.
#[derive(serde::Deserialize)]
#[serde(try_from = "Value")]
struct Scalar(String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string"),
        }
    }
}
