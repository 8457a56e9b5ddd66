//! From a call of a group to the call of one real tool.

use serde_json::Value;
use toolcrib_catalog::ToolIndex;
use toolcrib_catalog::consolidate::is_same_value;
use toolcrib_catalog::schema::plain;
use toolcrib_catalog::text::one_line;
use toolcrib_mcp::{Object, to_json};

use super::arguments::Arguments;
use super::refusal::Refusal;
use crate::{Grouped, View};

const CHOICES_SHOWN: usize = 20;

/// The member that the arguments choose. The selectors are taken out of them, and the rest stays as it was written.
pub(super) fn choose(view: &View, grouped: &Grouped, arguments: &mut Arguments) -> Result<ToolIndex, Refusal> {
    let group = &grouped.group;
    let refuse = |why: String| Refusal::Explained(format!("{} was not run: {why}", grouped.id));
    let mut fields = Object::parse(&arguments.json).unwrap_or_default();
    let text = |value: toolcrib_mcp::Json| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
    let values: Vec<String> =
        group.selectors.iter().map(|selector| fields.remove(selector).map(text).unwrap_or_default()).collect();
    let member = group.select(&values).ok_or_else(|| refuse(no_member(grouped, &values)))?;

    // A field of another action would be ignored by the real tool, and the model would think that it had had effect.
    let tool = view.tool(member.tool);
    let foreign: Vec<_> =
        fields.iter().map(|(name, _)| name.to_owned()).filter(|name| !tool.validator().has_field(name)).collect();
    for name in foreign.iter().filter(|_| group.is_entity()) {
        let is_of_another = group.members.iter().any(|other| view.tool(other.tool).validator().has_field(name));
        let takes_any_field =
            || plain(&tool.input_schema()).get("additionalProperties").is_some_and(|others| others != false);
        // Some models fill in every field, with null for those that they do not mean.
        if is_of_another && fields.raw(name).is_none() {
            fields.remove(name);
        } else if is_of_another && !takes_any_field() {
            return Err(refuse(format!(
                "the action `{}` has no field `{}`; leave it out.",
                member.values[0],
                one_line(name, 80)
            )));
        }
    }
    let json = to_json(&fields);
    *arguments = Arguments { value: serde_json::from_str(json.get()).unwrap_or(Value::Null), json };
    Ok(member.tool)
}

/// Names the first selector that leads nowhere, and the values that it could have after those before it.
fn no_member(grouped: &Grouped, given: &[String]) -> String {
    let group = &grouped.group;
    let mut members: Vec<_> = group.members.iter().collect();
    for (place, (selector, value)) in group.selectors.iter().zip(given).enumerate() {
        let mut choices: Vec<_> = members.iter().map(|member| member.values[place].as_str()).collect();
        members.retain(|member| is_same_value(&member.values[place], value));
        if members.is_empty() {
            let value = one_line(value, 80);
            choices.sort_unstable();
            choices.dedup();
            choices.sort_by_cached_key(|choice| strsim::osa_distance(choice, &value));
            let more = if choices.len() > CHOICES_SHOWN { ", …" } else { "" };
            return format!(
                "`{selector}` must be one of {}{more}.",
                choices[..choices.len().min(CHOICES_SHOWN)].join(", ")
            );
        }
    }
    String::new()
}
