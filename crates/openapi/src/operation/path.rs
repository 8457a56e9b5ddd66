//! A key of `paths`, split at its placeholders.

use percent_encoding::percent_decode_str;

pub(crate) struct PathTemplate {
    pub path: Vec<Piece>,
    /// Not allowed by the specification, but written all the same, as in `/responses?beta=true`.
    pub query: Vec<Piece>,
}

pub(crate) enum Piece {
    Literal(String),
    /// `{+name}` and `{name+}` stand for several segments.
    Placeholder {
        name: String,
        spans_segments: bool,
    },
}

impl PathTemplate {
    pub fn parse(written: &str) -> Result<Self, String> {
        // A fragment only tells apart operations with one path and method.
        let written = written.split('#').next().unwrap_or_default().trim();
        let (path, query) = written.split_once('?').unwrap_or((written, ""));
        if climbs(path) || written.contains(char::is_control) {
            return Err("its path has a `.` or `..` segment, or a control character".into());
        }
        Ok(Self { path: pieces(&format!("/{}", path.trim_start_matches('/')))?, query: pieces(query)? })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.path.iter().chain(&self.query).filter_map(|piece| match piece {
            Piece::Placeholder { name, .. } => Some(name.as_str()),
            Piece::Literal(_) => None,
        })
    }
}

fn pieces(mut rest: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('{') {
        let (inside, after) = after.split_once('}').ok_or("its path has a `{` with no `}`")?;
        let name = inside.trim_matches(['+', '*']);
        let placeholder = Piece::Placeholder { name: name.into(), spans_segments: name != inside };
        pieces.extend([Piece::Literal(before.into()), placeholder]);
        rest = after;
    }
    pieces.push(Piece::Literal(rest.into()));
    Ok(pieces)
}

/// Whether a path has a dot segment, also for a server that decodes it first or drops what follows a `;`.
pub(crate) fn climbs(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
