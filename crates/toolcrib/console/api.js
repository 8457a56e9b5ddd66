// Requests to /v1/admin. The key lives in this tab's sessionStorage and goes in a header, so no other page can use it.

import { queryString } from "./route.js";

/** @import { Params } from "./route.js" */
/** @import { Reads, Writes } from "./types.js" */

const KEY = "toolcrib.key";

/** Fires `change` on signing in or out. Its `detail` says why, if the user did not choose it. */
export const session = new EventTarget();

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const isSignedIn = () => sessionStorage.getItem(KEY) !== null;

/** @param {string} key It is kept only if the server takes it. */
export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("that is not a key; one starts with tcrib_");
  await send(key, "GET", "sources");
  sessionStorage.setItem(KEY, key);
  session.dispatchEvent(new CustomEvent("change"));
}

export function signOut(why = "") {
  sessionStorage.removeItem(KEY);
  session.dispatchEvent(new CustomEvent("change", { detail: why }));
}

/**
 * @param {string} key
 * @param {string} method
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<unknown>}
 */
async function send(key, method, path, options) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await fetch(`v1/admin/${path}`, { method, headers, cache: "no-store", ...options }).catch(() => {
    throw new Error("toolcrib does not answer; check that it is still running");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  /** @type {unknown} */
  const body = await response.json().catch(() => null);
  const problem = /** @type {{ error?: { message?: string } } | null} */ (body);
  throw new Refusal(response.status, problem?.error?.message ?? `the server answered with status ${response.status}`);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(method, path, options) {
  const key = sessionStorage.getItem(KEY) ?? "";
  try {
    return await send(key, method, path, options);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401 && sessionStorage.getItem(KEY) === key) {
      signOut("your key no longer works; it was revoked, or ended when toolcrib restarted");
    }
    throw error;
  }
}

/**
 * @template {keyof Reads} Path
 * @param {Path} path
 * @param {Params} [params]
 */
export const get = (path, params = {}) =>
  /** @type {Promise<Reads[Path]>} */ (request("GET", path + queryString(params)));

/**
 * @template {keyof Writes} Path
 * @param {Path} path
 * @param {string} json
 */
export const post = (path, json) => /** @type {Promise<Writes[Path]>} */ (request("POST", path, { body: json }));

/**
 * @param {string} path
 * @param {Params} [params]
 */
export const remove = (path, params = {}) => request("DELETE", path + queryString(params));
