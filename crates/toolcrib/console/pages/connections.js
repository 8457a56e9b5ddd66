import { get, remove } from "../api.js";
import { h } from "../dom.js";
import { time } from "../format.js";
import { address, param } from "../route.js";
import { action, announce, badge, code, confirm, empty, muted, offset, pager, region } from "../widgets.js";
import { section, table, userFilter } from "../widgets.js";

/** @import { Account } from "../types.js" */

export const title = "Connections";
export const lead = "The accounts that users have signed in to, and the apps that your product says they have.";

/**
 * @param {Account} account
 * @param {() => Promise<void>} reload
 */
function removal({ owner, user, app, label }, reload) {
  const name = `the ${app} account “${label}” of ${user}`;
  const click = action(async () => {
    const consequences = h(
      "p",
      {},
      "They will have to connect it again. An account at a platform is deleted there too.",
    );
    if (!(await confirm(`Remove ${name}?`, consequences, "Remove"))) return;
    await remove("accounts", { owner, app, label });
    announce(`Removed ${name}.`);
    await reload();
  });
  return h("button", { click, "aria-label": `Remove ${name}` }, "Remove");
}

/** @param {() => Promise<void>} reload */
async function accounts(reload) {
  const page = await get("accounts", { user: param("user"), offset: offset("offset") });
  if (!page.total) {
    return empty(
      "No accounts",
      "Users add them through ",
      code("connect_app"),
      ", and you with ",
      code("toolcrib connect"),
      ".",
    );
  }
  const list = table("Accounts", page.items, [
    ["User", (account) => account.user],
    ["App", (account) => account.app],
    ["Label", (account) => account.label],
    ["State", ({ state }) => badge(state, state === "active" ? "good" : state === "pending" ? "warn" : "bad")],
    ["Provider", (account) => muted(account.provider)],
    ["Updated", (account) => time(account.updated)],
    ["Action", (account) => removal(account, reload), "action"],
  ]);
  return [list, pager(page)];
}

/** @param {string[] | null} apps */
function connected(apps) {
  if (!apps?.length) return muted(apps ? "None" : "Never given");
  return h("span", { class: "marks" }, ...apps.map((app) => badge(app)));
}

async function users() {
  const page = await get("users", { user: param("user"), offset: offset("users_offset") });
  if (!page.total) {
    return empty("No plans or connections are set", "Set them with ", code("toolcrib user"), " or from your backend.");
  }
  const list = table("Users", page.items, [
    ["User", ({ user }) => h("a", { href: address("view", { user }) }, user)],
    ["Plan", ({ plan }) => plan ?? muted("Default")],
    ["Connected apps", ({ connections }) => connected(connections), "wide"],
  ]);
  return [list, pager(page, "users_offset")];
}

export const render = () => [
  userFilter({ offset: null, users_offset: null }),
  section("Accounts", region(["user", "offset"], accounts)),
  section("Plans and connected apps", region(["user", "users_offset"], users)),
];
