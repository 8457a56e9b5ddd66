import { get } from "../api.js";
import { h } from "../dom.js";
import { duration, revealed, time } from "../format.js";
import { localLink, param } from "../route.js";
import { badge, code, empty, muted, region, table, userFilter } from "../widgets.js";

/** @import { Tone } from "../widgets.js" */

export const title = "Audit trail";
export const lead = "Who called what, newest first. Arguments and results are never recorded.";

const PAGE_SIZE = 100;

/** @type {Record<string, Tone | undefined>} */
const TONES = { ok: "good", error: "bad", failed: "bad", refused: "warn" };

async function load() {
  const before = param("before_ms");
  const calls = await get("audit", { user: param("user"), before_ms: before, limit: PAGE_SIZE });
  const list = table("Calls", calls, [
    ["When", (call) => time(call.at_ms)],
    ["User", (call) => call.user],
    ["Tool", (call) => [code(revealed(call.tool)), call.account && muted(` as ${call.account}`)], "wide"],
    ["Outcome", (call) => badge(call.outcome.replace("_", " "), TONES[call.outcome])],
    ["Took", (call) => duration(call.duration_ms), "number"],
  ]);
  /** @type {(label: string, before_ms?: number) => Node} */
  const step = (label, before_ms) => localLink({ before_ms }, { class: "button", "data-focus": label }, label);
  const oldest = calls[PAGE_SIZE - 1];
  return [
    calls.length ? list : empty("No calls", "A call over HTTP appears here within seconds, if the trail is turned on."),
    h("div", { class: "pager" }, before && step("Newest"), oldest && step("Older", oldest.at_ms)),
  ];
}

export const render = () => [userFilter({ before_ms: null }), region(["user", "before_ms"], load)];
