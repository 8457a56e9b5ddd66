import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number, percent, revealed, sentence } from "../format.js";
import { amend, param } from "../route.js";
import { describe } from "../tool.js";
import { bar, block, bound, code, disclosure, field, form, input, muted, region } from "../widgets.js";
import { section, select, stats, table } from "../widgets.js";

/** @import { Params } from "../route.js" */
/** @import { View } from "../types.js" */

export const title = "User view";
export const lead = "What a user's model is shown on its first turn, and what that costs in tokens.";

/** Counting more tools than this takes seconds, so it waits to be asked for. */
const COUNTED_UNASKED = 2000;

/** @type {Record<string, [string, string] | undefined>} */
const LAYERS = {
  core: ["Core tools", "pinned by the operator"],
  meta: ["Meta-tools", "to find, load and call the rest"],
  menu: ["Menu", "app names and instructions"],
  listed: ["Listed tools", "others that fit the budget"],
};

/** @type {[string, string][]} */
const FRONTS = [
  ["", "MCP"],
  ["anthropic", "Anthropic session"],
  ["openai_responses", "OpenAI Responses session"],
  ["openai_chat", "OpenAI Chat session"],
  ["gemini", "Gemini session"],
];

/**
 * @param {View} view
 * @param {Params} who
 */
function figures({ tools, apps, first_turn: { total } }, who) {
  const [tokens, note] = [h("span", { role: "status", tabindex: -1 }), h("span", {}, "tokens")];
  async function countAll() {
    if (tokens.contains(document.activeElement)) tokens.focus();
    fill(tokens, muted("Counting…"));
    fill(note, "tokens");
    try {
      const all = await get("view/everything", who);
      fill(tokens, number(all.tokens));
      if (all.tokens > total.tokens) fill(note, `tokens, so ${percent(1 - total.tokens / all.tokens)} is saved`);
    } catch (error) {
      fill(tokens, h("button", { click: countAll }, "Try again"));
      fill(note, sentence(error));
    }
  }
  if (tools <= COUNTED_UNASKED) void countAll();
  else fill(tokens, h("button", { click: countAll }, "Count them"));
  return stats([
    ["In reach", number(tools), `tools, in ${count(apps, "app")}`],
    ["Listed", number(total.tools), "tools on the first turn"],
    ["First turn", number(total.tokens), "tokens"],
    ["If all were listed", tokens, note],
  ]);
}

/** @param {View} view */
function layers({ first_turn: { layers, total } }) {
  return table("Layers", layers, [
    ["Layer", ({ name }) => [LAYERS[name]?.[0] ?? name, " ", muted(LAYERS[name]?.[1])]],
    ["Tools", (layer) => number(layer.tools), "number"],
    ["Tokens", (layer) => number(layer.tokens), "number"],
    ["Share", (layer) => bar(layer.tokens / total.tokens), "wide"],
  ]);
}

/** @param {View} view */
function firstList({ definitions, first_turn: { total } }) {
  const rows = definitions.map((tool) => disclosure(code(tool.name), describe(tool)));
  const rest = total.tools - definitions.length;
  return [h("div", { class: "card folds" }, rows), rest > 0 && h("p", {}, muted(`And ${number(rest)} more.`))];
}

export function render() {
  const plan = bound(input("plan", "Their own"));
  const plans = h("datalist", { id: "plans" });
  plan.setAttribute("list", plans.id);
  const shown = region(["user", "plan", "provider"], async () => {
    const who = { user: param("user").trim(), plan: param("plan").trim(), provider: param("provider") };
    const view = await get("view", who);
    fill(plans, ...view.plans.map((value) => h("option", { value })));
    return [
      figures(view, who),
      layers(view),
      section("The list", firstList(view)),
      view.instructions && section("Instructions", block(revealed(view.instructions))),
      h("p", {}, muted("Tokens are o200k_base, of compact JSON. A user's usual tools may be listed besides these.")),
    ];
  });
  const who = form(
    amend,
    field("User", bound(input("user", "The operator"))),
    field("Plan", plan),
    field("Through", bound(select("provider", FRONTS))),
    h("button", { class: "primary" }, "Show"),
    plans,
  );
  return [who, shown];
}
