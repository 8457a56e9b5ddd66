// The authorization server: oidc-provider, with a user who signs in and consents without a form.
import type { IncomingMessage, ServerResponse } from "node:http";
import { exportJWK, generateKeyPair, type JWTPayload, jwtVerify, SignJWT } from "jose";
import Provider, { type Configuration, type InteractionResults, type KoaContextWithOIDC } from "oidc-provider";

export const SCOPES = ["read", "write"];
const HEADER = { alg: "RS256", kid: "test-key", typ: "at+jwt" };
const DAY = 24 * 60 * 60;

export type Authority = Awaited<ReturnType<typeof createAuthority>>;

function configuration(defaultResource: string, ttl: number): Configuration {
  return {
    clients: [
      {
        client_id: "toolcrib",
        client_secret: "toolcrib-secret",
        // A native client's loopback redirect may use any port (RFC 8252).
        application_type: "native",
        redirect_uris: ["http://127.0.0.1/connect/callback"],
        grant_types: ["authorization_code", "refresh_token", "client_credentials"],
      },
    ],
    clientDefaults: { grant_types: ["authorization_code", "refresh_token"] },
    responseTypes: ["code"],
    scopes: ["offline_access", ...SCOPES],
    // RFC 6749 allows a default scope; with none, oidc-provider denies a request that names no scope.
    extraParams: { scope: (ctx) => void (ctx.oidc.params!.scope ??= "read") },
    pkce: { required: () => true },
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    findAccount: (_ctx, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    renderError: (ctx, error) => void (ctx.body = error),
    cookies: { keys: [crypto.randomUUID()] },
    ttl: {
      AccessToken: ttl,
      ClientCredentials: ttl,
      IdToken: ttl,
      Grant: DAY,
      Interaction: DAY,
      RefreshToken: DAY,
      Session: DAY,
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        defaultResource: () => defaultResource,
        useGrantedResource: () => true,
        getResourceServerInfo: (_ctx, audience) => ({ audience, scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  };
}

/** Signs in the user that the request names, and grants all that the client asked for. */
async function interact(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = String(request.headers["x-test-user"] ?? "someone");
  let result: InteractionResults = { error: "access_denied", error_description: "the user refused" };
  if (accountId !== "refuser") {
    const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
    grant.addOIDCScope(String(params.scope));
    for (const resource of [params.resource].flat()) grant.addResourceScope(String(resource), String(params.scope));
    result = { login: { accountId }, consent: { grantId: await grant.save() } };
  }
  await provider.interactionFinished(request, response, result);
}

export async function createAuthority(issuer: string, defaultResource: string, ttl: number) {
  const { privateKey, publicKey } = await generateKeyPair(HEADER.alg, { extractable: true });
  const stats = { refreshes: 0, failed_refreshes: 0, registrations: 0 };
  const grants = new Set<string>();
  let outage = false;
  // Counts revocations and goes into each token, since `iat` cannot order two events within a second.
  let generation = 0;

  const provider = new Provider(issuer, {
    ...configuration(defaultResource, ttl),
    jwks: { keys: [{ ...(await exportJWK(privateKey)), alg: HEADER.alg, kid: HEADER.kid, use: "sig" }] },
    extraTokenClaims: () => ({ generation }),
  });
  const isRefresh = (ctx: KoaContextWithOIDC) => ctx.oidc.params?.grant_type === "refresh_token";
  provider.on("grant.success", (ctx) => (stats.refreshes += Number(isRefresh(ctx))));
  provider.on("grant.error", (ctx) => (stats.failed_refreshes += Number(isRefresh(ctx))));
  provider.on("registration_create.success", () => stats.registrations++);
  provider.on("grant.saved", (grant) => grants.add(grant.jti));
  provider.on("server_error", (_ctx, error) => console.error(error));
  const callback = provider.callback();

  return {
    issuer,
    stats,
    setOutage: (on: boolean) => void (outage = on),

    handle: async (request: IncomingMessage, response: ServerResponse) => {
      const path = new URL(request.url ?? "/", issuer).pathname;
      // No sign-in is remembered, so one cookie jar can serve several users, and each flow gets its own grant.
      request.headers.cookie &&= request.headers.cookie.replace(/(^|;\s*)_session[^;]*/g, "");
      if (outage && path === "/token") request.socket.destroy();
      else if (path.startsWith("/interaction/")) await interact(provider, request, response);
      else await callback(request, response);
    },

    async revoke() {
      generation++;
      await Promise.all([...grants].map((id) => provider.Grant.adapter.destroy(id)));
    },

    sign(claims: JWTPayload, seconds: number): Promise<string> {
      const iat = Math.floor(Date.now() / 1000);
      const usual = { iss: issuer, iat, exp: iat + seconds, jti: crypto.randomUUID(), client_id: "toolcrib" };
      return new SignJWT({ ...usual, generation, ...claims }).setProtectedHeader(HEADER).sign(privateKey);
    },

    /** The claims of a token that is good for `audience`. */
    async verify(token: string, audience: string): Promise<JWTPayload | undefined> {
      const verified = await jwtVerify(token, publicKey, { issuer, audience, typ: HEADER.typ }).catch(() => undefined);
      return verified?.payload.generation === generation ? verified.payload : undefined;
    },
  };
}
