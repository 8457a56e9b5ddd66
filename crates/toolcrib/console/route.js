// The address, `#/page?name=value`. It holds all that a page shows, so that any view can be linked to.

import { h } from "./dom.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {Record<string, string | number | null | undefined>} Params An empty value is left out. */

/** @type {WeakMap<Element, () => void>} */
const followers = new WeakMap();

function parse() {
  const [, page = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { page: page || "overview", params: new URLSearchParams(query) };
}

export const pageName = () => parse().page;

/** @param {string} name */
export const param = (name) => parse().params.get(name) ?? "";

/** @param {Params} params */
export function queryString(params) {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `?${new URLSearchParams(given).toString()}` : "";
}

/**
 * @param {string} page
 * @param {Params} [params]
 */
export const address = (page, params = {}) => `#/${page}${queryString(params)}`;

/** @param {Params} changes */
const amended = (changes) => address(pageName(), { ...Object.fromEntries(parse().params), ...changes });

/**
 * Stays on the page, with some of its parameters changed.
 * @param {Params} changes
 * @param {{ replace?: boolean }} [options] With `replace`, Back skips the address that is left.
 */
export function amend(changes, { replace = false } = {}) {
  if (replace) location.replace(amended(changes));
  else location.assign(amended(changes));
}

/**
 * Runs `update` now, and after each change of the address for as long as the element is in the document.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {() => void} update
 */
export function following(element, update) {
  element.dataset.follows = "";
  followers.set(element, update);
  update();
  return element;
}

export function updateFollowers() {
  for (const element of document.querySelectorAll("[data-follows]")) {
    // One that comes earlier may have replaced the page.
    if (element.isConnected) followers.get(element)?.();
  }
}

/**
 * A link that changes some parameters. It is marked as current while the first of them has its value.
 * @param {Params} changes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function localLink(changes, attributes, ...children) {
  const link = h("a", attributes, ...children);
  const [name = "", value] = Object.entries(changes)[0] ?? [];
  return following(link, () => {
    link.href = amended(changes);
    link.ariaCurrent = param(name) === String(value ?? "") ? "true" : null;
  });
}
