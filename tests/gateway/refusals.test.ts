import assert from "node:assert/strict";
import { test } from "node:test";
import { PROTOCOLS } from "../../src/gateway/protocols/protocols.ts";
import { mended } from "../../src/gateway/providers/variations.ts";
import { parseJson } from "../../src/support/json.ts";
import type { Answer, Handler, ProviderRequest } from "../support/provider.ts";
import { APIS, agentOf } from "./clients.ts";
import { ASK, functionTool, respond, type UnitOptions, unitWith } from "./support.ts";

const usage = { input: 100, output: 10 };
const BROKEN = '{"command": "echo';

const textOf = ({ body }: ProviderRequest) => JSON.stringify(body.messages);
const callsIn = ({ body }: ProviderRequest) =>
  body.messages.flatMap((message) => (message.role === "assistant" && message.tool_calls) || []);
const holdsBrokenArguments = (request: ProviderRequest) =>
  callsIn(request).some((call) => call.type === "function" && parseJson(call.function.arguments) === undefined);

interface Case {
  /** Nothing if the provider takes the request. */
  refuses(request: ProviderRequest): Answer | false;
  /** What the model wrote as its first call, and what the harness then sends in its place and as its result. */
  written?: string;
  returned?: string;
  result?: string;
  entry?: object;
  options?: UnitOptions;
}

/** Has the provider answer one call, and gives what came of the second. */
async function secondCall({ refuses, written = "{}", returned = written, result = "ok", entry, options }: Case) {
  const handler: Handler = (request) =>
    refuses(request) || { toolCalls: [{ name: "bash", arguments: written, id: "c1" }], usage };
  await using unit = await unitWith(handler, { price: { input: 1, output: 0 }, ...entry }, options);
  const ask = { ...ASK, tools: [functionTool("bash")] };
  assert.equal((await unit.post("/v1/chat/completions", ask)).status, 200);
  const call = { id: "c1", type: "function", function: { name: "bash", arguments: returned } };
  const turn = [
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", content: result },
  ];
  const { status } = await unit.post("/v1/chat/completions", { ...ask, messages: [...ask.messages, ...turn] });
  const { failedCall, traffic } = await unit.session.close();
  assert.equal(traffic.usage.inputTokens, unit.provider.usage.input, "every try counts as spend");
  assert.equal(traffic.requests, 2);
  return [status, failedCall?.cause ?? (status === 200 ? "answered" : "agent")];
}

const afterFirst = (message: string, status = 400) => ({
  refuses: ({ index }: ProviderRequest) => index > 0 && { status, message },
});
const LONG = "word ".repeat(2000);
const over = (characters: number, message: string) => (request: ProviderRequest) =>
  textOf(request).length > characters && { status: 400, message };

const CASES: [string, Case, number, string][] = [
  ["a spending cap", afterFirst("You have reached your specified API usage limits."), 400, "provider"],
  ["arrears", afterFirst("Arrearage"), 400, "provider"],
  ["a cap in words that nobody has seen", afterFirst("Nein.", 422), 422, "provider"],
  ["a cap that sounds like an overflow", afterFirst("Your plan's context limit is used up."), 400, "provider"],
  ["a cap after broken arguments", { ...afterFirst("Arrearage"), written: BROKEN }, 400, "provider"],
  ["an outage after broken arguments", { ...afterFirst("Down", 500), written: BROKEN }, 500, "provider"],
  ["one stray refusal", { refuses: ({ index }) => index === 1 && { status: 400 } }, 200, "answered"],
  [
    "a server error that passes while it is being explained",
    { refuses: ({ index }) => index === 1 && { status: 500 }, written: BROKEN },
    500,
    "provider",
  ],
  ...[400, 500].map((status): [string, Case, number, string] => [
    `a ${status} for the model's own broken arguments`,
    { refuses: (request) => holdsBrokenArguments(request) && { status }, written: BROKEN },
    status,
    "agent",
  ]),
  [
    "arguments that the harness broke",
    { refuses: (request) => holdsBrokenArguments(request) && { status: 400 }, returned: BROKEN },
    400,
    "harness",
  ],
  ["an overflow in the usual words", { refuses: over(5000, "maximum context length"), result: LONG }, 400, "agent"],
  ["an overflow in other words", { refuses: over(5000, "Zu lang."), result: LONG }, 400, "agent"],
  [
    "an overflow that counts the entry's output cap",
    {
      refuses: (request) => textOf(request).length + Number(request.body.max_tokens ?? 0) > 12_000 && { status: 400 },
      result: LONG,
      entry: { params: { max_tokens: 4000 } },
    },
    400,
    "agent",
  ],
  [
    "a filter that dislikes a tool's long result",
    { refuses: (request) => textOf(request).includes("taboo") && { status: 400 }, result: `${LONG}taboo` },
    400,
    "harness",
  ],
  [
    "the gateway's own notice",
    {
      refuses: (request) => textOf(request).includes("Finish the task") && { status: 400 },
      options: { task: { budget: { softSteps: 1 } } },
      written: BROKEN,
    },
    400,
    "runner",
  ],
];

for (const [cause, definition, status, culprit] of CASES) {
  test(`${cause}: ${culprit}`, async () => {
    assert.deepEqual(await secondCall(definition), [status, culprit]);
  });
}

test("a first call that is refused is the entry's fault if a greeting is refused too, and else the harness's", async () => {
  const refusals: [Handler, string][] = [
    [() => ({ status: 400, message: "API key not valid." }), "provider"],
    [({ body }) => (body.tools ? { status: 400, message: "This model does not support tools." } : "OK"), "harness"],
    [({ body }) => (body.tools && body.top_k ? { status: 400 } : "OK"), "runner"],
  ];
  for (const [handler, cause] of refusals) {
    await using unit = await unitWith(handler, { params: { top_k: 1, store: false } });
    await unit.post("/v1/chat/completions", { ...ASK, tools: [functionTool("bash")] });
    assert.equal((await unit.session.close()).failedCall?.cause, cause);
    assert.ok(unit.provider.requests.every(({ body }) => body.store === false));
  }
});

test("a harness that finds a way round a refusal goes on, and one that repeats it is not paid for again", async () => {
  await using unit = await unitWith(({ body }) => (body.seed ? { status: 400 } : "Hi"));
  const seeded = { ...ASK, seed: 1 };
  await unit.post("/v1/chat/completions", seeded);
  const { length } = unit.provider.requests;
  await assert.rejects(unit.openai.chat.completions.create(seeded), { status: 400 });
  assert.equal(unit.provider.requests.length, length);
  assert.equal((await unit.post("/v1/chat/completions", ASK)).status, 200);
  assert.equal((await unit.session.close()).failedCall, undefined);
});

for (const api of APIS) {
  test(`an overflow in unknown words is found for a harness that speaks ${api}`, async () => {
    const refuses = over(5000, "Too much.");
    await using unit = await unitWith(
      (request) => refuses(request) || { toolCalls: [{ name: "bash", arguments: { command: "cat big" } }] },
    );
    const agent = agentOf(api, unit, true);
    await agent();
    await assert.rejects(agent([LONG]), /Too much/);
    assert.equal((await unit.session.close()).failedCall, undefined);
  });
}

test("a reply that the provider refuses as malformed is the model's, and is not drawn again", async () => {
  const error = { message: "Failed to call a function.", type: "invalid_request_error", code: "tool_use_failed" };
  await using unit = await unitWith((_, response) => respond(response, { error }, 400));
  assert.equal((await unit.post("/v1/chat/completions", ASK)).status, 400);
  assert.deepEqual([unit.provider.requests.length, (await unit.session.close()).failedCall], [1, undefined]);
});

test("mending replaces the model's calls in every protocol, and nothing that the user or a tool said", () => {
  const written = new Set(["bad name", "a patch", '{"x":1}']);
  const use = (name: string, input: object) => ({
    role: "assistant",
    content: [{ type: "tool_use", id: "1", name, input }],
  });
  const [user, tools] = [{ role: "user", content: "a patch" }, [{ name: "bash", input_schema: {} }]];
  assert.deepEqual(mended({ tools, messages: [user, use("bad name", { x: 1 })] }, PROTOCOLS.anthropic, written), {
    tools,
    messages: [user, use("bash", {})],
  });
  const items = (input: string) => [
    user,
    { type: "custom_tool_call", input },
    { type: "custom_tool_call_output", output: "a patch" },
  ];
  assert.deepEqual(mended({ input: items("a patch") }, PROTOCOLS["openai-responses"], written), { input: items("OK") });
});
