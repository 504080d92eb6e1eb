/**
 * What the gateway adds to a model call, beside the same call made directly. Client, gateway and provider share one
 * thread, so all of the gateway's work counts, even what a real provider's delay would hide.
 */
import { statSync } from "node:fs";
import { request } from "undici";
import { Gateway } from "../src/gateway/gateway.ts";
import { CHAT } from "../src/gateway/protocols/chat/index.ts";
import { PROTOCOLS } from "../src/gateway/protocols/protocols.ts";
import {
  ASK,
  chunk,
  eventStream,
  functionTool,
  modelOf,
  openUnit,
  spokenAs,
  unitWith,
} from "../tests/gateway/support.ts";
import { median, percentile, timed } from "./support/measure.ts";

const WARM_UP = 30;
const REPLY = { text: "A reply of some length. ".repeat(10), usage: { input: 100, output: 60 } };
const tools = Array.from({ length: 20 }, (_, index) => functionTool(`tool_${index}`));

function conversation(steps: number, resultBytes: number) {
  const turns = Array.from({ length: steps }, (_, step) => [
    {
      role: "assistant",
      tool_calls: [{ id: `c${step}`, type: "function", function: { name: "tool_0", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: `c${step}`, content: `${step}`.padEnd(resultBytes, 'a line of "output"\n') },
  ]);
  return { ...ASK, messages: [...ASK.messages, ...turns.flat()], tools };
}

async function post(url: string, body: string) {
  const response = await request(url, { method: "POST", body });
  if (response.statusCode !== 200) throw new Error(await response.body.text());
  return response.body;
}

function row(label: string, value: number, unit: string, target: string): void {
  console.log(`${label.padEnd(58)}${value.toFixed(2).padStart(8)} ${unit.padEnd(3)} ${target}`);
}

/** The time added to each of `count` calls. */
async function added(count: number, chat: Record<string, unknown>, protocol = CHAT): Promise<number[]> {
  await using unit = await unitWith(() => REPLY);
  const direct = JSON.stringify(chat);
  const { path, body } = spokenAs(protocol, chat);
  const asked = JSON.stringify(body);
  const [directMs, throughMs]: [number[], number[]] = [[], []];
  for (let call = 0; call < WARM_UP + count; call++) {
    directMs.push(await timed(async () => (await post(unit.provider.url + CHAT.path, direct)).text()));
    throughMs.push(await timed(async () => (await post(unit.origin + path, asked)).text()));
    unit.provider.requests.length = 0;
  }
  const floor = median(directMs.slice(WARM_UP));
  return throughMs.slice(WARM_UP).map((ms) => ms - floor);
}

for (const protocol of Object.values(PROTOCOLS)) {
  for (const stream of [false, true]) {
    const label = `${protocol.api} on a chat provider${stream ? ", streamed" : ""}`;
    const small = await added(500, { ...conversation(5, 1000), stream }, protocol);
    row(`${label}: median`, median(small), "ms", "at most 5");
    row(`${label}: p99`, percentile(small, 0.99), "ms", "at most 25");
    const large = await added(50, { ...conversation(200, 4600), stream }, protocol);
    row(`${label}: 1 MB`, median(large), "ms", "at most 15");
  }
}

{
  // The provider ends its reply only once the client has the first chunk, so any buffering would hang.
  let finish = () => {};
  await using unit = await unitWith((_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(eventStream([chunk({ content: "First" })]));
    finish = () => response.end(eventStream([chunk({}, "stop")]));
    return undefined;
  });
  const firstChunkMs = async (base: string) => {
    const start = performance.now();
    let ms: number | undefined;
    for await (const _ of await post(base + CHAT.path, JSON.stringify({ ...ASK, stream: true }))) {
      if (ms === undefined) finish();
      ms ??= performance.now() - start;
    }
    return ms ?? Number.NaN;
  };
  const delays: number[] = [];
  for (let call = 0; call < 200; call++)
    delays.push((await firstChunkMs(unit.origin)) - (await firstChunkMs(unit.provider.url)));
  row("first chunk of a stream: median", median(delays), "ms", "at most 5");
}

async function diskBytes(steps: number): Promise<number> {
  await using unit = await unitWith(() => REPLY);
  for (let step = 0; step < steps; step++) {
    await (await post(unit.origin + CHAT.path, JSON.stringify(conversation(step, 2000)))).text();
  }
  await unit.session.close();
  return statSync(unit.exchangesPath).size;
}
row(
  "disk for 200 steps over disk for 100",
  (await diskBytes(200)) / (await diskBytes(100)),
  "×",
  "2 is linear, 4 square",
);

{
  const SESSIONS = 2000;
  const model = modelOf({ api: "scripted" });
  await using gateway = new Gateway([model]);
  await using unit = await openUnit(gateway, model);
  const total = await timed(async () => {
    for (let count = 0; count < SESSIONS; count++) await gateway.open(unit.definition).close();
  });
  row("opening and closing a session", total / SESSIONS, "ms", "");
}
