//! Finds apps by the loose names that people and models give them.

use foldhash::HashMap;
use toolcrib_catalog::Catalog;
use toolcrib_catalog::text::squash;

use crate::words;

/// Parts of an app's name that say where it was published rather than what it is.
const FILLER: [&str; 14] =
    ["ai", "api", "apis", "app", "co", "com", "dev", "io", "local", "mcp", "net", "org", "server", "www"];
/// The longest name looked for in a request, in words.
const NAME_WORDS: usize = 4;

pub(crate) struct AppNames {
    /// Each spelling, squashed, with the apps that go by it.
    spellings: HashMap<String, Vec<usize>>,
    /// The words of each app's name and title.
    words: Vec<Vec<String>>,
    /// Each word of a name, with the apps that have it.
    by_word: HashMap<String, Vec<usize>>,
}

impl AppNames {
    pub fn new(catalog: &Catalog) -> Self {
        let mut names = Self { spellings: HashMap::default(), words: Vec::new(), by_word: HashMap::default() };
        for (number, app) in catalog.apps().iter().enumerate() {
            let title = app.description.split_once(": ").map(|(title, _)| title).filter(|title| title.len() <= 48);
            let (name, title) = (telling_words(&app.name), telling_words(title.unwrap_or_default()));
            for spelling in [squash(&app.name), name.concat(), title.concat()] {
                add(&mut names.spellings, spelling, number);
            }
            for word in name.iter().filter(|word| word.len() > 2 && !words::is_stop_word(word)) {
                add(&mut names.by_word, word.clone(), number);
            }
            names.words.push([name, title].concat());
        }
        names.spellings.remove("");
        names
    }

    /// The visible apps that `name` most likely means: by its exact name, a spelling of it, its words, or a near miss.
    pub fn resolve(&self, catalog: &Catalog, name: &str, is_visible: impl Fn(usize) -> bool) -> Vec<usize> {
        let wanted = telling_words(name);
        let joined = wanted.concat();
        let spelt = |spelling: &str| self.spellings.get(spelling).cloned().unwrap_or_default();
        let holds_it = |(spelling, _): &(&String, _)| joined.len() >= 4 && spelling.contains(&joined);
        let has_words = |app: &usize| !wanted.is_empty() && wanted.iter().all(|word| self.words[*app].contains(word));
        let is_near_miss = |app: &usize| {
            let names = self.words[*app].iter().cloned().chain([squash(&catalog.apps()[*app].name)]);
            joined.len() >= 5 && names.into_iter().any(|name| strsim::osa_distance(&name, &joined) == 1)
        };
        let attempts: [&dyn Fn() -> Vec<usize>; 5] = [
            &|| catalog.app_number(name).into_iter().collect(),
            &|| [spelt(&squash(name)), spelt(&joined)].concat(),
            &|| (0..self.words.len()).filter(has_words).collect(),
            &|| self.spellings.iter().filter(holds_it).flat_map(|(_, apps)| apps.clone()).collect(),
            &|| (0..self.words.len()).filter(is_near_miss).collect(),
        ];
        let mut found =
            attempts.iter().map(|attempt| attempt().into_iter().filter(|&app| is_visible(app)).collect::<Vec<_>>());
        let mut apps = found.find(|apps| !apps.is_empty()).unwrap_or_default();
        apps.sort_unstable();
        apps.dedup();
        apps
    }

    /// The apps whose name stands in the request.
    pub fn mentioned(&self, request: &str) -> Vec<usize> {
        spelt_in(&self.spellings, request).into_iter().flat_map(|(_, apps)| apps).copied().collect()
    }

    /// The words of apps' names that stand in the request, each with the apps that have it.
    pub fn words_in(&self, request: &str) -> Vec<(&String, &Vec<usize>)> {
        spelt_in(&self.by_word, request)
    }
}

fn add(apps_by_text: &mut HashMap<String, Vec<usize>>, text: String, app: usize) {
    let apps = apps_by_text.entry(text).or_default();
    if apps.last() != Some(&app) {
        apps.push(app);
    }
}

/// The entries whose key is a word of the request, or a few of its words run together.
fn spelt_in<'a, T>(entries: &'a HashMap<String, T>, request: &str) -> Vec<(&'a String, &'a T)> {
    let words: Vec<_> = words::split(request).map(str::to_lowercase).collect();
    let (mut found, mut spelling) = (Vec::new(), String::new());
    for start in 0..words.len() {
        spelling.clear();
        for word in words[start..].iter().take(NAME_WORDS) {
            spelling.push_str(word);
            found.extend(entries.get_key_value(&spelling));
        }
    }
    found
}

fn telling_words(name: &str) -> Vec<String> {
    words::split(name).map(str::to_lowercase).filter(|word| !FILLER.contains(&word.as_str())).collect()
}
