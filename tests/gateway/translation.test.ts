import assert from "node:assert/strict";
import { test } from "node:test";
import type OpenAI from "openai";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { APIS, agentOf, IMAGE } from "./clients.ts";
import { PROVIDERS, SAID, SIGNATURE } from "./replies.ts";
import { ASK, chunk, eventStream, modelOf, openUnit, respond, TASK_PROMPT, unitWith } from "./support.ts";

const PATHS = {
  "openai-chat": () => "/v1/chat/completions",
  "openai-responses": () => "/v1/responses",
  anthropic: () => "/v1/messages",
  gemini: (stream: boolean) => `/v1/models/real-model:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
};

for (const client of APIS) {
  for (const api of APIS) {
    for (const stream of [false, true]) {
      test(`a ${client} client works on a ${api} provider, ${stream ? "streamed" : "not streamed"}`, async () => {
        await using unit = await unitWith(PROVIDERS[api], { api });
        const agent = agentOf(client, unit, stream);
        assert.deepEqual(await agent(), SAID);
        await agent(["first result", "second result"]);

        const { path, body } = unit.provider.requests[1] ?? assert.fail();
        assert.deepEqual([path, body.model], [PATHS[api](stream), api === "gemini" ? undefined : "real-model"]);
        const sent = JSON.stringify(body);
        for (const word of ["Be brief.", TASK_PROMPT, IMAGE, "first result", "second result"])
          assert.ok(sent.includes(word), word);
        const thought = api === "openai-chat" ? SAID.reasoning : SIGNATURE;
        assert.ok(sent.includes(thought), "the provider gets its reasoning back");

        const { traffic, trajectory } = await unit.session.close();
        const { inputTokens, cacheReadTokens, outputTokens } = traffic.usage;
        assert.deepEqual([traffic.steps, inputTokens, cacheReadTokens, outputTokens], [2, 200, 120, 40]);
        assert.deepEqual([trajectory.system, trajectory.tools], ["Be brief.", ["bash"]]);
        const { text, reasoning, toolCalls } = trajectory.steps[0] ?? assert.fail();
        assert.deepEqual([text, reasoning], [SAID.text, SAID.reasoning]);
        assert.deepEqual(
          toolCalls.map((call) => [call.arguments, call.result]),
          [
            [SAID.calls[0]?.input, "first result"],
            [SAID.calls[1]?.input, "second result"],
          ],
        );
      });
    }
  }

  test(`the scripted model serves a ${client} client`, async () => {
    const model = modelOf({ api: "scripted" });
    await using unit = await openUnit(new Gateway([model]), model, {
      task: { solution: [inlineFile("solve.sh", "")] },
    });
    const agent = agentOf(client, unit, true);
    assert.equal((await agent()).calls[0]?.name, "bash");
    assert.equal((await agent(["[solution printed 2 bytes: 3432]"])).text, "42");
  });

  test(`a ${client} client gets text before the provider has finished`, async () => {
    const heard = Promise.withResolvers<void>();
    await using unit = await unitWith(async (_, response) => {
      response
        .writeHead(200, { "content-type": "text/event-stream" })
        .write(eventStream([chunk({ content: "early" })]));
      await heard.promise;
      response.end(eventStream([chunk({}, "stop")]));
      return undefined;
    });
    const response = await unit.post(PATHS[client](true), { ...ASK, input: "Hi", stream: true });
    for await (const bytes of response.body ?? []) if (Buffer.from(bytes).includes("early")) heard.resolve();
    assert.equal((await unit.session.close()).finalText, "early");
  });

  test(`a ${client} client is told of a cut stream`, async () => {
    await using unit = await unitWith(() => ({ text: "Half a rep", cut: true }));
    await assert.rejects(agentOf(client, unit, true)(), /cut short|Incomplete JSON/);
  });
}

test("parallel calls stay in one assistant message, with their results right after it", async () => {
  await using unit = await unitWith(PROVIDERS["openai-chat"]);
  const agent = agentOf("openai-responses", unit, true);
  await agent();
  await agent(["one", "two"]);
  assert.deepEqual(unit.provider.requests[1]?.body.messages.slice(2), [
    {
      role: "assistant",
      content: SAID.text,
      reasoning_content: SAID.reasoning,
      tool_calls: SAID.calls.map(({ id, name, input }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(input) },
      })),
    },
    { role: "tool", tool_call_id: "call_a", content: "one" },
    { role: "tool", tool_call_id: "call_b", content: "two" },
  ]);
});

test("free-form and grouped tools reach a provider that has neither", async () => {
  const patch = '*** Begin Patch\n+"x"\n*** End Patch';
  const toolCalls = [
    { name: "apply_patch", arguments: { input: patch } },
    { name: "crm__find", arguments: {} },
  ];
  await using unit = await unitWith(() => ({ toolCalls }));
  const tools: OpenAI.Responses.Tool[] = [
    { type: "custom", name: "apply_patch", format: { type: "grammar", syntax: "lark", definition: "start: patch" } },
    { type: "namespace", name: "crm", description: "", tools: [{ type: "function", name: "find" }] },
    { type: "web_search" },
  ];
  const { output } = await unit.openai.responses.stream({ model: "x", input: "Hi", tools }).finalResponse();
  assert.partialDeepStrictEqual(output, [
    { type: "custom_tool_call", name: "apply_patch", input: patch },
    { type: "function_call", namespace: "crm", name: "find" },
  ]);
  await unit.openai.responses.create({ model: "x", input: output as OpenAI.Responses.ResponseInput, tools });
  const { body } = unit.provider.requests[1] ?? assert.fail();
  assert.match(JSON.stringify(body.tools), /start: patch/);
  const replayed = toolCalls.map((call) => ({ function: { ...call, arguments: JSON.stringify(call.arguments) } }));
  assert.partialDeepStrictEqual(body.messages, [{ tool_calls: replayed }]);
  assert.deepEqual((await unit.session.close()).traffic.dropped, ["tool web_search"]);
});

test("tools that a harness loads by searching can be found and called through any provider", async () => {
  await using unit = await unitWith(() => ({ toolCalls: [{ name: "tool_search", arguments: { query: "crm" } }] }));
  const tools: OpenAI.Responses.Tool[] = [{ type: "tool_search", execution: "client", parameters: { type: "object" } }];
  const { output } = await unit.openai.responses.stream({ model: "x", input: "Hi", tools }).finalResponse();
  assert.partialDeepStrictEqual(output, [
    { type: "tool_search_call", execution: "client", arguments: { query: "crm" } },
  ]);

  const found = { type: "tool_search_output", call_id: "call_0_0", tools: [{ type: "function", name: "find" }] };
  await unit.post("/v1/responses", { input: [...output, found], tools });
  const content = [{ type: "tool_result", tool_use_id: "a", content: [{ type: "tool_reference", tool_name: "find" }] }];
  await unit.post("/v1/messages", { messages: [{ role: "user", content }] });
  const [, ...bodies] = unit.provider.requests.map(({ body }) => body);
  assert.partialDeepStrictEqual(bodies[0]?.tools, [{ function: { name: "find" } }]);
  assert.deepEqual(
    bodies.map(({ messages }) => messages.at(-1)?.content),
    Array(2).fill("You can now call: find"),
  );
});

test("previous_response_id works on a provider that stores nothing", async () => {
  await using unit = await unitWith(() => "Noted.");
  const { id } = await unit.openai.responses.create({ model: "x", instructions: "Old", input: "One" });
  await unit.openai.responses.create({ model: "x", instructions: "New", input: "Two", previous_response_id: id });
  assert.deepEqual(
    unit.provider.requests[1]?.body.messages.map(({ content }) => content),
    ["New", "One", "Noted.", "Two"],
  );
  await assert.rejects(
    unit.openai.responses.create({ model: "x", input: "?", previous_response_id: "resp_0" }),
    /not found/,
  );
});

test("settings are carried, and those that cannot be, or that the provider refuses, are recorded", async () => {
  await using unit = await unitWith(({ body }) =>
    body.max_tokens ? { status: 400, message: "max_tokens is too large" } : "Hi",
  );
  const request = { ...ASK, max_tokens: 9000, stop_sequences: ["END"], metadata: { user_id: "u" } };
  await unit.anthropic.messages.create(request);
  await unit.anthropic.messages.create(request);
  assert.deepEqual(
    unit.provider.requests.map(({ body }) => [body.max_tokens, body.stop]),
    [
      [9000, ["END"]],
      [undefined, ["END"]],
      [undefined, ["END"]],
    ],
  );
  const { traffic, failedCall } = await unit.session.close();
  assert.deepEqual(traffic.dropped, ["field metadata", "setting max_tokens, which the provider refused"]);
  assert.equal(failedCall, undefined);
});

test("calls that are refused the same setting at the same time all go on without it", async () => {
  const both = Promise.withResolvers<void>();
  await using unit = await unitWith(async ({ body, index }) => {
    if (index === 1) both.resolve();
    await both.promise;
    return body.max_tokens ? { status: 400, message: "max_tokens is too large" } : "Hi";
  });
  const ask = async () => (await unit.post("/v1/messages", { ...ASK, max_tokens: 9000 })).status;
  assert.deepEqual(await Promise.all([ask(), ask()]), [200, 200]);
});

test("when both sides match, unknown fields and the reply's bytes pass through", async () => {
  const reply =
    'data: {"choices": [{"delta": {"content": "\\u00e9"}, "finish_reason": "stop"}], "odd": 1.0}\n\ndata: [DONE]\n\n';
  await using unit = await unitWith((_, response) => respond(response, reply));
  const messages = [{ role: "assistant", content: "", extra_content: { google: 1 } }];
  assert.equal(await (await unit.post("/v1/chat/completions", { messages, stream: true, top_k: 3 })).text(), reply);
  assert.partialDeepStrictEqual(unit.provider.requests[0]?.body, { messages, top_k: 3 });
});

test("Anthropic's version and beta headers are forwarded, with or without /v1 in the base URL", async () => {
  await using unit = await unitWith(PROVIDERS.anthropic, { api: "anthropic" });
  const model = { ...unit.model, base_url: unit.provider.url.replace("/v1", "") };
  await using bare = await openUnit(new Gateway([model]), model);
  const headers = { "anthropic-beta": "some-beta", "anthropic-version": "2026-10-21" };
  await bare.anthropic.beta.messages.create({ ...ASK, max_tokens: 9 }, { headers });
  assert.partialDeepStrictEqual(unit.provider.requests[0], { path: "/v1/messages", headers });
});

const start = (id: string | undefined, index?: number) => ({
  index,
  id,
  function: { name: "bash", arguments: '{"n":' },
});
const rest = (n: number, index?: number) => ({ index, function: { arguments: `${n}}` } });
const ODD_CALLS = {
  "no index": [start("a"), rest(1), start("b"), rest(2)],
  "one index": [start("a", 0), rest(1, 0), start("b", 0), rest(2, 0)],
  "a drifting index": [start("a", 0), rest(1, 1), start("b", 2), rest(2, 3)],
  "no ids": [start(undefined, 0), rest(1, 0), start(undefined, 1), rest(2, 1)],
  "no ids and one index": [start(undefined, 0), rest(1, 0), start(undefined, 0), rest(2, 0)],
  "interleaved pieces": [start("a", 0), start("b", 1), rest(2, 1), rest(1, 0)],
};
for (const [oddity, pieces] of Object.entries(ODD_CALLS)) {
  test(`streamed tool calls with ${oddity} are told apart`, async () => {
    const events = [...pieces.map((piece) => chunk({ tool_calls: [piece] })), chunk({}, "tool_calls")];
    await using unit = await unitWith((_, response) => respond(response, eventStream(events)));
    const { calls } = await agentOf("anthropic", unit, true)();
    assert.deepEqual(
      calls.map(({ input }) => input),
      [{ n: 1 }, { n: 2 }],
    );
  });
}
