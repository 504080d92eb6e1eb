import { createServer, type Server, type ServerOptions } from "node:https";
import { json } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { CALLS } from "./agent.ts";

const CHUNKS = 100;
const CHUNKS_AT_ONCE = 10;

function event(delta: object, finish_reason: string | null = null, usage?: object): string {
  const chunk = { id: "chatcmpl-simulated", object: "chat.completion.chunk", created: 0, model: "simulated" };
  return `data: ${JSON.stringify({ ...chunk, choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`;
}

/** Streams each reply. It holds every unit's last and largest call until `units` of them are open, and then says so. */
export function simulatedProvider(tls: ServerOptions, units: number, onAllInFlight: () => void): Server {
  const allInFlight = Promise.withResolvers<void>();
  let held = 0;
  return createServer({ ...tls, keepAliveTimeout: 60_000 }, async (request, response) => {
    if (request.method === "GET") return void response.writeHead(404).end();
    const call = ((await json(request)) as { messages: unknown[] }).messages.length / 2;
    if (call === CALLS) {
      if (++held === units) {
        onAllInFlight();
        allInFlight.resolve();
      }
      await allInFlight.promise;
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (let sent = 0; sent < CHUNKS; sent += CHUNKS_AT_ONCE) {
      response.write(event({ content: " word" }).repeat(CHUNKS_AT_ONCE));
      await nextTurn();
    }
    const tool = { index: 0, id: `call_${call}`, type: "function", function: { name: "tool_0", arguments: "{}" } };
    const end = event({ tool_calls: [tool] }, "tool_calls", { prompt_tokens: 15_000, completion_tokens: CHUNKS });
    response.end(`${end}data: [DONE]\n\n`);
  });
}
