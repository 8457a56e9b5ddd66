//! Reads a stream of one message a line, in bounded memory.

use bytes::{Buf, Bytes, BytesMut};
use tokio_util::codec::Decoder;

/// A line decoder that survives a line over its limit, which the library's own decoders do not.
pub struct Lines {
    limit: usize,
    /// Bytes already known to hold no line end.
    scanned: usize,
    skipping: Option<Bytes>,
}

/// A line without its end.
#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Bytes),
    /// The first and last bytes of a line that was over the limit. An id is usually among them.
    TooLong {
        head: Bytes,
        tail: Bytes,
    },
}

const EDGE_BYTES: usize = 256;

impl Lines {
    /// `limit` is in bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, scanned: 0, skipping: None }
    }

    fn finish(&mut self, line: Bytes) -> Line {
        self.scanned = 0;
        let head = self.skipping.take().or_else(|| (line.len() > self.limit).then(|| head_of(&line)));
        match head {
            Some(head) => Line::TooLong { head, tail: Bytes::copy_from_slice(tail_of(&line)) },
            None => Line::Whole(line),
        }
    }
}

fn head_of(line: &[u8]) -> Bytes {
    Bytes::copy_from_slice(&line[..line.len().min(EDGE_BYTES)])
}

fn tail_of(line: &[u8]) -> &[u8] {
    &line[line.len().saturating_sub(EDGE_BYTES)..]
}

impl Decoder for Lines {
    type Item = Line;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Line>> {
        if let Some(offset) = memchr::memchr(b'\n', &buffer[self.scanned..]) {
            let line = buffer.split_to(self.scanned + offset).freeze();
            buffer.advance(1);
            return Ok(Some(self.finish(line)));
        }
        if buffer.len() > self.limit || self.skipping.is_some() {
            self.skipping.get_or_insert_with(|| head_of(buffer));
            *buffer = BytesMut::from(tail_of(buffer));
            buffer.reserve(1 << 16);
        }
        self.scanned = buffer.len();
        Ok(None)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Line>> {
        Ok(self.decode(buffer)?.or_else(|| (!buffer.is_empty()).then(|| self.finish(buffer.split().freeze()))))
    }
}

impl Line {
    /// The id of a message that cannot be parsed, where it stands first or last in the message, as SDKs put it.
    pub fn id_at_edge(head: &[u8], tail: &[u8]) -> Option<crate::Json> {
        let (head, tail) = (&head_of(head), tail_of(tail));
        let id_in = |fields: &[u8]| serde_json::from_slice::<crate::Object>(fields).ok()?.remove("id");
        let before = memchr::memchr_iter(b',', head).find_map(|comma| id_in(&[&head[..comma], b"}"].concat()));
        before
            .or_else(|| memchr::memrchr_iter(b',', tail).find_map(|comma| id_in(&[b"{", &tail[comma + 1..]].concat())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_in_pieces(text: &str, piece: usize) -> Vec<Line> {
        let (mut decoder, mut buffer, mut lines) = (Lines::new(400), BytesMut::new(), Vec::new());
        for piece in text.as_bytes().chunks(piece) {
            buffer.extend_from_slice(piece);
            lines.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
        }
        lines.extend(decoder.decode_eof(&mut buffer).unwrap());
        lines
    }

    #[test]
    fn an_overlong_line_gives_its_id_and_the_next_line_is_read() {
        let filler = format!(r#"{{"id":0,"text":"{}"}}"#, "x,".repeat(1_000));
        for long in [
            format!(r#"{{"jsonrpc":"2.0","id":7,"result":{filler}}}"#),
            format!(r#"{{"result":{filler},"jsonrpc":"2.0","id":7}}"#),
        ] {
            for piece in [1, 50, 10_000] {
                let lines = read_in_pieces(&format!("first\n{long}\nlast"), piece);
                let [first, Line::TooLong { head, tail }, last] = &lines[..] else { panic!("{lines:?}") };
                assert_eq!((first, last), (&Line::Whole("first".into()), &Line::Whole("last".into())));
                assert_eq!(Line::id_at_edge(head, tail).unwrap().get(), "7");
            }
        }
    }
}
