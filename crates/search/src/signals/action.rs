//! Does the tool do the kind of thing that the request asks for? Encoders see little difference between creating an
//! issue and deleting one.

use crate::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Read,
    Create,
    Update,
    Delete,
}

impl Action {
    /// By the first verb in it.
    pub fn of_name(name: &str) -> Option<Self> {
        words::split(name).find_map(Self::of_word)
    }

    /// By the first verb of a request that is one sentence. A longer one has context, or steps, with verbs of their own.
    pub fn of_request(request: &str) -> Option<Self> {
        let has_more_sentences = [". ", "? ", "! ", "\n"].iter().any(|end| request.trim_end().contains(end));
        Self::of_name(request).filter(|_| !has_more_sentences)
    }

    #[rustfmt::skip]
    fn of_word(word: &str) -> Option<Self> {
        let mut buffer = [0; 10];
        let lower = buffer.get_mut(..word.len())?;
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        Some(match &*lower {
            b"get" | b"list" | b"fetch" | b"retrieve" | b"read" | b"show" | b"find" | b"search" | b"look" | b"lookup"
            | b"describe" | b"view" | b"query" | b"what" | b"which" | b"who" => Self::Read,
            b"create" | b"add" | b"insert" | b"new" | b"register" => Self::Create,
            b"update" | b"edit" | b"modify" | b"change" | b"patch" | b"rename" | b"replace" => Self::Update,
            b"delete" | b"remove" | b"destroy" | b"erase" | b"purge" | b"drop" | b"trash" => Self::Delete,
            _ => return None,
        })
    }
}
