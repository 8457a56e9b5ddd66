//! Damage to a sample that leaves most of it sound, so that a parser gets far before it meets the fault.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

#[rustfmt::skip]
const ODD_TEXT: &[&str] = &[
    "", " ", "\n", "\r\n", "\t", "\0", "é", "İ", "ß", "ǅ", "天", "🦀", "e\u{301}", "\u{202E}", "\u{FEFF}", "\u{2028}", "٣",
    ".", "..", "/", "//", "\\", "%", "%2e", "~", "~1", "#", "?", "@", ":", ": ", "=", ",", "_", "__", "-", "---", "*", "&a ", "*a",
    "{", "}", "{}", "[", "]", "[]", "\"", "'", "`", "<", "<a ", "&#", "$", "${", "${TOKEN}", "/*", "|", ">", "!!", "0", "-1", "1e999",
    "99999999999999999999999", "type", "properties", "required", "items", "allOf", "anyOf", "oneOf", "$ref", "$id", "enum",
    "object", "array", "string", "null", "action", "pattern", "(", ")", "(?=", "(?i)", "+", "^", r"\p{Alnum}", r"\1", r"\b", "{9,1}", "file:///",
];

pub fn odd_text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        12 => select(ODD_TEXT).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
        1 => select(ODD_TEXT).prop_map(|piece| piece.repeat(70)),
    ];
    prop_oneof![2 => piece.clone(), 1 => prop::collection::vec(piece, 2..4).prop_map(|pieces| pieces.concat())]
}

#[derive(Clone, Debug)]
enum Edit {
    Replace(Value),
    Splice(Index, String),
    Remove,
    Rename(String),
    WrapIn(&'static str),
    /// These three take another node, which may be an ancestor.
    CopyOf(Index),
    MergeWith(Index),
    ReferTo(Index),
}

/// A sample with one to five of its nodes changed.
pub fn json(sample: Value) -> impl Strategy<Value = Value> {
    let odd = json!([null, true, false, 0, -1, 0.5, 1e308, u64::MAX, i64::MIN, [], {}, [[]], [null], [{}], {"": {}}]);
    let edit = prop_oneof![
        select(odd.as_array().unwrap().clone()).prop_map(Edit::Replace),
        odd_text().prop_map(|text| Edit::Replace(text.into())),
        (any::<Index>(), odd_text()).prop_map(|(at, text)| Edit::Splice(at, text)),
        Just(Edit::Remove),
        odd_text().prop_map(Edit::Rename),
        select(&["allOf", "anyOf", "oneOf"][..]).prop_map(Edit::WrapIn),
        any::<Index>().prop_map(Edit::CopyOf),
        any::<Index>().prop_map(Edit::MergeWith),
        any::<Index>().prop_map(Edit::ReferTo),
    ];
    prop::collection::vec((any::<Index>(), edit), 1..6)
        .prop_map(move |edits| edits.into_iter().fold(sample.clone(), apply))
}

fn apply(mut root: Value, (at, edit): (Index, Edit)) -> Value {
    let all = pointers(&root, String::new());
    let at = at.get(&all);
    let copy = |pointer: &String| root.pointer(pointer).unwrap().clone();
    let mut node = copy(at);
    match edit {
        Edit::Replace(value) => node = value,
        Edit::Splice(at, piece) => {
            let mut text = node.as_str().map_or_else(|| node.to_string(), String::from);
            text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), &piece);
            node = text.into();
        }
        Edit::WrapIn(keyword) => node = json!({keyword: [node, node]}),
        Edit::CopyOf(other) => node = copy(other.get(&all)),
        Edit::ReferTo(other) => node = json!({"$ref": format!("#{}", other.get(&all))}),
        Edit::MergeWith(other) => match (&mut node, copy(other.get(&all))) {
            (Value::Object(fields), Value::Object(more)) => fields.extend(more),
            (Value::Array(items), _) => items.extend_from_within(..),
            _ => {}
        },
        Edit::Remove | Edit::Rename(_) => {
            if let Some((parent, key)) = at.rsplit_once('/')
                && let Some(Value::Object(fields)) = root.pointer_mut(parent)
            {
                fields.shift_remove(&key.replace("~1", "/").replace("~0", "~"));
                if let Edit::Rename(name) = edit {
                    fields.insert(name, node);
                }
            }
            return root;
        }
    }
    *root.pointer_mut(at).unwrap() = node;
    root
}

/// The pointer of every node.
fn pointers(node: &Value, own: String) -> Vec<String> {
    let fields = node.as_object().into_iter().flatten();
    let fields = fields.map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child));
    let items = node.as_array().into_iter().flatten().enumerate().map(|(at, child)| (at.to_string(), child));
    let mut all: Vec<_> =
        fields.chain(items).flat_map(|(key, child)| pointers(child, format!("{own}/{key}"))).collect();
    all.push(own);
    all
}

/// A sample with one to three short stretches replaced.
pub fn text(sample: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec((any::<Index>(), prop_oneof![Just(0), 0..12usize], odd_text()), 1..4).prop_map(
        move |splices| {
            let mut text = sample.to_owned();
            for (at, length, piece) in splices {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + length), &piece);
            }
            text
        },
    )
}

/// A JSON sample, damaged in its structure or in its text.
pub fn json_text(sample: &'static str) -> impl Strategy<Value = String> {
    prop_oneof![3 => json(serde_json::from_str(sample).unwrap()).prop_map(|value| value.to_string()), 1 => text(sample)]
}

/// The same for TOML, where a structure that it cannot hold, such as a null, leaves the sample as it was.
pub fn toml_text(sample: &'static str) -> impl Strategy<Value = String> {
    let written = |value| toml::to_string(&value).unwrap_or_else(|_| sample.into());
    prop_oneof![json(toml::from_str(sample).unwrap()).prop_map(written), text(sample)]
}
