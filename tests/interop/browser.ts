/** The Chromium on PATH, with its traffic to its maker turned off. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

export function launch(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath)
    throw new Error("the console's test needs `chromium` on PATH; on Debian, apt-get install chromium");
  const off = ["gpu", "quic", "background-networking", "component-update", "sync", "domain-reliability"];
  return chromium.launch({ executablePath, args: ["--no-first-run", ...off.map((name) => `--disable-${name}`)] });
}
