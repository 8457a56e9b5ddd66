import { get, post } from "../api.js";
import { h } from "../dom.js";
import { count, revealed, time } from "../format.js";
import { action, announce, badge, code, disclosure, empty, muted, offset, pager, region, section } from "../widgets.js";

/** @import { Change, HeldChanges } from "../types.js" */

export const title = "Changes";
export const lead =
  "What servers have changed in their definitions. A model reads these as instructions, so read them too.";

const TONES = /** @type {const} */ ({ added: "good", changed: "warn", removed: "bad" });

/**
 * A line, with a mark on the words in which it differs from its counterpart.
 * @param {string} line
 * @param {string} other
 */
function marked(line, other) {
  const [own = [], theirs = []] = [line, other].map((text) => text.slice(1).split(/(?=[\s",])/));
  const shorter = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shorter && own[start] === theirs[start]) start++;
  while (start + end < shorter && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  /** @type {(from: number, to?: number) => (string | Node)[]} */
  const part = (from, to) => revealed(own.slice(from, to).join(""));
  return [line.charAt(0), ...part(0, start), h("mark", {}, part(start, own.length - end)), ...part(own.length - end)];
}

/** @param {Change} change */
function diff({ diff }) {
  const lines = diff.trimEnd().split("\n");
  const rows = lines.map((line, place) => {
    if (line.startsWith("@")) return place > 0 && h("span", { class: "muted" }, " ⋯");
    if (line.startsWith(" ")) return h("span", {}, revealed(line));
    const isOld = line.startsWith("-");
    const other = lines[isOld ? place + 1 : place - 1];
    return h(isOld ? "del" : "ins", {}, other?.startsWith(isOld ? "+" : "-") ? marked(line, other) : revealed(line));
  });
  return h("div", { class: "diff" }, rows);
}

/** @param {Change} change */
const subject = ({ subject, kind }) => [code(revealed(subject)), badge(kind, TONES[kind])];

/**
 * @param {HeldChanges} held
 * @param {() => Promise<void>} reload
 */
function review({ server, fingerprint, changes }, reload) {
  const what = count(changes.length, "change");
  const click = action(async () => {
    // After a refusal too, since that means that there is something new to read.
    await post("approvals", JSON.stringify({ server, fingerprint })).finally(reload);
    announce(`Approved ${what} of ${server}.`);
  });
  return h(
    "article",
    { class: "card panel" },
    h("header", {}, h("h3", {}, server), muted(`${what} held back from callers`)),
    changes.map((change) => [h("p", { class: "facts" }, subject(change)), diff(change)]),
    h("p", {}, h("button", { class: "primary", click }, `Approve ${what} of ${server}`)),
  );
}

/** @param {() => Promise<void>} reload */
async function load(reload) {
  const { held, seen } = await get("changes", { offset: offset("offset") });
  const advice = ["A server with ", code("hold_changes = true"), " has its changes held here until you approve them."];
  const history = seen.items.map((change) =>
    disclosure([h("b", {}, change.server), subject(change), time(change.at)], diff(change)),
  );
  return [
    section(
      "Awaiting approval",
      held.length ? held.map((server) => review(server, reload)) : empty("Nothing is held", advice),
    ),
    section(
      "History",
      seen.total
        ? [h("div", { class: "card folds" }, history), pager(seen)]
        : empty("No other changes", "Each change to a server's tools or instructions is kept for 90 days."),
    ),
  ];
}

export const render = () => region(["offset"], load);
