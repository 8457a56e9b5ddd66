//! A line of a query file, labelled or not.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub app: String,
    pub name: String,
}

pub struct QueryLine {
    pub id: Value,
    pub queries: Vec<String>,
    pub apps: Vec<String>,
    pub subset: Option<String>,
    /// For each step that the request needs, the tools that would do. Empty where no tool fits.
    pub steps: Vec<Vec<Label>>,
    pub is_labelled: bool,
    /// The arguments that the call should have, among any others.
    pub arguments: Option<serde_json::Map<String, Value>>,
    /// How a model words the request, for `eval --ask`.
    pub phrased: Option<Box<QueryLine>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a query or an app must be a string, or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Written {
    #[serde(default)]
    id: Value,
    query: Option<OneOrMany>,
    queries: Option<OneOrMany>,
    app: Option<OneOrMany>,
    apps: Option<OneOrMany>,
    subset: Option<String>,
    relevant: Option<Vec<Label>>,
    #[serde(rename = "match")]
    needs: Option<Needs>,
    groups: Option<Vec<Vec<Label>>>,
    #[serde(default)]
    arguments: Value,
    phrased: Option<Value>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Needs {
    Any,
    All,
}

impl QueryLine {
    /// As a person would put it. A query that is searched within one app does not name it, so this does.
    pub fn as_request(&self) -> String {
        let context = if self.apps.is_empty() { String::new() } else { format!("In {}: ", self.apps.join(", ")) };
        context + &self.queries.join("; ")
    }

    pub fn parse(line: &[u8]) -> Result<Self, String> {
        const SHAPE: &str = r#"write one query a line, as {"id", "query"}"#;
        let written: Written = serde_json::from_slice(line)
            .map_err(|error| format!("{}; {SHAPE}", error.to_string().replace("line 1 column", "column")))?;
        let strings = |given: Option<OneOrMany>| {
            let strings = given.map_or(Vec::new(), |given| match given {
                OneOrMany::One(text) => vec![text],
                OneOrMany::Many(texts) => texts,
            });
            strings.into_iter().filter(|text| !text.trim().is_empty()).collect::<Vec<_>>()
        };
        let queries = strings(written.queries.or(written.query));
        if queries.is_empty() {
            return Err(format!("there is no `query`; {SHAPE}"));
        }
        let phrased =
            written.phrased.map(|phrased| Self::parse(phrased.to_string().as_bytes()).map(Box::new)).transpose()?;
        let arguments = written.arguments.as_object().cloned();
        let is_labelled = written.relevant.is_some() || written.groups.is_some();
        let relevant = written.relevant.unwrap_or_default();
        let mut steps = match (written.groups, written.needs) {
            (Some(groups), _) if !groups.is_empty() => groups,
            (_, Some(Needs::All)) => relevant.into_iter().map(|label| vec![label]).collect(),
            _ => vec![relevant],
        };
        steps.retain(|step| !step.is_empty());
        Ok(Self {
            id: written.id,
            queries,
            apps: strings(written.apps.or(written.app)),
            subset: written.subset,
            steps,
            is_labelled,
            arguments,
            phrased,
        })
    }
}
