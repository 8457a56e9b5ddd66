// The parts that pages are made of.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { number, sentence } from "./format.js";
import { amend, following, localLink, param } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Params } from "./route.js" */
/** @import { Page } from "./types.js" */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

const TYPING_PAUSE_MS = 200;

/** @param {string} text It is read out by a screen reader. */
export function announce(text) {
  const announcer = document.querySelector("#announcer");
  if (announcer) announcer.textContent = text;
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {Tone} tone
 * @param {Child[]} children
 */
export const notice = (tone, ...children) =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, ...children);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...advice));

/** @param {Child} text */
export const code = (text) => h("code", {}, text);

/** @param {Child} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** @param {Child} text It may be long, so it can take the focus and be scrolled by keyboard. */
export const block = (text) => h("pre", { tabindex: 0 }, text);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), ...children);

/**
 * @param {Child} summary
 * @param {Child[]} children
 */
export const disclosure = (summary, ...children) => h("details", {}, h("summary", {}, summary), ...children);

/** @param {[label: string, value: Child, note: Child][]} figures */
export function stats(figures) {
  const stat = figures.map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd", { class: "figure" }, value), h("dd", {}, note)),
  );
  return h("dl", { class: "stats card" }, stat);
}

/**
 * @param {number} fraction
 * @param {string} [kind]
 */
export function bar(fraction, kind = "") {
  const filled = h("span");
  filled.style.width = `${Math.min(1, fraction || 0) * 100}%`;
  return h("span", { class: `bar ${kind}`, "aria-hidden": "true" }, fraction > 0 && filled);
}

/**
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Child, kind?: "number" | "wide" | "action"][]} columns
 */
export function table(name, rows, columns) {
  const headings = columns.map(([heading, , kind]) =>
    h("th", { scope: "col", class: kind }, h("span", { class: kind === "action" && "for-readers" }, heading)),
  );
  /** @param {Row} row */
  const cells = (row) =>
    columns.map(([heading, cell, kind]) => h("td", { class: kind, "data-label": heading }, h("div", {}, cell(row))));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  const whole = h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body));
  return h("div", { class: "card table" }, whole);
}

/** @param {string} name A parameter that holds a number of items to skip. */
export const offset = (name) => Math.max(0, Math.trunc(Number(param(name))) || 0);

/**
 * @param {Page<unknown>} page
 * @param {string} [name] The parameter that holds its offset.
 */
export function pager({ items, total, size }, name = "offset") {
  const first = offset(name);
  if (first === 0 && total <= size) return null;
  /** @type {(label: string, to: number, isPossible: boolean) => Child} */
  const step = (label, to, isPossible) =>
    isPossible && localLink({ [name]: Math.max(0, to) }, { class: "button", "data-focus": label }, label);
  const range = items.length ? `${number(first + 1)}–${number(first + items.length)}` : "None";
  return h(
    "div",
    { class: "pager" },
    muted(`${range} of ${number(total)}`),
    step("Previous", Math.min(first, total) - size, first > 0),
    step("Next", first + size, first + size < total),
  );
}

/**
 * Content from the server, with its loading and error states. It loads again when one of `names` changes in the address.
 * @param {string[]} names
 * @param {(reload: () => Promise<void>) => Promise<Child>} load
 */
export function region(names, load) {
  const skeleton = h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));
  const element = h("div", { class: "region", tabindex: -1 }, skeleton);
  let [latest, loadedFor] = [0, ""];

  async function reload() {
    const attempt = ++latest;
    element.ariaBusy = "true";
    const content = await load(reload).catch((/** @type {unknown} */ error) => {
      const mayPass = !(error instanceof Refusal && error.status < 500);
      const retry = mayPass && h("button", { click: reload, "data-focus": "retry" }, "Try again");
      return notice("bad", h("span", {}, sentence(error)), retry);
    });
    if (attempt !== latest) return;
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    fill(element, content);
    element.ariaBusy = null;
    if (focused?.closest(".pager") && element.getBoundingClientRect().top < 0) {
      // The next part of a long list is read from its top.
      element.focus({ preventScroll: true });
      element.scrollIntoView();
    } else if (focused) {
      const name = focused.getAttribute("data-focus") ?? "";
      const successor = element.querySelector(`[data-focus="${CSS.escape(name)}"]`);
      (successor instanceof HTMLElement ? successor : element).focus();
    }
  }

  following(element, () => {
    const wanted = JSON.stringify(names.map(param));
    if (wanted !== loadedFor) void reload();
    loadedFor = wanted;
  });
  return Object.assign(element, { reload });
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control, kind = "") =>
  h("label", { class: `field ${kind}` }, h("span", {}, label), control);

/**
 * @param {string} name
 * @param {string} placeholder
 */
export const input = (name, placeholder, type = "text") =>
  h("input", { name, placeholder, type, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });

/**
 * Keeps a control at the value of the parameter that it is named after.
 * @template {HTMLInputElement | HTMLSelectElement} Control
 * @param {Control} control
 */
export function bound(control) {
  /** @type {string | undefined} */
  let known;
  return following(control, () => {
    if (known !== param(control.name)) control.value = known = param(control.name);
  });
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 */
export const select = (name, options) =>
  h("select", { name }, ...options.map(([value, label]) => h("option", { value }, label)));

/**
 * @param {(values: Record<string, string>) => unknown} submit
 * @param {Child[]} children
 */
export function form(submit, ...children) {
  const element = h("form", { class: "toolbar" }, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = [...new FormData(element)].map(([name, value]) => [name, typeof value === "string" ? value : ""]);
    submit(Object.fromEntries(/** @type {[string, string][]} */ (values)));
  });
  return element;
}

/**
 * A box that narrows a list as it is typed in.
 * @param {string} label
 * @param {string} name
 * @param {Params} resets
 */
export function filter(label, name, resets) {
  const box = bound(input(name, label, "search"));
  let timer = 0;
  box.ariaLabel = label;
  box.addEventListener("input", () => {
    clearTimeout(timer);
    const apply = () => box.isConnected && amend({ [name]: box.value, ...resets }, { replace: true });
    timer = setTimeout(apply, TYPING_PAUSE_MS);
  });
  return box;
}

/** @param {Params} resets */
export const userFilter = (resets) =>
  form(
    ({ user }) => amend({ user: user?.trim(), ...resets }),
    field("User", bound(input("user", "Everyone", "search"))),
    h("button", {}, "Filter"),
  );

/**
 * Opens a modal dialog, which holds the focus and gives it back on closing.
 * @param {string} title
 * @param {Child} body
 * @param {Child} buttons The first has the focus, and each closes the dialog.
 * @returns {Promise<string>} The value of the button, which is empty after Escape.
 */
export function dialog(title, body, buttons) {
  const footer = h("footer", {}, buttons);
  const element = h("dialog", { "aria-label": title }, h("h2", {}, title), body, footer);
  for (const button of footer.querySelectorAll("button")) {
    button.addEventListener("click", () => element.close(button.value));
  }
  document.body.append(element);
  element.showModal();
  footer.querySelector("button")?.focus();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue);
    });
  });
}

/**
 * @param {string} question
 * @param {Child} consequences
 * @param {string} verb
 */
export async function confirm(question, consequences, verb) {
  const buttons = [h("button", {}, "Cancel"), h("button", { class: "danger", value: "yes" }, verb)];
  return (await dialog(question, consequences, buttons)) === "yes";
}

/**
 * Runs an action once at a time, and reports its failure in a dialog.
 * @template {unknown[]} Arguments
 * @param {(...given: Arguments) => Promise<unknown>} run
 */
export function action(run) {
  let isRunning = false;
  return async (/** @type {Arguments} */ ...given) => {
    if (isRunning) return;
    isRunning = true;
    try {
      await run(...given);
    } catch (error) {
      await dialog("That did not work", h("p", {}, sentence(error)), h("button", {}, "Close"));
    }
    isRunning = false;
  };
}
