// The frame around the pages, and the choice of which to show.

import { isSignedIn, session, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import * as audit from "./pages/audit.js";
import * as catalog from "./pages/catalog.js";
import * as changes from "./pages/changes.js";
import * as connections from "./pages/connections.js";
import * as keys from "./pages/keys.js";
import * as misses from "./pages/misses.js";
import * as overview from "./pages/overview.js";
import * as playground from "./pages/playground.js";
import * as sources from "./pages/sources.js";
import * as view from "./pages/view.js";
import { address, following, pageName, updateFollowers } from "./route.js";
import { brand, showSignIn } from "./sign-in.js";
import { empty } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{ title: string, lead: string, render: () => Child }} Page */

/** @type {Record<string, Record<string, Page>>} */
const GROUPS = {
  Use: { overview, misses, audit },
  Tools: { sources, catalog, playground, changes },
  Users: { view, connections, keys },
};
const PAGES = new Map(Object.values(GROUPS).flatMap((pages) => Object.entries(pages)));

/** @type {Page} */
const NO_PAGE = {
  title: "No such page",
  lead: "",
  render: () => empty("Nothing is at this address", h("a", { href: address("overview") }, "Go to the overview")),
};

/**
 * @param {string} name
 * @param {Page} page
 */
function pageLink(name, { title }) {
  const link = h("a", { href: address(name) }, title);
  return following(link, () => (link.ariaCurrent = pageName() === name ? "page" : null));
}

function showFrame() {
  const main = h("main", { class: "page" });
  const groups = Object.entries(GROUPS).map(([label, pages]) => {
    const links = Object.entries(pages).map(([name, page]) => pageLink(name, page));
    return h("div", { role: "group", "aria-label": label }, h("span", { "aria-hidden": "true" }, label), links);
  });
  fill(
    document.body,
    h("button", { class: "skip", click: () => main.querySelector("h1")?.focus() }, "Skip to the page"),
    h(
      "header",
      { class: "side" },
      brand(),
      h("nav", { "aria-label": "Pages" }, groups),
      h("button", { class: "quiet", click: () => signOut() }, "Sign out"),
    ),
    main,
    h("div", { id: "announcer", class: "for-readers", role: "status" }),
  );

  let shown = "";
  following(main, () => {
    if (shown === pageName()) return;
    const { title, lead, render } = PAGES.get(pageName()) ?? NO_PAGE;
    const heading = h("h1", { tabindex: -1 }, title);
    for (const open of document.querySelectorAll("dialog")) open.close();
    document.title = `${title} · toolcrib`;
    fill(main, h("header", {}, heading, h("p", {}, lead)), render());
    if (shown) heading.focus();
    scrollTo(0, 0);
    shown = pageName();
  });
}

/** Takes the key from a link like `/console#KEY`, and leaves it neither in the address nor in the tab's history. */
function takeKey() {
  const key = /^#(tcrib_.*)/.exec(location.hash)?.[1];
  if (!key) return false;
  history.replaceState(null, "", address("overview"));
  signIn(key).catch(show);
  return true;
}

/** @param {unknown} [why] */
function show(why) {
  if (isSignedIn()) showFrame();
  else showSignIn(why);
}

session.addEventListener("change", (event) => show(event instanceof CustomEvent && event.detail));
addEventListener("hashchange", () => takeKey() || updateFollowers());
if (!takeKey()) show();
