import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, count, number, percent, time } from "../format.js";
import { address, param } from "../route.js";
import { bar, code, empty, notice, offset, pager, region, section, table, userFilter } from "../widgets.js";

/** @import { Miss } from "../types.js" */

export const title = "Misses";
export const lead = "Searches that did not lead straight to a call. They point to missing tools and weak descriptions.";

/** @param {Miss} miss */
function request({ request, apps, hits }) {
  const found = hits.flatMap((id, place) => [place ? ", " : " ", code(id)]);
  return [
    h("a", { href: address("playground", { query: request, app: apps[0] }) }, request),
    h("p", { class: "muted" }, found.length ? ["Found", ...found] : "Found nothing"),
  ];
}

async function load() {
  const { is_recording, outcomes, misses } = await get("misses", { user: param("user"), offset: offset("offset") });
  const searches = outcomes.reduce((all, outcome) => all + outcome.searches, 0);
  const off = !is_recording && notice("warn", "Learning is off in the config, so no search is being recorded.");
  if (!searches) return [off, empty("No searches are recorded", "One appears here once it is clear what came of it.")];
  const summary = table("Outcomes", outcomes, [
    ["Outcome", (row) => capital(row.outcome)],
    ["Searches", (row) => number(row.searches), "number"],
    ["Percent", (row) => percent(row.searches / searches), "number"],
    ["Share", (row) => bar(row.searches / searches, row.is_miss ? "against" : ""), "wide"],
  ]);
  const list = table("Misses", misses.items, [
    ["Request", request, "wide"],
    ["Outcome", (miss) => [capital(miss.outcome), miss.tool && h("p", {}, code(miss.tool))]],
    ["User", (miss) => miss.user],
    ["When", (miss) => time(miss.at)],
  ]);
  const none = empty("No misses", "Each of these searches led to a call of one of its hits.");
  return [
    off,
    section(`What came of the newest ${count(searches, "search", "searches")}`, summary),
    section("Misses, newest first", misses.total ? [list, pager(misses)] : none),
  ];
}

export const render = () => [userFilter({ offset: null }), region(["user", "offset"], load)];
