// Drives an MCP server with the official TypeScript client. client.py is its twin, with the same command line:
//
//   client.ts --era legacy|modern [--decline] [--root DIR] (--url URL | -- COMMAND ARGS...)
//
// Reads a JSON array of steps on stdin, and prints {"protocolVersion", "results", "elicitations"}:
//
//   {"list": true}                        the result of tools/list
//   {"call": NAME, "arguments": {...}}    the result of that call
//   {"find": {...}, "arguments": {...}}   find_tools, then call_tool on the first hit: {"id", "result"}
//
// Forms are accepted with empty content, or declined; "elicitations" holds their messages.
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";

const MODERN = "2026-07-28";
const FIRST_HIT = /^1\. ([A-Za-z0-9_-]+)\(/m;
const USAGE = "usage: client.ts --era legacy|modern [--decline] [--root DIR] (--url URL | -- COMMAND ARGS...)";

const Arguments = z.record(z.string(), z.unknown());
const Step = z.union([
  z.object({ list: z.literal(true) }),
  z.object({ call: z.string(), arguments: Arguments.default({}) }),
  z.object({ find: Arguments, arguments: Arguments.default({}) }),
]);

async function run(client: Client, step: z.infer<typeof Step>): Promise<unknown> {
  if ("list" in step) return client.listTools();
  if ("call" in step) return client.callTool({ name: step.call, arguments: step.arguments });
  const found = await client.callTool({ name: "find_tools", arguments: step.find });
  const text = found.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  const id = FIRST_HIT.exec(text)?.[1];
  if (id === undefined) throw new Error(`find_tools gave no hit:\n${text}`);
  return {
    id,
    result: await client.callTool({ name: "call_tool", arguments: { name: id, arguments: step.arguments } }),
  };
}

function transportFor(url: string | undefined, [command, ...args]: string[]): Transport {
  if (url !== undefined && command === undefined) return new StreamableHTTPClientTransport(new URL(url));
  if (url !== undefined || command === undefined) throw new Error(USAGE);
  // Left to itself the SDK passes on only a few variables, and tests configure the child through the environment.
  return new StdioClientTransport({ command, args, env: process.env as Record<string, string> });
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { era: { type: "string" }, url: { type: "string" }, root: { type: "string" }, decline: { type: "boolean" } },
});
const { era, url, root, decline } = values;
if (era !== "legacy" && era !== "modern") throw new Error(USAGE);
const transport = transportFor(url, positionals);
const steps = z.array(Step).parse(await json(process.stdin));

const client = new Client(
  { name: "toolcrib-interop-typescript", version: "1.0.0" },
  {
    capabilities: { elicitation: { form: {} }, ...(root !== undefined && { roots: {} }) },
    // A pin, so that a server without the modern revision fails the test rather than falling back.
    versionNegotiation: { mode: era === "modern" ? { pin: MODERN } : "legacy" },
  },
);
const elicitations: string[] = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  elicitations.push(params.message);
  return decline ? { action: "decline" } : { action: "accept", content: {} };
});
if (root !== undefined) {
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
}

try {
  await client.connect(transport);
  const results: unknown[] = [];
  for (const step of steps) results.push(await run(client, step));
  console.log(JSON.stringify({ protocolVersion: client.getNegotiatedProtocolVersion(), results, elicitations }));
  if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
} finally {
  await client.close();
}
