import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";

export const CALLS = 5;

/** Distinct for each unit and turn, so that the coordinator can share none of it. One character is not Latin-1, as in most output. */
const filler = (seed: string, bytes: number) => `→ ${seed}`.padEnd(bytes, ` "${seed}" is a line of output\n`);

/** Asks as a real harness does: 20 tools and a long system prompt, and a history that grows from 45 to 85 kB. */
export async function converse(unit: string, connect: () => Promise<Duplex>): Promise<void> {
  const tools = Array.from({ length: 20 }, (_, index) => ({
    type: "function",
    function: { name: `tool_${index}`, description: filler(unit, 1000), parameters: { type: "object" } },
  }));
  const messages: object[] = [
    { role: "system", content: filler(unit, 18_000) },
    { role: "user", content: "Work." },
  ];
  for (let call = 1; call <= CALLS; call++) {
    const connection = await connect();
    const asked = request({ method: "POST", path: "/v1/chat/completions", createConnection: () => connection });
    asked.end(JSON.stringify({ model: "any", stream: true, tools, messages }));
    const [response]: IncomingMessage[] = await once(asked, "response");
    const reply = await text(response);
    if (!reply.includes("[DONE]")) throw new Error(`the gateway answered ${response.statusCode}: ${reply}`);
    const id = `call_${call}`;
    messages.push(
      { role: "assistant", tool_calls: [{ id, type: "function", function: { name: "tool_0", arguments: "{}" } }] },
      { role: "tool", tool_call_id: id, content: filler(`${unit}.${call}`, 9000) },
    );
  }
}
