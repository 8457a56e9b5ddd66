import { get } from "../api.js";
import { callForm } from "../call.js";
import { h } from "../dom.js";
import { count, duration, revealed } from "../format.js";
import { amend, localLink, param } from "../route.js";
import { describe, marks } from "../tool.js";
import { announce, bar, bound, code, empty, field, form, input, muted, notice, region } from "../widgets.js";

/** @import { Hit } from "../types.js" */

export const title = "Playground";
export const lead = "Search as a model would, see what each score is made of, and call what you find.";

/** A part as large as this settles the order by itself. On its scale no other bar could be seen. */
const DECISIVE = 100;
/** Less than this rounds to zero. */
const NEGLIGIBLE = 0.005;

/** @param {number} value */
const signed = (value) => (Math.abs(value) < NEGLIGIBLE ? "0" : (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2));

/**
 * The parts that count for any hit, in the same places and on one scale, so that hits can be compared.
 * @param {Hit[]} hits
 */
function partsOf(hits) {
  const counted = hits.flatMap((hit) => hit.parts).filter(({ value }) => Math.abs(value) >= NEGLIGIBLE);
  const names = new Set(counted.map(({ name }) => name));
  const scale = Math.max(NEGLIGIBLE, ...counted.map(({ value }) => Math.abs(value)).filter((size) => size < DECISIVE));
  return (/** @type {Hit} */ hit) =>
    hit.parts
      .filter(({ name }) => names.has(name))
      .map(({ name, value }) => {
        const size = bar(Math.abs(value) / scale, value < 0 ? "against" : "");
        return h("div", {}, h("dt", {}, name), h("dd", {}, h("span", {}, signed(value)), size));
      });
}

/** @param {() => void} choose */
async function hits(choose) {
  const query = param("query").trim();
  if (!query)
    return empty("What should the tool do?", "Word it as an API would, such as “convert time between zones”.");
  const found = await get("search", { query, app: param("app").trim() });
  const summary = `${count(found.hits.length, "hit")} among ${count(found.tools, "tool")}`;
  const parts = partsOf(found.hits);
  announce(summary);
  const rows = found.hits.map((hit) => {
    const link = localLink({ tool: hit.tool.id }, { class: "cover", click: choose }, code(hit.tool.id));
    const score = h("b", {}, h("span", { class: "for-readers" }, "Score "), signed(hit.score).replace("+", ""));
    return h(
      "li",
      {},
      h("header", {}, link, marks(hit.tool), score),
      hit.tool.summary && h("p", {}, revealed(hit.tool.summary)),
      h("dl", { class: "parts" }, parts(hit)),
    );
  });
  return [
    found.unknown_apps.map((app) => notice("warn", `No app is called “${app}”, so it does not narrow the search.`)),
    found.keyword_only && notice("plain", `This search was by keywords alone: ${found.keyword_only}.`),
    rows.length
      ? [h("ol", { class: "rows hits card" }, rows), h("p", {}, muted(`${summary}, in ${duration(found.duration_ms)}`))]
      : empty("No tool matches", "Try other words, or leave the app out."),
  ];
}

async function chosen() {
  if (!param("tool")) return empty("No tool is chosen", "Choose a hit to read its definition and call it.");
  const tool = await get("tool", { id: param("tool") });
  const header = h("header", {}, h("h2", {}, code(tool.id)), marks(tool));
  return h("section", { class: "card panel" }, header, describe(tool.definition), callForm(tool));
}

export function render() {
  const panel = region(["tool"], chosen);
  const results = region(["query", "app"], () => hits(() => panel.focus()));
  /** @param {Record<string, string>} values */
  function search({ query, app }) {
    if (query === param("query") && app === param("app")) void results.reload();
    else amend({ query, app, tool: null });
  }
  return [
    form(
      search,
      field("Request", bound(input("query", "What should the tool do?", "search")), "grows"),
      field("App", bound(input("app", "Any"))),
      h("button", { class: "primary" }, "Search"),
    ),
    h("div", { class: "columns playground" }, results, panel),
  ];
}
