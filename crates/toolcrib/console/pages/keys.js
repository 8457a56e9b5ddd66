import { get, post, remove } from "../api.js";
import { h } from "../dom.js";
import { time } from "../format.js";
import { param } from "../route.js";
import {
  action,
  announce,
  badge,
  code,
  confirm,
  dialog,
  empty,
  field,
  filter,
  form,
  input,
  muted,
} from "../widgets.js";
import { offset, pager, region, section, select, table } from "../widgets.js";

/** @import { Key } from "../types.js" */

export const title = "Keys";
export const lead = "A user's key is for MCP, a service key for your backend, and an admin key for this console.";

const PAGE_SIZE = 50;

/**
 * @param {Key} key
 * @param {() => Promise<void>} reload
 */
function revocation({ id, user }, reload) {
  const name = `the key ${id} of ${user}`;
  const click = action(async () => {
    if (!(await confirm(`Revoke ${name}?`, h("p", {}, "It stops working within a second, for good."), "Revoke")))
      return;
    await remove(`keys/${encodeURIComponent(id)}`);
    announce(`Revoked ${name}.`);
    await reload();
  });
  return h("button", { click, "aria-label": `Revoke ${name}` }, "Revoke");
}

/** @param {() => Promise<void>} reload */
async function load(reload) {
  const [part, first] = [param("filter").trim().toLowerCase(), offset("offset")];
  const keys = (await get("keys")).filter(({ id, user, label }) =>
    `${id} ${user} ${label}`.toLowerCase().includes(part),
  );
  if (!keys.length)
    return part ? empty("No key matches", "Try fewer letters.") : empty("No keys yet", "Make one above.");
  const page = { items: keys.toReversed().slice(first, first + PAGE_SIZE), total: keys.length, size: PAGE_SIZE };
  const list = table("Keys", page.items, [
    ["Id", (key) => code(key.id)],
    ["Owner", (key) => key.user],
    ["Label", (key) => key.label || muted("None")],
    ["Made", (key) => time(key.created)],
    ["State", (key) => (key.revoked ? badge("revoked") : badge("active", "good"))],
    ["Action", (key) => !key.revoked && revocation(key, reload), "action"],
  ]);
  return [list, pager(page)];
}

/** @param {string} key */
function showSecret(key) {
  const box = h("input", { class: "secret", readonly: true, value: key, "aria-label": "The new key" });
  const advice = h("p", {}, "Only its hash is stored, so it cannot be shown again.");
  const closed = dialog("Copy the new key now", [advice, box], h("button", { class: "primary" }, "Done"));
  box.focus();
  box.select();
  return closed;
}

export function render() {
  const list = region(["filter", "offset"], load);
  const create = action(async (/** @type {Record<string, string>} */ { user = "", role, label }) => {
    const { key } = await post("keys", JSON.stringify({ user: user.trim(), role, label }));
    maker.reset();
    await Promise.all([showSecret(key), list.reload()]);
  });
  const roles = select("role", [
    ["user", "User"],
    ["service", "Service"],
    ["admin", "Admin"],
  ]);
  const maker = form(
    create,
    field("Name", Object.assign(input("user", "ada"), { required: true })),
    field("Role", roles),
    field("Label", input("label", "Optional")),
    h("button", { class: "primary" }, "Make a key"),
  );
  return [maker, section("All keys", filter("Filter keys", "filter", { offset: null }), list)];
}
