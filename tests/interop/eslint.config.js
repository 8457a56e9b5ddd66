import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const consoleFiles = "**/console/**/*.js";

export default defineConfig(
  js.configs.recommended,
  {
    files: ["**/*.ts", consoleFiles],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  {
    files: [consoleFiles],
    rules: {
      // tsc knows the browser's globals.
      "no-undef": "off",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map((property) => ({
          property,
          message: "Make elements with h(), so that text from an upstream stays text.",
        })),
      ],
    },
  },
);
