//! The shapes in which model providers take tools, make calls and take results.

mod calls;
mod results;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcrib_catalog::schema::{Renames, plain};
use toolcrib_catalog::text::clip;
use toolcrib_mcp::Object;

pub(crate) use self::calls::ModelCall;
pub(crate) use self::results::Answer;

/// A definition larger than this would cost over 25,000 tokens on every turn.
const DEFINITION_BYTES: usize = 100_000;
const DESCRIPTION_BYTES: usize = 8_000;
const INLINE_TOOLS_BETA: &str = "inline-tools-2026-09-15";

/// A model API, which decides the shapes of tools, calls and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    /// Anthropic Messages.
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
    /// Gemini generateContent.
    Gemini,
}

/// How tools that are loaded in mid-conversation reach the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Widening {
    /// Anthropic's default: appended to `tools` as deferred, and named by a `tool_reference` in the result.
    Reference,
    /// Anthropic's beta: defined by a system message in the history.
    Inline,
    /// The default for OpenAI Responses: defined by an input item in the history.
    AdditionalTools,
    /// The default elsewhere: appended to `tools`, which costs the prompt cache.
    Extend,
    /// Described in the result, and run through `call_tool`. It keeps the cache with every provider.
    Dispatch,
}

impl Provider {
    /// Those that it supports, the default first.
    pub(crate) fn widenings(self) -> &'static [Widening] {
        use Widening::{AdditionalTools, Dispatch, Extend, Inline, Reference};
        match self {
            Self::Anthropic => &[Reference, Inline, Extend, Dispatch],
            Self::OpenaiResponses => &[AdditionalTools, Extend, Dispatch],
            Self::OpenaiChat | Self::Gemini => &[Extend, Dispatch],
        }
    }

    /// The most tools that one request may have.
    pub(crate) fn max_tools(self) -> usize {
        match self {
            Self::Anthropic => 10_000,
            Self::OpenaiChat | Self::OpenaiResponses => 128,
            Self::Gemini => 512,
        }
    }

    /// An MCP definition in this provider's shape, with the renames that undo what was done to its property names.
    /// For Gemini it is one function declaration. The error says why the tool cannot be offered.
    pub fn define(self, tool: &Object) -> Result<(Value, Renames), String> {
        let description = tool.text("description").or_else(|| tool.text("title")).unwrap_or_default();
        self.define_parts(
            &tool.text("name").unwrap_or_default(),
            &description,
            &tool.get("inputSchema").unwrap_or_default(),
        )
    }

    pub(crate) fn define_parts(
        self,
        name: &str,
        description: &str,
        schema: &Value,
    ) -> Result<(Value, Renames), String> {
        if !toolcrib_catalog::is_legal_id(name) {
            return Err("its name is not one that providers accept".into());
        }
        let description = clip(if description.trim().is_empty() { name } else { description }, DESCRIPTION_BYTES);
        let mut schema = plain(schema);
        let renames = match self {
            Self::Anthropic => Renames::apply(&mut schema, ".-"),
            Self::Gemini => Renames::apply(&mut schema, ""),
            Self::OpenaiChat | Self::OpenaiResponses => Renames::default(),
        };
        let definition = match self {
            Self::Anthropic => json!({"name": name, "description": description, "input_schema": schema}),
            Self::OpenaiChat => {
                json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
            }
            // Left out, `strict` means "try to be", and makes every optional field required.
            Self::OpenaiResponses => {
                json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
            }
            Self::Gemini => json!({"name": name, "description": description, "parametersJsonSchema": schema}),
        };
        let fits = definition.to_string().len() <= DEFINITION_BYTES;
        fits.then_some((definition, renames))
            .ok_or_else(|| format!("its definition is over the limit of {DEFINITION_BYTES} bytes"))
    }

    /// The `tools` of a request.
    pub(crate) fn tools_field(self, definitions: Vec<Value>) -> Vec<Value> {
        if self == Self::Gemini && !definitions.is_empty() {
            vec![json!({"functionDeclarations": definitions})]
        } else {
            definitions
        }
    }
}

impl Widening {
    /// A tool that was loaded late, as it stands in `tools`, if it does.
    pub(crate) fn in_tools(self, definition: &Value) -> Option<Value> {
        let mut definition = definition.clone();
        if self == Self::Reference {
            definition["defer_loading"] = true.into();
        }
        matches!(self, Self::Reference | Self::Extend).then_some(definition)
    }

    /// The message that defines tools that were just loaded, where that is how they are given.
    pub(crate) fn message(self, definitions: Vec<Value>) -> Option<Value> {
        let addition = |definition| json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}});
        match self {
            _ if definitions.is_empty() => None,
            Self::Inline => {
                Some(json!({"role": "system", "content": definitions.into_iter().map(addition).collect::<Vec<_>>()}))
            }
            Self::AdditionalTools => {
                Some(json!({"type": "additional_tools", "role": "developer", "tools": definitions}))
            }
            Self::Reference | Self::Extend | Self::Dispatch => None,
        }
    }

    /// HTTP headers that the model request needs.
    pub(crate) fn headers(self) -> impl Iterator<Item = (String, String)> {
        (self == Self::Inline).then(|| ("anthropic-beta".into(), INLINE_TOOLS_BETA.into())).into_iter()
    }
}
