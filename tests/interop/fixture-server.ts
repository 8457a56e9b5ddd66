// The upstream for the MCP conformance suite: everything that its server scenarios ask for by name, in both eras.
//
//   node fixture-server.ts           Streamable HTTP on a free loopback port; prints its URL as the first line
//   node fixture-server.ts --stdio
import { parseArgs } from "node:util";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  McpServer,
  originValidationResponse,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { addChanges, bus, type Lifetime } from "./fixture/changes.ts";
import { addInputTools, stateCodec } from "./fixture/input.ts";
import { addPrompts } from "./fixture/prompts.ts";
import { addResources } from "./fixture/resources.ts";
import { addTools } from "./fixture/tools.ts";
import { listen } from "./listen.ts";

function build(lifetime: Lifetime): McpServer {
  const server = new McpServer(
    { name: "conformance-fixture", version: "1.0.0" },
    {
      capabilities: { logging: {}, resources: { subscribe: true } },
      requestState: { verify: (state, ctx) => stateCodec.verify(state, ctx) },
    },
  );
  addTools(server);
  addInputTools(server);
  addPrompts(server);
  addResources(server);
  addChanges(server, lifetime);
  return server;
}

const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();

// The SDK's own legacy fallback keeps no sessions, and without one a server cannot send requests to its client.
async function serveLegacy(request: Request): Promise<Response> {
  const id = request.headers.get("mcp-session-id");
  if (id !== null) {
    return sessions.get(id)?.handleRequest(request) ?? new Response("Unknown session", { status: 404 });
  }
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (opened) => void sessions.set(opened, transport),
    onsessionclosed: (closed) => void sessions.delete(closed),
  });
  await build("connection").connect(transport);
  const response = await transport.handleRequest(request);
  if (transport.sessionId === undefined) await transport.close();
  return response;
}

function serveHttp() {
  const modern = createMcpHandler(() => build("request"), { legacy: "reject", bus });
  const fetch = async (request: Request): Promise<Response> => {
    const refusal =
      hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
      originValidationResponse(request, localhostAllowedOrigins());
    if (refusal) return refusal;
    if (new URL(request.url).pathname !== "/mcp") return new Response(null, { status: 404 });
    return (await isLegacyRequest(request)) ? serveLegacy(request) : modern.fetch(request);
  };
  listen("/mcp", toNodeHandler({ fetch }));
}

if (parseArgs({ options: { stdio: { type: "boolean" } } }).values.stdio) {
  serveStdio(() => build("connection"));
} else {
  serveHttp();
}
