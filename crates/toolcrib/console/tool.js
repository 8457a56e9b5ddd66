// A tool's marks and its definition.

import { h } from "./dom.js";
import { revealed } from "./format.js";
import { badge, block, code, disclosure, muted } from "./widgets.js";

/** @import { Definition, Schema, Tool } from "./types.js" */

const TONES = /** @type {const} */ ({ "read-only": "good", writes: "plain", destructive: "bad" });

/** @param {Tool} tool */
export const marks = (tool) =>
  h(
    "span",
    { class: "marks" },
    tool.effect !== "unhinted" && badge(tool.effect, TONES[tool.effect]),
    tool.is_core && badge("core"),
    tool.needs_confirmation && badge("asks first", "warn"),
    tool.is_hidden && badge("hidden", "warn"),
  );

/** @param {unknown} value */
const asSchema = (value) => /** @type {Schema} */ (typeof value === "object" && value !== null ? value : {});

/** @param {Definition} definition */
export function parameters({ inputSchema: { properties, required } }) {
  return Object.entries(asSchema(properties)).map(([name, schema]) => ({
    name,
    schema: asSchema(schema),
    isRequired: Array.isArray(required) && required.includes(name),
  }));
}

/**
 * @param {Schema} schema
 * @returns {string}
 */
function typeOf({ type, items, anyOf, oneOf, enum: choices }) {
  const variants = anyOf ?? oneOf;
  if (Array.isArray(choices) && choices.length <= 12)
    return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  if (Array.isArray(variants)) return [...new Set(variants.map((variant) => typeOf(asSchema(variant))))].join(" | ");
  if (type === "array" && items) return `array of ${typeOf(asSchema(items))}`;
  return Array.isArray(type) ? type.join(" | ") : typeof type === "string" ? type : "any";
}

/** @param {Definition} definition */
export function describe(definition) {
  const rows = parameters(definition).map(({ name, schema, isRequired }) =>
    h(
      "div",
      {},
      h("dt", {}, code(revealed(name)), muted(revealed(typeOf(schema))), isRequired && badge("required")),
      typeof schema.description === "string" && h("dd", {}, revealed(schema.description)),
    ),
  );
  return [
    h("p", { class: "prose" }, definition.description ? revealed(definition.description) : muted("No description.")),
    rows.length ? h("dl", { class: "parameters" }, rows) : h("p", {}, muted("It declares no parameters.")),
    disclosure("Definition as JSON", block(revealed(JSON.stringify(definition, null, 2)))),
  ];
}
