//! A request's address. An argument fills its placeholder, and can reach nothing above or beside it.

use foldhash::HashMap;
use url::Url;

use super::given::Given;
use super::style::{self, Escape};
use crate::operation::{Parameter, PathTemplate, Piece, climbs};

/// By the name of their placeholder.
pub(super) type PathValues<'a> = HashMap<&'a str, (&'a Parameter, Given<'a>)>;

/// `query` holds assignments that are already escaped.
pub(super) fn address(
    server: &Url,
    template: &PathTemplate,
    values: &PathValues<'_>,
    query: impl Iterator<Item = String>,
) -> Result<Url, String> {
    let path = fill(&template.path, values)?;
    // Harmless values can still add up to a dot segment, as in `{name}.{extension}`.
    if climbs(&path) {
        return Err("the arguments make a `.` or `..` segment in the path, which is not allowed".into());
    }
    let mut url = server.clone();
    url.set_fragment(None);
    url.set_path(&format!("{}{path}", server.path().trim_end_matches('/')));

    let fixed = [server.query().unwrap_or_default().to_owned(), fill(&template.query, values)?];
    // Most servers take the last of two values, and the fixed one may say which operation this is.
    let query: Vec<_> = query.collect();
    for own in fixed.iter().flat_map(|part| part.split('&')) {
        let name = own.split_inclusive('=').next().filter(|name| name.ends_with('='));
        if let Some(name) = name.filter(|name| query.iter().any(|pair| pair.starts_with(name) && pair != own)) {
            return Err(format!("`{}` is fixed for this operation", name.trim_end_matches('=')));
        }
    }
    let query: Vec<_> = fixed.into_iter().chain(query).filter(|part| !part.is_empty()).collect();
    url.set_query(Some(query.join("&")).filter(|query| !query.is_empty()).as_deref());
    Ok(url)
}

fn fill(pieces: &[Piece], values: &PathValues<'_>) -> Result<String, String> {
    let text = |piece: &Piece| match piece {
        Piece::Literal(text) => Ok(text.clone()),
        Piece::Placeholder { name, spans_segments } => {
            let (parameter, value) = values.get(name.as_str()).ok_or_else(|| format!("`{name}` is required"))?;
            let keeps_slashes = *spans_segments || parameter.encoding.allows_reserved;
            let escape = if keeps_slashes { Escape::KeepingSlashes } else { Escape::All };
            let text = style::joined(name, value, parameter.encoding, escape);
            // With an empty id, `DELETE /pets/{id}` would be sent to the whole collection.
            match text.trim_start_matches('/') {
                "" => Err(format!("`{}` is part of the path, so it cannot be empty", parameter.argument)),
                text if climbs(text) => Err(format!(
                    "`{}` is part of the path, so it cannot have a `.` or `..` segment",
                    parameter.argument
                )),
                text => Ok(text.to_owned()),
            }
        }
    };
    pieces.iter().map(text).collect()
}
