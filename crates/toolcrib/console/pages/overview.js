import { get } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { count, day, number, percent } from "../format.js";
import { address } from "../route.js";
import { disclosure, muted, notice, region, stats, table } from "../widgets.js";

/** @import { Day, Overview } from "../types.js" */

export const title = "Overview";
export const lead = "What toolcrib offers now, and how it was used over the last 30 days.";

/**
 * @param {"warn" | "bad"} tone
 * @param {string} text
 * @param {string} page
 * @param {string} label
 */
const callout = (tone, text, page, label) => notice(tone, h("span", {}, text), h("a", { href: address(page) }, label));

/** @param {Overview} overview */
function attention({ sources, failed_sources, held_changes, keyword_only }) {
  const failed = `${count(failed_sources, "source is", "sources are")} unavailable.`;
  const held = `${count(held_changes, "changed definition awaits", "changed definitions await")} approval.`;
  return [
    sources === 0 && callout("warn", "There are no sources yet.", "sources", "Add one"),
    failed_sources > 0 && callout("bad", failed, "sources", "See why"),
    held_changes > 0 && callout("warn", held, "changes", "Review"),
    keyword_only && notice("plain", `Search is by keywords alone for now: ${keyword_only}.`),
  ];
}

/** @param {Overview} overview */
function totals({ tools, apps, sources, callers, days }) {
  const sum = (/** @type {Exclude<keyof Day, "day">} */ measure) => days.reduce((all, use) => all + use[measure], 0);
  const [calls, searches] = [sum("calls"), sum("searches")];
  return stats([
    ["Tools", number(tools), `in ${count(apps, "app")}, from ${count(sources, "source")}`],
    ["Calls", number(calls), calls ? `${percent(sum("failures") / calls)} failed` : "none yet"],
    ["Searches", number(searches), searches ? `${percent(sum("misses") / searches)} missed` : "none yet"],
    ["Callers", number(callers), "who made a call"],
  ]);
}

export const render = () =>
  region([], async () => {
    const overview = await get("overview");
    const figures = table("Use by day", overview.days.toReversed(), [
      ["Day", (use) => day(use.day)],
      ["Calls", (use) => number(use.calls), "number"],
      ["Failures", (use) => number(use.failures), "number"],
      ["Searches", (use) => number(use.searches), "number"],
      ["Misses", (use) => number(use.misses), "number"],
    ]);
    return [
      attention(overview),
      totals(overview),
      h(
        "div",
        { class: "columns" },
        chart(overview.days, ["calls", "Calls"], ["failures", "Failures"]),
        chart(overview.days, ["searches", "Searches"], ["misses", "Misses"]),
      ),
      disclosure("The charts as a table", figures),
      h("p", {}, muted(`Days are in UTC. This is toolcrib ${overview.version}.`)),
    ];
  });
