/**
 * The runner's peak memory, and the bytes that it stores, for agents that send a screenshot with every call. The agents
 * run in real sandboxes, and the provider is a stand-in that checks each image. Arguments choose rows by their numbers.
 */
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { Reply } from "../src/gateway/protocols/conversation.ts";
import { PROTOCOLS } from "../src/gateway/protocols/protocols.ts";
import { remoteModel, tasks } from "../tests/support/agents.ts";
import { Project } from "../tests/support/project.ts";
import { markPairs } from "../tests/support/worked-pairs.ts";
import { startMeasured, usageOf } from "./support/usage.ts";

type Api = keyof typeof PROTOCOLS;

interface Case {
  units: number;
  shots: number;
  kb: number;
  /** How many of the latest screenshots each request holds. */
  kept?: number;
  client?: Api;
  provider?: Api;
  /** Whether all units see the same screens. */
  alike?: boolean;
  replays?: boolean;
  limitMb: number;
}

const CASES: Case[] = [
  { units: 1, shots: 40, kb: 500, replays: true, limitMb: 300 },
  { units: 4, shots: 40, kb: 500, limitMb: 400 },
  { units: 4, shots: 40, kb: 500, client: "anthropic", provider: "openai-responses", alike: true, limitMb: 400 },
  { units: 1, shots: 40, kb: 500, client: "openai-responses", provider: "anthropic", limitMb: 300 },
  { units: 1, shots: 400, kb: 500, kept: 3, client: "anthropic", provider: "anthropic", replays: true, limitMb: 300 },
  { units: 1, shots: 8, kb: 5000, client: "openai-responses", provider: "openai-responses", limitMb: 300 },
  { units: 40, shots: 10, kb: 500, limitMb: 400 },
];

/** For the next unit's call. The gateway may be holding that one back, until the provider answers another. */
const LONGEST_WAIT_MS = 500;

/** It writes each message once, so that the agents leave the processors to the runner. */
const AGENT = `
import base64, http.client, json, os, random, sys, urllib.parse
api, shots, size, kept = sys.argv[1], *map(int, sys.argv[2:])
screens = random.Random(open(os.environ["MATRIX_PROMPT_FILE"]).read())
def image(data):
    url = "data:image/png;base64," + data
    return {"openai-chat": {"type": "image_url", "image_url": {"url": url}},
        "openai-responses": {"type": "input_image", "image_url": url},
        "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}}[api]
path, field = {"openai-chat": ("chat/completions", "messages"), "openai-responses": ("responses", "input"), "anthropic": ("messages", "messages")}[api]
def said(role, content): return b"," + json.dumps({"role": role, "content": content}).encode()
connection = http.client.HTTPConnection(urllib.parse.urlparse(os.environ["OPENAI_BASE_URL"]).netloc)
history = []
for shot in range(shots):
    history.append(said("user", [image(base64.b64encode(screens.randbytes(size)).decode())]))
    if shot >= kept: history[2 * (shot - kept)] = said("user", "An earlier screenshot.")
    body = [b'{"model": "any", "max_tokens": 100, "%s": [{"role": "user", "content": "Look."}' % field.encode(), *history, b"]}"]
    connection.request("POST", "/v1/" + path, body, {"Content-Length": sum(map(len, body))})
    response = connection.getresponse()
    reply = response.read()
    assert b"Saw %d." % min(shot + 1, kept) in reply, reply
    history.append(said("assistant", "Saw %d." % min(shot + 1, kept)))
open("out.txt", "w").write("done")
`;

/** Counts the strings that are as long as an image, without holding the request. */
async function imagesIn(request: IncomingMessage, kb: number): Promise<number> {
  let [count, length] = [0, 0];
  for await (const chunk of request as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf('"'); end >= 0; start = end + 1, end = chunk.indexOf('"', start)) {
      if (length + end - start >= (kb * 4000) / 3) count++;
      length = 0;
    }
    length += chunk.length - start;
  }
  return count;
}

async function measure({ units, shots, kb, kept = shots, client = "openai-chat", provider: api, ...rest }: Case) {
  const protocol = PROTOCOLS[api ?? client];
  // Each call waits for the other units', so that all of them hold their largest request at once.
  const waiting: (() => void)[] = [];
  const answerAll = () => {
    for (const answer of waiting.splice(0)) answer();
  };
  let timer: NodeJS.Timeout | undefined;
  await using provider = createServer(async (request, response) => {
    if (request.method === "GET") return void response.writeHead(404).end();
    const reply = new Reply();
    reply.add({ type: "text", text: `Saw ${await imagesIn(request, kb)}.` });
    reply.add({ type: "finish", reason: "stop" });
    const body = JSON.stringify(protocol.writeReply(reply, protocol.readRequest({}), "pinned"));
    waiting.push(() => response.setHeader("content-type", "application/json").end(body));
    clearTimeout(timer);
    timer = setTimeout(answerAll, waiting.length < units ? LONGEST_WAIT_MS : 0);
  });
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(provider.address() as AddressInfo).port}/v1`;
  const prompts = Array.from({ length: units }, (_, unit) => [
    `t${unit}`,
    { prompt: rest.alike ? "Look." : `Look at ${unit}.`, timeout: 1800, budget: { steps: shots } },
  ]);
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(url, { api: protocol.api, images: true, concurrency: units }) } },
    "harnesses/looker/harness.yaml": {
      run: `python3 "$MATRIX_HARNESS_DIR/agent.py" ${client} ${shots} ${kb * 1000} ${kept}`,
      api: client,
    },
    "harnesses/looker/agent.py": AGENT,
    ...tasks(Object.fromEntries(prompts)),
  });
  await markPairs(project, "worked");
  const run = await usageOf(startMeasured(project, "run", "--concurrency", `${units}`));
  const passed = await project.sql(`SELECT unit FROM units WHERE score = 1 AND steps = ${shots}`);
  if (passed.length !== units) throw new Error(`only ${passed.length} of ${units} units made their calls and passed`);
  const storedKb = Number.parseInt((await execa("du", ["-sk", join(project.path, "results")])).stdout, 10);
  const replay = rest.replays ? await usageOf(startMeasured(project, "replay", `${passed[0].unit}`)) : undefined;
  if (Math.max(run.peakMb, replay?.peakMb ?? 0) > rest.limitMb) process.exitCode = 1;
  return {
    units,
    screenshots: `${shots} × ${kb} kB${kept < shots ? `, last ${kept}` : ""}${rest.alike ? ", alike" : ""}`,
    protocols: `${client} → ${protocol.api}`.replaceAll("openai-", ""),
    "peak MB": Math.round(run.peakMb),
    "replay MB": replay ? Math.round(replay.peakMb) : "",
    "limit MB": rest.limitMb,
    "CPU s": Number(run.cpuSeconds.toFixed(1)),
    "stored ÷ shown": Number(((storedKb * 1.024) / (units * shots * kb)).toFixed(2)),
  };
}

const rows: Record<number, object> = {};
for (const [row, chosen] of CASES.entries()) {
  if (process.argv.length === 2 || process.argv.includes(`${row}`)) rows[row] = await measure(chosen);
}
console.table(rows);
