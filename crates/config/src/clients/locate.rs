//! Where each client keeps the servers that its user has in every project.

use std::path::PathBuf;

use crate::Environment;

/// An MCP client, and its user-level config file.
pub struct KnownClient {
    pub name: &'static str,
    pub file: PathBuf,
}

/// Whether or not they are installed.
pub fn known_clients(environment: &Environment) -> Vec<KnownClient> {
    let home = &environment.home;
    let settings = dirs::config_dir().unwrap_or_else(|| home.join(".config"));
    let codex = environment.variables.get("CODEX_HOME").map_or_else(|| home.join(".codex"), PathBuf::from);
    let zed = if cfg!(target_os = "macos") { home.join(".config") } else { settings.clone() };
    let clients = [
        ("Claude Code", home.join(".claude.json")),
        ("Claude Desktop", settings.join("Claude/claude_desktop_config.json")),
        ("Cursor", home.join(".cursor/mcp.json")),
        ("VS Code", settings.join("Code/User/mcp.json")),
        ("Codex", codex.join("config.toml")),
        ("Gemini CLI", home.join(".gemini/settings.json")),
        ("Windsurf", home.join(".codeium/windsurf/mcp_config.json")),
        ("Zed", zed.join("zed/settings.json")),
    ];
    clients.into_iter().map(|(name, file)| KnownClient { name, file }).collect()
}
