//! Values that must not appear in anything that toolcrib writes.

/// Shorter values are flags and numbers, and masking them would garble messages.
const MIN_BYTES: usize = 6;
const SECRET_WORDS: [&str; 11] =
    ["TOKEN", "SECRET", "PASS", "_PWD", "KEY", "AUTH", "CREDENTIAL", "COOKIE", "PRIVATE", "_PAT", "DSN"];
/// Hosted servers often carry their key as the user or as a segment of the path, at least this long.
const SECRET_PART_BYTES: usize = 20;

/// The secrets of one source.
#[derive(Clone, Default, PartialEq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Adds a value, each of its lines, and what follows its first word.
    pub fn add(&mut self, value: &str) {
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

    /// Adds a value if its name suggests a secret, and any credentials that it holds as a URL or a header would.
    pub(crate) fn add_named(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        if SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.ends_with("PATH") {
            self.add(value);
        }
        let after_scheme = ["Bearer ", "Basic "].iter().flat_map(|scheme| value.split(scheme).skip(1));
        after_scheme.filter_map(|rest| rest.split(['"', '\'', ' ']).next()).for_each(|credential| self.add(credential));
        if let Some(url) = url::Url::parse(value).ok().filter(url::Url::has_host) {
            let long_parts =
                url.path().split('/').chain([url.username()]).filter(|part| part.len() >= SECRET_PART_BYTES);
            // An error may repeat a value as it stands in the address, or decoded.
            let escaped =
                url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='));
            long_parts.chain(url.password()).chain(escaped.map(|(_, value)| value)).for_each(|secret| self.add(secret));
            url.query_pairs().for_each(|(_, value)| self.add(&value));
        }
    }

    /// The text with `[redacted]` in place of each secret.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}
