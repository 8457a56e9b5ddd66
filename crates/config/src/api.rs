//! An API that an OpenAPI document describes: `[openapi.NAME]`, and `--openapi APP=FILE`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::expand::{Expander, literal};
use crate::{Environment, OAuth, Secrets, Span};

/// `[openapi.NAME]`: an API that an OpenAPI document describes.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["document"]))]
pub(crate) struct ApiEntry {
    /// Its path or URL.
    document: Option<String>,
    /// Where every request goes. Default: the document's.
    base_url: Option<String>,
    /// A table of values for the variables in a server's address. Default: the document's defaults.
    variables: IndexMap<String, String>,
    /// A table of headers for every request.
    headers: IndexMap<String, String>,
    /// The [credential](openapi.md#credentials) for whichever scheme an operation takes.
    token: Option<String>,
    /// A table of credentials by scheme name, for APIs that need several.
    credentials: IndexMap<String, String>,
    /// Folders and URL prefixes that its `$ref`s may read.
    allow_references: Vec<String>,
    /// Origins that a [refreshed document](openapi.md#changes-to-a-document) may begin to use.
    allow_origins: Vec<String>,
    /// The time for a request and its whole answer.
    #[schemars(extend("default" = ApiEntry::CALL_TIMEOUT))]
    call_timeout: Option<Span>,
    /// How often `serve` fetches a URL again.
    #[schemars(extend("default" = ApiEntry::REFRESH))]
    refresh: Option<Span>,
    /// Each user has [their own account](accounts.md), by OAuth. Default: none.
    oauth: Option<OAuth>,
    /// Each user has their own account, by a key that they give.
    per_user: bool,
    /// All users have the operator's account.
    shared: bool,
}

impl ApiEntry {
    const CALL_TIMEOUT: Span = Span(Duration::from_secs(60));
    const REFRESH: Span = Span(Duration::from_secs(3600));
}

/// An API, ready to use. It has no `Debug`, since it holds secrets.
#[derive(Clone, PartialEq)]
pub struct ApiSettings {
    pub name: String,
    /// An `http:`, `https:` or `file:` URL, like each of `allow_references`.
    pub document: Url,
    pub base_url: Option<Url>,
    pub variables: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub token: Option<String>,
    /// By the name of their security scheme.
    pub credentials: Vec<(String, String)>,
    /// Folders and addresses under which the document's references may read.
    pub allow_references: Vec<Url>,
    /// Origins that a refreshed document may begin to send requests to.
    pub allow_origins: Vec<String>,
    pub call_timeout: Duration,
    /// How often a document at a URL is fetched again.
    pub refresh: Duration,
    pub oauth: Option<OAuth>,
    /// Whether each user gives a key of their own.
    pub per_user: bool,
    /// Whether every user has the operator's account.
    pub shared: bool,
    pub secrets: Secrets,
}

impl ApiSettings {
    /// With default settings. `document` is a URL, or a path from the working folder.
    pub fn new(name: &str, document: &str, environment: &Environment) -> Result<Self, String> {
        let entry = ApiEntry { document: Some(literal(document)), ..ApiEntry::default() };
        let beside_paths = environment.working_folder.join("toolcrib.toml");
        Self::resolve(name, &entry, &beside_paths, environment).map(|(settings, _)| settings)
    }

    /// Also gives the files that its values were read from.
    pub(crate) fn resolve(
        name: &str,
        entry: &ApiEntry,
        file: &Path,
        environment: &Environment,
    ) -> Result<(Self, Vec<PathBuf>), String> {
        if name.trim().is_empty() {
            return Err("it has no name; give it one".into());
        }
        let expander = &mut Expander::new(environment, file);
        let document = entry.document.as_ref().ok_or("it has no `document`; add the path or URL of one")?;
        let token = entry.token.as_ref().map(|token| expander.expand(token)).transpose()?;
        token.iter().for_each(|token| expander.secrets.add(token.trim()));
        let origin = |written: &String| Ok(expander.address("allow_origins", written)?.origin().ascii_serialization());
        let allow_origins = entry.allow_origins.iter().map(origin).collect::<Result<_, String>>()?;
        let allowed = |written: &String| place("allow_references", written, expander);
        let allow_references = entry.allow_references.iter().map(allowed).collect::<Result<_, _>>()?;
        let settings = Self {
            name: name.to_owned(),
            document: place("document", document, expander)?,
            base_url: entry.base_url.as_ref().map(|url| expander.address("base_url", url)).transpose()?,
            variables: expander.table(&entry.variables)?,
            headers: expander.secret_table(&entry.headers)?,
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            credentials: expander.secret_table(&entry.credentials)?,
            allow_references,
            allow_origins,
            call_timeout: entry.call_timeout.unwrap_or(ApiEntry::CALL_TIMEOUT).0,
            refresh: entry.refresh.unwrap_or(ApiEntry::REFRESH).0,
            oauth: entry.oauth.clone().map(|oauth| oauth.expanded(expander)).transpose()?,
            per_user: entry.per_user,
            shared: entry.shared,
            secrets: std::mem::take(&mut expander.secrets),
        };
        Ok((settings, std::mem::take(&mut expander.files)))
    }

    /// The document's path, unless it is at a URL.
    pub fn file(&self) -> Option<PathBuf> {
        self.document.to_file_path().ok().filter(|_| self.document.scheme() == "file")
    }

    /// Names the stored copy of its document. No other setting moves it, since that copy says which hosts are known.
    pub fn fingerprint(&self) -> String {
        crate::fingerprint(serde_json::json!(["openapi", self.name, self.document.as_str()]))
    }
}

/// An address or a path.
fn place(key: &str, written: &str, expander: &mut Expander<'_>) -> Result<Url, String> {
    let text = expander.expand(written)?;
    if text.contains("://") {
        return expander.address(key, written);
    }
    // Parsing it again resolves `..`, as it is resolved in a reference.
    let url = Url::from_file_path(expander.environment.path(&text, expander.folder())).ok();
    url.and_then(|url| Url::parse(url.as_str()).ok()).ok_or_else(|| format!("its `{key}` is not a usable path"))
}
