use std::path::Path;

use proptest::prelude::*;
use toolcrib_config::clients::{ClientFile, own_file_with};
use toolcrib_config::{Config, ConfigError, Environment, own_entries};

use crate::{mutate, promptly, seeded};

const TOKEN: &str = "from-the-environment";
const OWN: &str = include_str!("samples/own.toml");
const CLIENT: &str = include_str!("samples/client.json");
const CODEX: &str = include_str!("samples/codex.toml");

fn load(name: &str, text: &str) -> Result<Config, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let variables = [("TOKEN".into(), TOKEN.into())].into();
    let environment = Environment { variables, home: folder.path().into(), working_folder: folder.path().into() };
    promptly(|| Config::load(Path::new(name), &environment))
}

fn client_files() -> impl Strategy<Value = (&'static str, String)> {
    prop_oneof![(Just("mcp.json"), mutate::json_text(CLIENT)), (Just("config.toml"), mutate::toml_text(CODEX)),]
}

#[test]
fn the_samples_are_sound() {
    for (name, sample) in [("toolcrib.toml", OWN), ("mcp.json", CLIENT), ("config.toml", CODEX)] {
        let config = load(name, sample).unwrap();
        assert_eq!((config.servers.len(), config.warnings), (2, vec![]));
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_file_loads_or_is_refused_without_showing_a_secret(
        (name, text) in prop_oneof![client_files(), (Just("toolcrib.toml"), mutate::toml_text(OWN))],
    ) {
        let said = load(name, &text).map_or_else(|error| error.to_string(), |config| config.warnings.join("\n"));
        prop_assert!(!said.contains(TOKEN), "{said}");
    }

    #[test]
    fn imported_servers_read_back_the_same_and_the_edited_file_starts_toolcrib((name, text) in client_files()) {
        let parse = |text: &str| ClientFile::parse(Path::new(name), text, &Environment::default());
        let Ok(file) = parse(&text) else { return Ok(()) };
        let moved: Vec<_> = file.entries.iter().filter_map(|(name, entry)| Some((name.as_str(), entry.as_ref().ok()?))).collect();
        let own = Path::new("toolcrib.toml");
        let read_back = own_entries(own, &own_file_with(own, "", &moved).unwrap()).unwrap();
        prop_assert!(moved.iter().all(|(name, entry)| read_back.get(*name) == Some(entry)));

        let names: Vec<_> = moved.iter().map(|(name, _)| *name).collect();
        let Ok(edited) = file.edited(&text, &names, "toolcrib", &[]) else { return Ok(()) };
        let left = parse(&edited).unwrap().entries;
        prop_assert!(left["toolcrib"].is_ok() && names.iter().all(|name| !left.contains_key(*name)), "{edited}");
    }
}
