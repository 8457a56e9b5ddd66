// Two protected resources, /mcp and /api, each its own audience. Both only say who the token's subject is.
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { type Authority, SCOPES } from "./authority.ts";

const METADATA = "/.well-known/oauth-protected-resource";

function buildMcp(subject: string): McpServer {
  const server = new McpServer({ name: "oauth-fixture", version: "1.0.0" });
  server.registerTool("whoami", { description: "Says who is signed in.", annotations: { readOnlyHint: true } }, () => ({
    content: [{ type: "text", text: subject }],
  }));
  return server;
}

function openApi(issuer: string) {
  const flow = { tokenUrl: `${issuer}/token`, scopes: { read: "Read data", write: "Change data" } };
  const flows = { authorizationCode: { authorizationUrl: `${issuer}/auth`, ...flow }, clientCredentials: flow };
  const schema = { type: "object", properties: { user: { type: "string" } }, required: ["user"] };
  const responses = { 200: { description: "The user.", content: { "application/json": { schema } } } };
  return {
    openapi: "3.1.0",
    info: { title: "OAuth fixture", version: "1.0.0" },
    servers: [{ url: "/api" }],
    security: [{ oauth: ["read"] }],
    paths: { "/me": { get: { operationId: "me", summary: "Says who is signed in.", responses } } },
    components: { securitySchemes: { oauth: { type: "oauth2", flows } } },
  };
}

export function createResources(base: string, authority: Authority): (request: Request) => Promise<Response> {
  const mcp = createMcpHandler(({ authInfo }) => buildMcp(String(authInfo?.extra?.sub)));

  async function guard(request: Request, path: string, serve: (sub?: string) => Response | Promise<Response>) {
    const token = /^Bearer (.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    const claims = token && (await authority.verify(token, base + path));
    if (claims) return serve(claims.sub);
    // RFC 6750 gives no error code to a request that had no token.
    const challenge = `Bearer ${token ? 'error="invalid_token", ' : ""}resource_metadata="${base}${METADATA}${path}"`;
    return Response.json({ error: "invalid_token" }, { status: 401, headers: { "www-authenticate": challenge } });
  }

  return async (request) => {
    const path = new URL(request.url).pathname;
    if (path === "/mcp") {
      const authInfo = { token: "", clientId: "", scopes: [] };
      return guard(request, "/mcp", (sub) => mcp.fetch(request, { authInfo: { ...authInfo, extra: { sub } } }));
    }
    switch (`${request.method} ${path}`) {
      case "GET /api/me":
        return guard(request, "/api", (user) => Response.json({ user }));
      case "GET /api/openapi.json":
        return Response.json(openApi(authority.issuer));
      case `GET ${METADATA}/mcp`:
      case `GET ${METADATA}/api`:
        return Response.json({
          resource: base + path.slice(METADATA.length),
          authorization_servers: [authority.issuer],
          scopes_supported: SCOPES,
          bearer_methods_supported: ["header"],
        });
      default:
        return new Response(null, { status: 404 });
    }
  };
}
