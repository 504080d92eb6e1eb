import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { duplexPair } from "node:stream";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { readHarness } from "../../src/catalog/harnesses/harness.ts";
import { type Model, readModels } from "../../src/catalog/models/model.ts";
import { DEFAULT_RESOURCES, type Task } from "../../src/catalog/tasks/task.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import type { Protocol } from "../../src/gateway/protocols/protocol.ts";
import { readExchanges } from "../../src/gateway/record/exchanges.ts";
import type { SessionUnit } from "../../src/gateway/session.ts";
import type { Account } from "../../src/gateway/unit.ts";
import type { NetworkRules } from "../../src/plan/grants.ts";
import { ContentStore } from "../../src/support/content-store.ts";
import type { Json } from "../../src/support/json.ts";
import { type Handler, startProvider } from "../support/provider.ts";

export const TASK_PROMPT = "Write the total of sales.csv to total.txt.";
export const ASK = { model: "hard-coded", messages: [{ role: "user" as const, content: TASK_PROMPT }] };

const scratch = mkdtempSync(join(tmpdir(), "matrix-gateway-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function written(name: string, data: object): string {
  const path = join(mkdtempSync(join(scratch, "f")), name);
  writeFileSync(path, JSON.stringify(data));
  return path;
}

export function modelOf(entry: object, name = "tested"): Model {
  return readModels(written("models.yaml", { models: { [name]: entry } })).models[0] as Model;
}

export function remoteModel(url: string, entry: object = {}, name?: string): Model {
  return modelOf({ api: "openai-chat", base_url: url, model: "real-model", retries: 0, ...entry }, name);
}

/** It affords every call, and notes what each cost. */
export function accountInto(paid: number[]): Account {
  const spend = (usd: number) => void paid.push(usd);
  return {
    spend,
    async pay(_call, send, costOf) {
      const result = await send();
      spend(costOf(result));
      return result;
    },
  };
}

export interface UnitOptions extends Pick<SessionUnit, "hostEnv" | "replay" | "runBudget"> {
  task?: Partial<Task>;
  harness?: object;
  seed?: string;
  open?: boolean;
  network?: NetworkRules;
}

/** A session behind a loopback port, with the official clients pointed at it. */
export async function openUnit(gateway: Gateway, model: Model, options: UnitOptions = {}) {
  const folder = mkdtempSync(join(scratch, "unit"));
  const workspace = join(folder, "the workspace");
  mkdirSync(workspace);
  const environment = { workspace, env: {}, resources: DEFAULT_RESOURCES };
  const task = {
    prompt: TASK_PROMPT,
    timeoutSeconds: 60,
    budget: {},
    solution: [],
    environment,
    ...options.task,
  } as Task;
  const harness = readHarness(written("harness.yaml", { run: "true", ...options.harness }), () => assert.fail());
  const exchangesPath = join(folder, "exchanges.jsonl");
  const content = new ContentStore(join(folder, "content"));
  const definition = {
    model,
    task,
    harness,
    seed: options.seed ?? folder,
    network: options.open ? { public: true, hosts: [], listed: [] } : options.network,
    exchangesPath,
    content,
    webPath: join(folder, "web.jsonl"),
    hostEnv: options.hostEnv,
    replay: options.replay,
    runBudget: options.runBudget,
  };
  const session = gateway.open(definition);

  const server = createServer({ noDelay: true }, (socket) => {
    // A sandbox's connections are plain streams, not sockets.
    const [near, far] = duplexPair();
    socket.on("error", () => {}).on("close", () => far.destroy());
    far.on("close", () => socket.destroy());
    socket.pipe(near).pipe(socket);
    session.accept(far);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    session,
    definition,
    origin,
    workspace,
    exchangesPath,
    content,
    exchanges: () => readExchanges(exchangesPath, content),
    openai: new OpenAI({ baseURL: `${origin}/v1`, apiKey: "dummy", maxRetries: 0 }),
    anthropic: new Anthropic({ baseURL: origin, apiKey: "dummy", maxRetries: 0 }),
    post: (path: string, body: unknown) => fetch(origin + path, { method: "POST", body: JSON.stringify(body) }),
    async [Symbol.asyncDispose]() {
      await session.close().finally(() => server.close());
    },
  };
}

export type Unit = Awaited<ReturnType<typeof openUnit>>;

/** One unit of one model, whose provider is a stand-in. */
export async function unitWith(handler: Handler, entry: object = {}, options: UnitOptions = {}) {
  const stack = new AsyncDisposableStack();
  const provider = stack.use(await startProvider(handler));
  const model = remoteModel(provider.url, entry);
  const gateway = stack.use(new Gateway([model]));
  const unit = stack.use(await openUnit(gateway, model, options));
  return { ...unit, provider, model, gateway, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

/** A Chat Completions request, as a client of another protocol would send it to the gateway. */
export function spokenAs(protocol: Protocol, chat: Json): { path: string; body: Json } {
  const body = protocol.writeRequest(CHAT.readRequest(chat), () => {});
  const { pathname, search } = protocol.address({ base_url: "http://gateway/v1", model: "any", params: {} }, body);
  return { path: pathname + search, body: protocol.toWire?.(body) ?? body };
}

/** Server-sent events, named after their `type` where they have one. */
export function eventStream(events: readonly (object | string)[]): string {
  const frame = (event: object) =>
    `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  return events.map((event) => (typeof event === "string" ? event : frame(event))).join("");
}

export function respond(response: ServerResponse, body: string | object, status = 200): undefined {
  const isStream = typeof body === "string";
  response.writeHead(status, { "content-type": isStream ? "text/event-stream" : "application/json" });
  response.end(isStream ? body : JSON.stringify(body));
}

export function chunk(delta: object, finish_reason: string | null = null) {
  return { id: "chatcmpl-1", choices: [{ index: 0, delta, finish_reason }] };
}

export function functionTool(name: string, properties: object = { command: { type: "string" } }, required?: string[]) {
  return { type: "function" as const, function: { name, parameters: { type: "object", properties, required } } };
}
