// What the routes under /v1/admin answer, for the JSDoc types. /openapi.json describes each field.

export interface Page<T> {
  items: T[];
  total: number;
  size: number;
}

export interface Day {
  day: string;
  calls: number;
  failures: number;
  searches: number;
  misses: number;
}

export interface Overview {
  version: string;
  tools: number;
  apps: number;
  sources: number;
  failed_sources: number;
  held_changes: number;
  callers: number;
  keyword_only: string | null;
  days: Day[];
}

export interface Source {
  name: string;
  kind: string;
  state: "ready" | "listing" | "failed";
  failure: string | null;
  warnings: string[];
  tools: number;
  app: string | null;
}

export interface Tool {
  id: string;
  app: string;
  summary: string;
  effect: "read-only" | "writes" | "unhinted" | "destructive";
  is_core: boolean;
  is_hidden: boolean;
  needs_confirmation: boolean;
}

/** It comes from an upstream, so nothing about its shape is certain. */
export type Schema = Record<string, unknown>;

export interface Definition {
  name: string;
  description?: string;
  inputSchema: Schema;
}

export interface WholeTool extends Tool {
  source: string;
  source_kind: string;
  definition: Definition;
}

export interface Hit {
  tool: Tool;
  score: number;
  parts: { name: string; value: number }[];
}

export interface Search {
  hits: Hit[];
  tools: number;
  unknown_apps: string[];
  keyword_only: string | null;
  duration_ms: number;
}

export interface Cost {
  tools: number;
  tokens: number;
}

export interface View {
  tools: number;
  apps: number;
  first_turn: { layers: (Cost & { name: string })[]; total: Cost };
  instructions: string;
  definitions: Definition[];
  plans: string[];
}

export interface Miss {
  at: string;
  user: string;
  request: string;
  apps: string[];
  outcome: string;
  hits: string[];
  tool: string | null;
}

export interface Account {
  owner: string;
  user: string;
  app: string;
  label: string;
  state: string;
  provider: string;
  updated: string;
}

export interface Change {
  server: string;
  subject: string;
  kind: "added" | "changed" | "removed";
  at: string;
  diff: string;
}

export interface HeldChanges {
  server: string;
  fingerprint: string;
  changes: Change[];
}

export interface Key {
  id: string;
  user: string;
  label: string;
  created: string;
  revoked: string | null;
}

export interface Call {
  at_ms: number;
  user: string;
  tool: string;
  account: string | null;
  outcome: string;
  duration_ms: number;
}

export interface Reads {
  overview: Overview;
  sources: Source[];
  apps: Page<{ name: string; summary: string; tools: number }>;
  tools: Page<Tool>;
  tool: WholeTool;
  search: Search;
  view: View;
  "view/everything": Cost;
  misses: {
    is_recording: boolean;
    outcomes: { outcome: string; is_miss: boolean; searches: number }[];
    misses: Page<Miss>;
  };
  users: Page<{ user: string; plan: string | null; connections: string[] | null }>;
  accounts: Page<Account>;
  changes: { held: HeldChanges[]; seen: Page<Change> };
  keys: Key[];
  audit: Call[];
}

export interface Writes {
  call: { is_error: boolean; text: string; is_cut: boolean; duration_ms: number };
  approvals: null;
  keys: { id: string; key: string };
}
