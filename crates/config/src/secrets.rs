//! Values that must not appear in anything that toolcrib writes.

/// Shorter values are flags and numbers, and masking them would garble messages.
const MIN_BYTES: usize = 6;
const SECRET_WORDS: [&str; 10] =
    ["TOKEN", "SECRET", "PASS", "KEY", "AUTH", "CREDENTIAL", "COOKIE", "PRIVATE", "_PAT", "DSN"];

#[derive(Clone, Default, PartialEq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn add(&mut self, value: &str) {
        // A server that complains about `Bearer abc` may well print only `abc`.
        for part in
            std::iter::once(value.trim()).chain(value.lines()).chain(value.split_once(' ').map(|(_, rest)| rest))
        {
            if part.len() >= MIN_BYTES && !self.0.iter().any(|known| known == part) {
                self.0.push(part.to_owned());
            }
        }
        // Longest first, so that no secret is half masked by another that it contains.
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    }

    /// Adds a value if its name suggests a secret, and any credentials in it if it is a URL.
    pub(crate) fn add_named(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        if SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.ends_with("PATH") {
            self.add(value);
        }
        if let Ok(url) = url::Url::parse(value) {
            url.password().into_iter().for_each(|password| self.add(password));
            url.query_pairs().for_each(|(_, value)| self.add(&value));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}
