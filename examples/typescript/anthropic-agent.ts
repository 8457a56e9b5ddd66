// An agent on Anthropic's Messages API, with its tools from toolcrib.
//
//   npm install
//   node anthropic-agent.ts USER MESSAGE...
//
// Each MESSAGE is one turn. Set TOOLCRIB_URL, TOOLCRIB_KEY (a service key), MODEL and ANTHROPIC_API_KEY.
import Anthropic from "@anthropic-ai/sdk";

type Tool = Anthropic.Tool;
type Message = Anthropic.MessageParam;
type Session = { id: string; system: string; tools: Tool[]; headers: Record<string, string> };
type Step = { pending: unknown[]; messages: Message[]; tools: Tool[] };

const { TOOLCRIB_URL, TOOLCRIB_KEY, MODEL } = process.env;
const [user, ...turns] = process.argv.slice(2);
if (!TOOLCRIB_URL || !TOOLCRIB_KEY || !MODEL) throw new Error("set TOOLCRIB_URL, TOOLCRIB_KEY and MODEL");
if (turns.length === 0) throw new Error("usage: anthropic-agent.ts USER MESSAGE...");

async function toolcrib<Reply>(path: string, body: object): Promise<Reply> {
  const headers = { authorization: `Bearer ${TOOLCRIB_KEY}`, "content-type": "application/json" };
  const reply = await fetch(TOOLCRIB_URL + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`toolcrib answered ${reply.status}: ${await reply.text()}`);
  return (await reply.json()) as Reply;
}

const client = new Anthropic();
const session = await toolcrib<Session>("/v1/sessions", { user, provider: "anthropic", message: turns[0] });
let { tools } = session;
// Only ever appended to, so that the prompt cache and earlier thinking stay valid.
const messages: Message[] = [];

for (const turn of turns) {
  messages.push({ role: "user", content: turn });
  for (;;) {
    const { content, stop_reason } = await client.messages.create(
      { model: MODEL, max_tokens: 8192, cache_control: { type: "ephemeral" }, system: session.system, tools, messages },
      { headers: session.headers },
    );
    messages.push({ role: "assistant", content });
    if (stop_reason !== "tool_use") {
      console.log(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
      break;
    }
    const step = await toolcrib<Step>(`/v1/sessions/${session.id}/calls`, { calls: content });
    if (step.pending.length > 0) {
      throw new Error(`this example neither runs nor confirms calls: ${JSON.stringify(step.pending)}`);
    }
    messages.push(...step.messages);
    tools = step.tools;
  }
}
