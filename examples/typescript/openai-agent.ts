// An agent on OpenAI's Chat Completions API, with its tools from toolcrib.
//
//   npm install
//   node openai-agent.ts USER MESSAGE...
//
// Each MESSAGE is one turn. Set TOOLCRIB_URL, TOOLCRIB_KEY (a service key), MODEL and OPENAI_API_KEY.
import OpenAI from "openai";

type Tool = OpenAI.ChatCompletionTool;
type Message = OpenAI.ChatCompletionMessageParam;
type Session = { id: string; system: string; tools: Tool[]; headers: Record<string, string> };
type Step = { pending: unknown[]; messages: Message[]; tools: Tool[] };

const { TOOLCRIB_URL, TOOLCRIB_KEY, MODEL } = process.env;
const [user, ...turns] = process.argv.slice(2);
if (!TOOLCRIB_URL || !TOOLCRIB_KEY || !MODEL) throw new Error("set TOOLCRIB_URL, TOOLCRIB_KEY and MODEL");
if (turns.length === 0) throw new Error("usage: openai-agent.ts USER MESSAGE...");

async function toolcrib<Reply>(path: string, body: object): Promise<Reply> {
  const headers = { authorization: `Bearer ${TOOLCRIB_KEY}`, "content-type": "application/json" };
  const reply = await fetch(TOOLCRIB_URL + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`toolcrib answered ${reply.status}: ${await reply.text()}`);
  return (await reply.json()) as Reply;
}

const client = new OpenAI();
const session = await toolcrib<Session>("/v1/sessions", { user, provider: "openai_chat", message: turns[0] });
let { tools } = session;
const messages: Message[] = [{ role: "system", content: session.system }];

for (const turn of turns) {
  messages.push({ role: "user", content: turn });
  for (;;) {
    const reply = await client.chat.completions.create({ model: MODEL, tools, messages }, { headers: session.headers });
    const { message } = reply.choices[0]!;
    messages.push(message);
    if (!message.tool_calls?.length) {
      console.log(message.content ?? message.refusal);
      break;
    }
    const step = await toolcrib<Step>(`/v1/sessions/${session.id}/calls`, { calls: message.tool_calls });
    if (step.pending.length > 0) {
      throw new Error(`this example neither runs nor confirms calls: ${JSON.stringify(step.pending)}`);
    }
    messages.push(...step.messages);
    tools = step.tools;
  }
}
