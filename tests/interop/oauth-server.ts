// An OAuth authorization server and, on a second port, an MCP server and an HTTP API that it protects.
//
//   node oauth-server.ts [--ttl SECONDS]    prints the base URL of the resources as the first line
//
// Tests steer it there:
//
//   GET  /control/stats     {issuer, refreshes, failed_refreshes, registrations}
//   POST /control/outage    {on}: the token endpoint drops connections
//   POST /control/revoke    ends every grant and every token issued so far
//   POST /control/token     {sub, audience, scope?, expires_in?, claims?} gives {token}, signed with the published key
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { z } from "zod";
import { createAuthority } from "./oauth/authority.ts";
import { createResources } from "./oauth/resources.ts";

// Each server needs the other's URL, so both are bound before either has a handler.
async function bind() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    serve(handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>) {
      server.on("request", (request, response) => {
        handle(request, response).catch((error: unknown) => {
          console.error(error);
          response.destroy();
        });
      });
    },
  };
}

const { values } = parseArgs({ options: { ttl: { type: "string", default: "3600" } } });
const ttl = z.int().positive().parse(Number(values.ttl));
const [issuer, base] = [await bind(), await bind()];
const authority = await createAuthority(issuer.url, `${base.url}/api`, ttl);
const resources = createResources(base.url, authority);

const outage = z.object({ on: z.boolean() });
const tokenOrder = z.object({
  sub: z.string(),
  audience: z.union([z.string(), z.array(z.string())]),
  scope: z.string().optional(),
  expires_in: z.int().default(ttl),
  claims: z.record(z.string(), z.unknown()).optional(),
});

const controls: Record<string, (request: Request) => object | Promise<object>> = {
  "GET /control/stats": () => ({ issuer: issuer.url, ...authority.stats }),
  "POST /control/outage": async (request) => {
    authority.setOutage(outage.parse(await request.json()).on);
    return {};
  },
  "POST /control/revoke": () => authority.revoke().then(() => ({})),
  "POST /control/token": async (request) => {
    const { sub, audience, scope, expires_in, claims } = tokenOrder.parse(await request.json());
    return { token: await authority.sign({ sub, aud: audience, scope, ...claims }, expires_in) };
  },
};

async function fetch(request: Request): Promise<Response> {
  const control = controls[`${request.method} ${new URL(request.url).pathname}`];
  if (!control) return resources(request);
  try {
    return Response.json(await control(request));
  } catch (error) {
    return Response.json({ error: String(error) }, { status: 400 });
  }
}

issuer.serve(authority.handle);
base.serve(toNodeHandler({ fetch }));
console.log(base.url);
