//! Turns an app's many small tools into a few, each for one entity.
//!
//! Right grouping comes before a good ratio: a tool whose entity is unclear stays as it is.

mod entities;
mod families;
mod merged;
mod reading;

use self::merged::MAX_SCHEMA_BYTES;
pub use self::merged::Merged;
use crate::{Catalog, ToolIndex};

const MANAGE: &str = "manage";
const BROWSE: &str = "browse";
/// What the name of an entity tool starts with.
pub const ENTITY_VERBS: [&str; 2] = [MANAGE, BROWSE];

/// Several tools offered as one. Arguments named by `selectors` choose among them.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Without its app, like a tool's own name.
    pub name: String,
    /// Says what the group is about, before its actions are listed.
    pub summary: String,
    /// `action` for an entity; `region`, `account` and the like for a family; none for a tool that is only renamed.
    pub selectors: Vec<String>,
    pub members: Vec<Member>,
}

/// One tool of a [`Group`].
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub tool: ToolIndex,
    /// One for each of the group's selectors.
    pub values: Vec<String>,
}

/// The groups among one app's `tools`. A tool is in one at most, and each has two or more.
pub fn consolidate(catalog: &Catalog, tools: &[ToolIndex]) -> Vec<Group> {
    let (mut groups, rest) = families::find(catalog, tools);
    groups.extend(entities::find(catalog, &rest));
    groups
}

/// The names of the groups that [`consolidate`] would make, and some more. It is several times faster, since it merges
/// no entity's schemas.
pub fn possible_names(catalog: &Catalog, tools: &[ToolIndex]) -> Vec<String> {
    let (families, rest) = families::find(catalog, tools);
    families.into_iter().map(|family| family.name).chain(entities::possible_names(catalog, &rest)).collect()
}

impl Group {
    /// An entity tool with these actions.
    pub fn of_actions(catalog: &Catalog, name: String, summary: String, actions: Vec<(String, ToolIndex)>) -> Self {
        let members: Vec<_> = actions.into_iter().map(|(action, tool)| Member { tool, values: vec![action] }).collect();
        Self { name, summary, selectors: vec![free_selector(catalog, &members, "action")], members }
    }

    /// The member that these values of the selectors choose.
    pub fn select(&self, values: &[String]) -> Option<&Member> {
        let is_same = |(a, b): (&String, &String)| is_same_value(a, b);
        let exact = self.members.iter().find(|member| member.values == values);
        exact.or_else(|| {
            self.members
                .iter()
                .find(|member| member.values.len() == values.len() && member.values.iter().zip(values).all(is_same))
        })
    }
}

/// Of a selector. A family's names spell `us_east_1`, and people `us-east-1`.
pub fn is_same_value(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.replace('-', "_").eq_ignore_ascii_case(&b.replace('-', "_"))
}

/// `wanted`, or the nearest name that no member has for a field of its own.
fn free_selector(catalog: &Catalog, members: &[Member], wanted: &str) -> String {
    let is_taken = |name: &str| {
        let has_it = |tool: crate::Tool<'_>| {
            memchr::memmem::find(tool.json(), format!("\"{name}\"").as_bytes()).is_some()
                && crate::schema::plain(&tool.input_schema())["properties"].get(name).is_some()
        };
        members.iter().any(|member| has_it(catalog.tool(member.tool)))
    };
    (0..).map(|times| "tool_".repeat(times) + wanted).find(|name| !is_taken(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests;
