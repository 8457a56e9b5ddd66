import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number, revealed } from "../format.js";
import { address, amend, following, localLink, param } from "../route.js";
import { describe, marks } from "../tool.js";
import { announce, code, empty, filter, muted, offset, pager, region } from "../widgets.js";

export const title = "Catalog";
export const lead = "Every tool by app, including those that policy hides from callers.";

/** @param {() => void} click */
async function apps(click) {
  const page = await get("apps", { filter: param("apps"), offset: offset("apps_offset") });
  const links = page.items.map(({ name, summary, tools }) =>
    localLink({ app: name, offset: null }, { title: summary, click }, h("span", {}, name), muted(number(tools))),
  );
  const all = localLink({ app: null, offset: null }, { click }, h("span", {}, "All apps"));
  return [
    h("nav", { class: "choices", "aria-label": "Apps" }, all, links),
    !page.total && param("apps") && h("p", {}, muted("No app has that in its name.")),
    pager(page, "apps_offset"),
  ];
}

async function tools() {
  const [app, part] = [param("app"), param("filter")];
  const page = await get("tools", { app, filter: part, offset: offset("offset") });
  const summary = count(page.total, "tool") + (app && ` in ${app}`);
  announce(summary);
  if (!page.total && part) {
    const search = h("a", { href: address("playground", { query: part, app }) }, "Search by what a tool does");
    return empty("No tool has that in its id", search, " instead.");
  }
  if (!page.total) {
    return empty("No tools", app ? "This app's tools are listed once someone connects it." : "No source has any yet.");
  }
  const rows = page.items.map((tool) =>
    h(
      "li",
      {},
      h("header", {}, localLink({ tool: tool.id }, { class: "cover" }, code(tool.id)), marks(tool)),
      tool.summary && h("p", {}, revealed(tool.summary)),
    ),
  );
  return [h("h2", { class: "caption" }, summary), h("ul", { class: "rows card" }, rows), pager(page)];
}

/** @param {string} id */
async function definition(id) {
  const tool = await get("tool", { id });
  return [
    h("p", { class: "facts" }, marks(tool), muted(`From ${tool.source} (${tool.source_kind})`)),
    describe(tool.definition),
    h("p", {}, h("a", { class: "button", href: address("playground", { tool: id }) }, "Open in the playground")),
  ];
}

/** Open for as long as the address names a tool. */
function drawer() {
  const element = h("dialog", { class: "drawer", "aria-label": "Definition" });
  element.addEventListener("close", () => element.isConnected && amend({ tool: null }, { replace: true }));
  element.addEventListener("click", (event) => event.target === element && event.offsetX < 0 && element.close());
  let shown = "";
  return following(element, () => {
    const id = param("tool");
    if (id === shown) return;
    shown = id;
    if (!id) return element.close();
    const close = h("button", { click: () => element.close() }, "Close");
    const body = region([], () => definition(id));
    fill(element, h("header", {}, h("h2", {}, code(id)), close), body);
    // On the first render it is not in the document yet.
    queueMicrotask(() => element.showModal());
  });
}

export function render() {
  const toolList = region(["app", "filter", "offset"], tools);
  // Choosing an app leads on to its tools, past the other apps.
  const appList = region(["apps", "apps_offset"], () => apps(() => toolList.focus({ preventScroll: true })));
  return [
    h(
      "div",
      { class: "catalog" },
      h("div", {}, filter("Filter apps", "apps", { apps_offset: null }), appList),
      h("div", {}, filter("Filter tools by id", "filter", { offset: null }), toolList),
    ),
    drawer(),
  ];
}
