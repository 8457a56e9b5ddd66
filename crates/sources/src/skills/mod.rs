//! Skills in the agentskills.io format: a folder with a `SKILL.md` and any other files.
//!
//! Loading is lenient, since a fifth of published skills depart from the specification. [`check`] is strict.

mod check;
mod front_matter;

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

pub use self::check::check;
use self::front_matter::SkillFile;

const MAX_DEPTH: usize = 6;
/// Folders searched for skills, or entries listed for one, so that naming a home folder by mistake does not take minutes.
const MAX_ENTRIES: usize = 100_000;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// What a skill's front matter says. The rest is read from disk when it is asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The apps, and the ids of the tools, that are loaded with it.
    pub apps: Vec<String>,
    pub tools: Vec<String>,
    /// Its `SKILL.md`.
    pub file: PathBuf,
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "node_modules"
}

/// The `SKILL.md` of each skill in or under `root`. What lies inside a skill is its own, and is not searched.
pub fn find(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && entry.file_name() != ".git" && entry.file_name() != "node_modules"
    };
    let mut folders = WalkDir::new(root)
        .max_depth(MAX_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_searched);
    for _ in 0..MAX_ENTRIES {
        let Some(folder) = folders.next() else { break };
        let files = folder.iter().flat_map(|folder| ["SKILL.md", "skill.md"].map(|name| folder.path().join(name)));
        if let Some(file) = files.into_iter().find(|file| file.is_file()) {
            found.push(file);
            folders.skip_current_dir();
        }
    }
    found
}

/// The skills under these folders, and why any was left out. Of two with one name, the first is kept.
pub fn load(roots: &[PathBuf]) -> (Vec<Skill>, Vec<String>) {
    let (mut skills, mut warnings) = (Vec::new(), Vec::new());
    let mut file_by_name = HashMap::<String, PathBuf>::new();
    for root in roots {
        let files = find(root);
        if files.is_empty() {
            warnings.push(format!("{} holds no skill; a skill is a folder with a SKILL.md", root.display()));
        }
        for file in files {
            let skill = Skill::read(&file).and_then(|skill| match file_by_name.entry(skill.name.clone()) {
                Entry::Occupied(other) => Err(format!("{} has the same name; rename one", other.get().display())),
                Entry::Vacant(place) => {
                    place.insert(file.clone());
                    Ok(skill)
                }
            });
            match skill {
                Ok(skill) => skills.push(skill),
                Err(why) => warnings.push(format!("the skill {} is skipped: {why}", file.display())),
            }
        }
    }
    (skills, warnings)
}

fn folder_name(file: &Path) -> String {
    let folder = std::path::absolute(file).ok().and_then(|file| Some(file.parent()?.file_name()?.to_owned()));
    folder.unwrap_or_default().to_string_lossy().into_owned()
}

impl Skill {
    fn read(file: &Path) -> Result<Self, String> {
        let fields = SkillFile::read(file)?.lenient_fields()?;
        let text = |key: &str| fields[key].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let list = |key: &str| match &fields["metadata"][key] {
            Value::String(names) => {
                names.split([',', ' ', '\n']).filter(|name| !name.is_empty()).map(str::to_owned).collect()
            }
            names => {
                names.as_array().into_iter().flatten().filter_map(|name| name.as_str().map(str::to_owned)).collect()
            }
        };
        Ok(Self {
            name: toolcrib_catalog::text::one_line(&text("name").unwrap_or_else(|| folder_name(file)), 200),
            description: text("description").ok_or("it has no `description`; add one that says when to use it")?,
            apps: list("toolcrib-apps"),
            tools: list("toolcrib-tools"),
            file: file.into(),
        })
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The text after the front matter, as it is on disk now.
    pub fn instructions(&self) -> Result<String, String> {
        Ok(SkillFile::read(&self.file)?.body)
    }

    /// The paths of its other files, from its folder.
    pub fn bundled_files(&self) -> impl Iterator<Item = String> {
        let entries = WalkDir::new(self.folder()).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
        let entries = entries
            .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()))
            .take(MAX_ENTRIES)
            .flatten();
        let paths = entries
            .filter(|entry| entry.path() != self.file)
            .filter_map(|entry| Some(entry.path().strip_prefix(self.folder()).ok()?.to_str()?.replace('\\', "/")));
        paths.filter(|path| self.locate(path).is_some())
    }

    /// A bundled file. Nothing outside the folder can be had, by `..` or by a link, and nothing hidden such as `.env`.
    pub fn read_bundled(&self, path: &str) -> Result<Vec<u8>, String> {
        let file = self.locate(path).ok_or("the skill has no such file")?;
        check_size(&file)?;
        std::fs::read(file).map_err(|error| format!("it cannot be read ({error})"))
    }

    fn locate(&self, path: &str) -> Option<PathBuf> {
        let folder = self.folder().canonicalize().ok()?;
        // Checked before the file system is asked, so that no answer depends on what lies outside.
        let stays_inside =
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let file = folder.join(Some(path).filter(|_| stays_inside)?).canonicalize().ok()?;
        let is_shown = !file.strip_prefix(&folder).ok()?.iter().any(is_hidden);
        Some(file).filter(|file| is_shown && file.is_file())
    }
}

fn check_size(file: &Path) -> Result<(), String> {
    let is_too_large = file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES);
    if is_too_large { Err(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)) } else { Ok(()) }
}
