//! An argument's value, with every number kept as it was written.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::limits;

pub(super) type Fields<'a> = IndexMap<String, &'a RawValue>;

pub(super) struct Given<'a> {
    pub json: &'a str,
    pub kind: Kind<'a>,
}

/// A null within a list or an object is left out, since only JSON can say it.
pub(super) enum Kind<'a> {
    Scalar(String),
    List(Vec<Given<'a>>),
    Object(Vec<(String, Given<'a>)>),
}

impl<'a> Given<'a> {
    pub fn read(json: &'a RawValue) -> Result<Self, String> {
        Self::within(json, limits::NESTING, 0, &mut 0)
    }

    /// A query or a form repeats, for each value, the names that lead to it. Those are `path_bytes` long for this one,
    /// and `name_bytes` for all so far.
    fn within(json: &'a RawValue, depth: usize, path_bytes: usize, name_bytes: &mut usize) -> Result<Self, String> {
        let depth = depth.checked_sub(1).ok_or_else(|| format!("it nests deeper than {} levels", limits::NESTING))?;
        *name_bytes += path_bytes;
        if *name_bytes > limits::REPEATED_NAME_BYTES {
            return Err(format!(
                "its names, repeated for each value, are over {} MiB",
                limits::REPEATED_NAME_BYTES >> 20
            ));
        }
        let json = json.get();
        let kind = match json.as_bytes().first() {
            Some(b'"') => Kind::Scalar(parse(json)?),
            Some(b'[') => {
                let items = parse::<Vec<&RawValue>>(json)?.into_iter().filter(|item| !is_null(item));
                Kind::List(
                    items
                        .map(|item| Self::within(item, depth, path_bytes + "[0]".len(), name_bytes))
                        .collect::<Result<_, _>>()?,
                )
            }
            Some(b'{') => {
                let fields = parse::<Fields<'_>>(json)?.into_iter().filter(|(_, value)| !is_null(value));
                let fields = fields.map(|(name, value)| {
                    let value = Self::within(value, depth, path_bytes + name.len(), name_bytes)?;
                    Ok((name, value))
                });
                Kind::Object(fields.collect::<Result<_, String>>()?)
            }
            _ => Kind::Scalar(json.into()),
        };
        Ok(Self { json, kind })
    }

    /// A scalar's own text, and JSON for anything else.
    pub fn text(&self) -> &str {
        match &self.kind {
            Kind::Scalar(text) => text,
            _ => self.json,
        }
    }

    /// A list's items, or else the value alone.
    pub fn each(&self) -> &[Self] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

pub(super) fn is_null(json: &RawValue) -> bool {
    json.get() == "null"
}

pub(super) fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| error.to_string())
}
