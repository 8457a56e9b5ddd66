// What is shown without a key.

import { signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { code, field, form, input, notice } from "./widgets.js";

export const brand = () => h("span", { class: "brand" }, h("img", { src: "console/icon.svg", alt: "" }), "toolcrib");

/** @param {unknown} why Why the last key was refused, if it was. */
export function showSignIn(why) {
  const [key, problem] = [input("key", "tcrib_…", "password"), h("div")];
  const report = (/** @type {unknown} */ error) => fill(problem, Boolean(error) && notice("bad", sentence(error)));
  const submit = () => signIn(key.value.trim()).catch(report);
  key.required = true;
  report(why);
  document.title = "Sign in · toolcrib";
  fill(
    document.body,
    h(
      "main",
      { class: "sign-in card" },
      brand(),
      h("h1", {}, "Sign in to the console"),
      problem,
      form(submit, field("Admin key", key, "whole"), h("button", { class: "primary grows" }, "Sign in")),
      h(
        "p",
        { class: "muted" },
        [
          "On your own machine, open the link that ",
          code("toolcrib serve --http"),
          " logs. Otherwise make a key with ",
        ],
        [code("toolcrib keys create --admin NAME"), ". It is kept in this tab only."],
      ),
    ),
  );
  key.focus();
}
