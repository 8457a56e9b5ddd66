// The form that calls a tool as the operator.

import { post, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { duration, revealed, sentence } from "./format.js";
import { parameters } from "./tool.js";
import { badge, block, confirm, field, form, input, muted, notice } from "./widgets.js";

/** @import { WholeTool } from "./types.js" */

/** @type {Record<string, unknown>} */
const BLANKS = { number: 0, integer: 0, boolean: false, array: [], object: {} };
const WITHOUT_ACCOUNTS = ["functions", "skills"];
const RUN_ELSEWHERE = ["catalog", "registered"];

/** @param {WholeTool} tool */
function blankArguments(tool) {
  const required = parameters(tool.definition).filter(({ isRequired }) => isRequired);
  const blanks = required.map(({ name, schema }) => {
    /** @type {unknown} */
    const choice = Array.isArray(schema.enum) ? schema.enum[0] : undefined;
    return [name, schema.default ?? choice ?? (typeof schema.type === "string" ? BLANKS[schema.type] : null) ?? ""];
  });
  return JSON.stringify(Object.fromEntries(blanks), null, 2);
}

/** @param {string} text Compact JSON is indented, unless parsing would alter it, as it does a very large number. */
function indented(text) {
  try {
    /** @type {unknown} */
    const value = JSON.parse(text);
    return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text;
  } catch {
    return text;
  }
}

/** @param {string} text */
function checkArguments(text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`the arguments are not JSON. ${sentence(error)}`, { cause: error });
  }
  if (!text.startsWith("{")) throw new Error("the arguments must be a JSON object");
}

/**
 * The server decides what needs confirming, so a rule that changed since the page was loaded still holds.
 * @param {WholeTool} tool
 * @param {string} text The arguments as they were typed, which keeps numbers beyond 2^53 whole.
 * @param {string | undefined} account
 * @returns The result, or null if the operator declined.
 */
async function call(tool, text, account) {
  checkArguments(text);
  /** @param {boolean} confirmed */
  const send = (confirmed) =>
    post("call", `${JSON.stringify({ tool: tool.id, account, confirmed }).slice(0, -1)},"arguments":${text}}`);
  try {
    return await send(false);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409)) throw error;
  }
  const why = tool.effect === "destructive" ? "This tool is marked as destructive." : "Policy asks before this call.";
  const details = [h("p", {}, `${why} It will run with these arguments:`), block(revealed(text))];
  return (await confirm(`Call ${tool.id}?`, details, "Call it")) ? send(true) : null;
}

/** @param {WholeTool} tool */
export function callForm(tool) {
  if (tool.is_hidden) return notice("warn", "It is hidden by policy or held for approval, so no one can call it.");
  if (RUN_ELSEWHERE.includes(tool.source_kind))
    return notice("plain", "toolcrib finds it, but only a harness runs it.");

  const blank = blankArguments(tool);
  const rows = Math.min(12, Math.max(3, blank.split("\n").length));
  const editor = h("textarea", { name: "text", rows, spellcheck: "false", autocapitalize: "off" }, blank);
  const outcome = h("div", { class: "outcome", role: "status" });

  /** @param {Record<string, string>} values */
  async function submit({ text = "", account = "" }) {
    if (outcome.ariaBusy) return;
    outcome.ariaBusy = "true";
    fill(outcome, muted("Calling…"));
    try {
      const result = await call(tool, text.trim() || "{}", account.trim() || undefined);
      if (!result) return fill(outcome, muted("It was not called."));
      const state = result.is_error ? badge("error", "bad") : badge("ok", "good");
      const facts = muted(duration(result.duration_ms) + (result.is_cut ? " · only the start is shown" : ""));
      fill(
        outcome,
        h("header", {}, h("h3", {}, "Result"), state, facts),
        block(indented(result.text) || muted("It is empty.")),
      );
    } catch (error) {
      fill(outcome, notice("bad", sentence(error)));
    } finally {
      outcome.ariaBusy = null;
    }
  }

  const element = form(
    submit,
    field("Arguments", editor, "whole"),
    h("button", { class: "primary" }, "Call as the operator"),
    !WITHOUT_ACCOUNTS.includes(tool.source_kind) &&
      Object.assign(input("account", "Account, if several"), { ariaLabel: "Account", className: "grows" }),
  );
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return [element, outcome];
}
