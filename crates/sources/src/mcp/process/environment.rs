//! The environment that a server's process is given.

use tokio::process::Command;
use toolcrib_config::Program;

use crate::mcp::Supervisor;

/// toolcrib's own variables, some of which are secrets. No server inherits them.
const OWN_PREFIX: &str = "TOOLCRIB_";
/// The configs of the toolcrib processes above this one, a line each.
const ANCESTORS: &str = "TOOLCRIB_ANCESTORS";

/// All that a server inherits when toolcrib serves many users, besides `LC_*`.
#[rustfmt::skip]
const ALLOWED: [&str; 31] = [
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE",
    "SYSTEMROOT", "USERNAME", "USERPROFILE",
];

/// The configs served by the toolcrib processes that started this one, however many scripts lie between.
pub fn ancestor_configs() -> Vec<String> {
    std::env::var(ANCESTORS).unwrap_or_default().lines().map(str::to_owned).collect()
}

pub(super) fn apply(command: &mut Command, program: &Program, supervisor: &Supervisor, is_for_operator: bool) {
    let inherited = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        if supervisor.serves_many || !is_for_operator {
            ALLOWED.contains(&name.as_str()) || name.starts_with("LC_")
        } else {
            !name.starts_with(OWN_PREFIX)
        }
    });
    let ancestors = [ancestor_configs(), vec![supervisor.config_name.clone()]].concat().join("\n");
    command.env_clear().envs(inherited).envs(program.env.iter().cloned()).env(ANCESTORS, ancestors);
}
