//! Tools' names, which do not depend on the order of the document.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Written;
use crate::short_hash;

const NAME_BYTES: usize = 500;

/// Operations that share a name all get a suffix, so that none inherits the policy meant for another.
pub(crate) fn assign(operations: &[Written<'_>]) -> Vec<String> {
    let wanted: Vec<_> = operations.par_iter().map(wanted_name).collect();
    let mut uses: HashMap<&str, usize> = HashMap::default();
    wanted.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let told_apart = |(name, operation): (&String, &Written<'_>)| {
        let mut unique = name.clone();
        let mut is_taken = uses[name.as_str()] > 1;
        while is_taken {
            unique = format!("{unique}_{}", short_hash(&operation.label()));
            is_taken = uses.contains_key(unique.as_str());
        }
        unique
    };
    wanted.iter().zip(operations).map(told_apart).collect()
}

/// The `operationId`, or else a name such as `get_pets_by_id`.
fn wanted_name(operation: &Written<'_>) -> String {
    let mut name = operation.text("operationId").replace(char::is_control, " ").trim().to_owned();
    if name.is_empty() {
        let phrase = format!("{} {}", operation.method.as_str().to_lowercase(), operation.path.replace('{', " by "));
        let words: Vec<_> = phrase.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        name = words.join("_");
    }
    name.truncate(name.floor_char_boundary(NAME_BYTES));
    name
}
