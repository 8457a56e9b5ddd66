// A server on the HTTP+SSE transport of 2024-11-05, with one tool. Prints its URL as the first line.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { z } from "zod";
import { listen } from "./listen.ts";

function build(): McpServer {
  const server = new McpServer({ name: "sse-fixture", version: "1.0.0" });
  server.registerTool(
    "add",
    { description: "Adds two numbers.", inputSchema: { a: z.number(), b: z.number() } },
    ({ a, b }) => ({ content: [{ type: "text", text: String(a + b) }] }),
  );
  return server;
}

const sessions = new Map<string, SSEServerTransport>();

listen("/sse", async (request, response) => {
  const url = new URL(request.url ?? "/", "http://127.0.0.1");
  const session = sessions.get(url.searchParams.get("sessionId") ?? "");
  if (request.method === "GET" && url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    await build().connect(transport);
  } else if (request.method === "POST" && url.pathname === "/messages" && session) {
    await session.handlePostMessage(request, response);
  } else {
    // A POST to /sse lands here, which is how a client learns to fall back from Streamable HTTP.
    response.writeHead(404).end();
  }
});
