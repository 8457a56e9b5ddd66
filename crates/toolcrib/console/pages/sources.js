import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { address } from "../route.js";
import { badge, code, empty, region, table } from "../widgets.js";

/** @import { Source } from "../types.js" */

export const title = "Sources";
export const lead = "Where the tools come from. Those that need attention come first.";

const TONES = /** @type {const} */ ({ ready: "good", listing: "warn", failed: "bad" });
const LISTING_POLL_MS = 2000;

/** @param {Source} source */
const urgency = ({ state, warnings }) => (state === "failed" ? 2 : Number(state === "listing" || warnings.length > 0));

/** @param {Source} source */
function notes({ failure, warnings }) {
  const all = [...(failure ? [failure] : []), ...warnings];
  const withCode = (/** @type {string} */ note) =>
    note.split(/`([^`]+)`/).map((part, at) => (at % 2 ? code(part) : part));
  return all.map((note) => h("p", { class: "prose" }, withCode(note)));
}

/** @param {Source} source */
const name = ({ name, app }) => (app ? h("a", { href: address("catalog", { app }), "data-focus": name }, name) : name);

export function render() {
  const list = region([], async (reload) => {
    const sources = (await get("sources")).sort((a, b) => urgency(b) - urgency(a));
    if (sources.some(({ state }) => state === "listing")) {
      setTimeout(() => list.isConnected && void reload(), LISTING_POLL_MS);
    }
    if (!sources.length) {
      const example = ["or try the example tools with ", code("toolcrib serve --http --example"), "."];
      return empty("No sources yet", "Take over an MCP client's servers with ", code("toolcrib init"), ", ", example);
    }
    return table("Sources", sources, [
      ["Source", name],
      ["Kind", (source) => source.kind],
      ["Health", (source) => badge(source.state, TONES[source.state])],
      ["Tools", (source) => number(source.tools), "number"],
      ["Problems", notes, "wide"],
    ]);
  });
  return list;
}
