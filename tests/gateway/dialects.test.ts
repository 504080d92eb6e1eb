/** The gateway between careless harnesses and the strict stand-ins. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { Gateway } from "../../src/gateway/gateway.ts";
import { partsOf, Reply, textOf } from "../../src/gateway/protocols/conversation.ts";
import { type Api, PROTOCOLS } from "../../src/gateway/protocols/protocols.ts";
import type { Json } from "../../src/support/json.ts";
import { DIALECTS, type DialectName, type Model, startDialect } from "../providers/index.ts";
import { APIS, agentOf } from "./clients.ts";
import { ASK, functionTool, modelOf, openUnit, spokenAs, TASK_PROMPT, type Unit, type UnitOptions } from "./support.ts";

const ls = { name: "bash", arguments: { command: "ls" } };

/** It repeats itself, so that nothing but their order tells its turns apart. */
const looping: Model = ({ turns }) => {
  const step = turns.filter(({ calls }) => calls.length > 0).length;
  return { reasoning: `Thought ${step}.`, text: "Looking.", calls: [ls, { ...ls, arguments: { command: "pwd" } }] };
};

async function unitOn(dialect: DialectName, model: Model, options: UnitOptions = {}, entry: object = {}) {
  const stack = new AsyncDisposableStack();
  const provider = stack.use(await startDialect(dialect, { model }));
  Object.assign(process.env, provider.env);
  const tested = modelOf({ ...provider.entry, retries: 0, ...entry });
  const gateway = stack.use(new Gateway([tested]));
  const unit = stack.use(await openUnit(gateway, tested, options));
  return { ...unit, provider, gateway, model: tested, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

/** A harness that keeps only texts and calls, under ids of its own. */
function forgetful(api: Api, unit: Unit, rename: (id: string, count: number) => string = (id) => id) {
  const messages: Json[] = [{ role: "system", content: "Be brief." }, ...ASK.messages];
  let count = 0;
  const step = async (result = "ok", fields: Json = {}) => {
    const protocol = PROTOCOLS[api];
    const { path, body } = spokenAs(protocol, { ...ASK, messages, tools: [functionTool("bash")], ...fields });
    const response = await unit.post(path, body);
    const answer = await response.json();
    if (!response.ok) return `${response.status} ${answer.error.message}`;
    const reply = new Reply();
    for (const event of protocol.readReply(answer) ?? []) reply.add(event);
    const calls = partsOf(reply.parts, "call").map((call) => ({ ...call, id: rename(call.id, count++) }));
    const tool_calls = calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
    messages.push({ role: "assistant", content: textOf(reply.parts), tool_calls });
    messages.push(...calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: result })));
    if (calls.length === 0) messages.push({ role: "user", content: "Go on." });
    return "answered";
  };
  return { messages, step };
}

const RENAMES = {
  "strips ids": (id: string) => id.replace(/[^a-z0-9]/gi, ""),
  "numbers ids": (_: string, count: number) => `tool_${count}`,
};

for (const dialect of DIALECTS) {
  test(`${dialect} gets its reasoning back from every official client, with the notices where they stood`, async () => {
    for (const [api, stream] of APIS.flatMap((api) => [[api, false] as const, [api, true] as const])) {
      await using unit = await unitOn(dialect, looping, { task: { budget: { softSteps: 1 } } });
      const agent = agentOf(api, unit, stream);
      for (const results of [[], ["a", "b"], ["c", "d"], ["e", "f"]]) {
        const { text, calls } = await agent(results);
        assert.deepEqual(
          [text, calls.map(({ input }) => input)],
          ["Looking.", [ls.arguments, { command: "pwd" }]],
          api,
        );
      }
      const { intact, lost, view } = unit.provider.requests.at(-1) ?? assert.fail();
      assert.deepEqual([intact.length, lost], [3, []], api);
      const told = view.turns.flatMap(({ text }) => [...text.matchAll(/You have used (\d)/g)].map(([, used]) => used));
      assert.deepEqual(told, ["1", "2", "3"], api);
      const { dropped } = (await unit.session.close()).traffic;
      assert.deepEqual(
        dropped.filter((what) => /^(reasoning|setting)/.test(what)),
        [],
        api,
      );
    }
  });

  test(`${dialect} gets its reasoning back from a harness that drops it, and rewrites ids`, async () => {
    for (const api of APIS) {
      for (const [habit, rename] of Object.entries(RENAMES)) {
        const chatty: Model = (view) =>
          view.turns.length === 5 ? { reasoning: "Rest.", text: "A pause." } : looping(view);
        await using unit = await unitOn(dialect, chatty);
        const { step } = forgetful(api, unit, rename);
        for (let count = 0; count < 5; count++) assert.equal(await step(), "answered", `${api} ${habit}`);
        const { intact, lost } = unit.provider.requests.at(-1) ?? assert.fail();
        assert.deepEqual([new Set(intact).size, lost], [4, []], `${api} ${habit}`);
      }
    }
  });

  test(`${dialect} takes a turn that the harness made up, a system message in mid-conversation and a forced tool`, async () => {
    await using unit = await unitOn(dialect, looping);
    const { messages, step } = forgetful("openai-chat", unit);
    await step();
    const call = { id: "made-up_1", type: "function", function: { name: "bash", arguments: "{}" } };
    messages.push({ role: "assistant", tool_calls: [call] }, { role: "tool", tool_call_id: call.id, content: "ok" });
    assert.equal(await step(), "answered");
    messages.push({ role: "developer", content: "Hurry." });
    assert.equal(await step("ok", { tool_choice: "required", temperature: 0.2 }), "answered");
    const { view, lost } = unit.provider.requests.at(-1) ?? assert.fail();
    assert.deepEqual([view.results.length, view.turns.at(-1)?.text, lost], [5, "Hurry.", []]);
  });

  test(`${dialect}'s failures are told apart`, async () => {
    await using known = await startDialect(dialect);
    for (const failure of known.failures) {
      await using unit = await unitOn(dialect, (view) => (view.results.length > 0 ? { failure } : looping(view)));
      const { step } = forgetful("anthropic", unit);
      await step();
      const told = await step();
      const { failedCall } = await unit.session.close();
      if (failure === "overflow") {
        assert.match(told, /^400 .*prompt is too long/);
        assert.equal(failedCall, undefined);
      } else if (failure === "throttled") assert.doesNotMatch(failedCall?.message ?? assert.fail(), /Check /);
      else if (failure !== "unknown-model") assert.match(`${failedCall?.message}`, /Check /, failure);
    }
  });
}

test("Anthropic's reasoning from before a changed prompt is given up, that is recorded, and later reasoning is kept", async () => {
  await using unit = await unitOn("anthropic", looping);
  const { messages, step } = forgetful("openai-chat", unit);
  await step();
  messages[0] = { role: "system", content: "Be brief. It is now noon." };
  for (let count = 0; count < 3; count++) assert.equal(await step(), "answered");
  assert.equal(unit.provider.refusals.length, 1);
  assert.equal(unit.provider.requests.at(-1)?.intact.length, 2);
  const { dropped } = (await unit.session.close()).traffic;
  assert.deepEqual(dropped, ["reasoning from before the harness changed its prompt, tools or history"]);
});

test("fields that a provider refuses by name are left out, in equal protocols too, but never the entry's own", async () => {
  await using unit = await unitOn("mistral", () => "Done.");
  const messages = [
    { role: "user", content: [{ type: "text", text: TASK_PROMPT, cache_control: { type: "ephemeral" } }] },
  ];
  const request = { model: "any", messages, store: false, temperature: 0.3, reasoning_effort: "minimal" };
  for (const _ of [1, 2]) assert.equal((await unit.post("/v1/chat/completions", request)).status, 200);
  const sent = {
    model: unit.provider.entry.model,
    messages: [{ role: "user", content: [{ type: "text", text: TASK_PROMPT }] }],
    temperature: 0.3,
  };
  assert.deepEqual(
    unit.provider.requests.slice(-2).map(({ body }) => body),
    [sent, sent],
  );
  const kinds = (await unit.session.close()).traffic.dropped.map((what) => what.split(",")[0]);
  assert.deepEqual(kinds, ["field cache_control", "field store", "setting reasoning_effort"]);

  await using pinned = await unitOn("mistral", () => "Done.", {}, { params: { store: false } });
  assert.equal((await pinned.post("/v1/chat/completions", request)).status, 422);
  assert.ok(pinned.provider.requests.every(({ body }) => body.store === false));
});

test("a provider's keep-alive comments reach Gemini's clients as blank lines, and the others as comments", async () => {
  for (const api of APIS) {
    await using unit = await unitOn("openrouter", () => "Fine.");
    const { path, body } = spokenAs(PROTOCOLS[api], { ...ASK, stream: true });
    const sent = (await (await unit.post(path, body)).text()).split(/\r?\n/);
    const others = new Set(sent.filter((line) => !/^(data|event): /.test(line)));
    assert.deepEqual([sent[0], others], api === "gemini" ? ["", new Set([""])] : [":", new Set([":", ""])], api);
  }
});

test("a harness that lets Responses store its replies, and drops their items' ids, keeps its reasoning", async () => {
  await using unit = await unitOn("openai-responses", looping);
  const input: Json[] = [...ASK.messages];
  for (let count = 0; count < 4; count++) {
    const { output } = await (await unit.post("/v1/responses", { model: "any", input })).json();
    const items: Json[] = output.filter(({ type }: Json) => type !== "reasoning");
    input.push(...items.map((item) => ({ ...item, id: undefined })));
    input.push(
      ...items.flatMap(({ call_id }) => (call_id ? { type: "function_call_output", call_id, output: "" } : [])),
    );
  }
  const { intact, lost } = unit.provider.requests.at(-1) ?? assert.fail();
  assert.deepEqual([intact.length, lost, unit.provider.refusals.length], [3, [], 1]);
  assert.deepEqual((await unit.session.close()).traffic.dropped, []);
});

test("a judge reads a reply whose content is a list of thinking and text", async () => {
  await using unit = await unitOn("mistral", () => ({ reasoning: "Hm.", text: "Fine." }));
  const { client } = await unit.gateway.clientFor(unit.model);
  assert.equal((await client.chat.completions.create(ASK)).choices[0]?.message.content, "Fine.");
});

const lines = (count: number) => Array.from({ length: count }, (_, line) => `Line ${line} of the file.`).join("\n");

for (const [name, results] of Object.entries({
  "one long result": [lines(2000)],
  "many short results": Array<string>(20).fill(lines(30)),
})) {
  test(`a server that cuts the prompt in silence after ${name} is an error that names the setting`, async () => {
    await using unit = await unitOn("ollama", looping);
    const { step } = forgetful("openai-chat", unit);
    let told = "answered";
    for (const result of [...results, "ok"]) if (told === "answered") told = await step(result);
    assert.match(told, /^400 .*cut the prompt in silence/);
    const { failedCall } = await unit.session.close();
    assert.deepEqual([failedCall?.cause, /OLLAMA_CONTEXT_LENGTH/.test(`${failedCall?.message}`)], ["provider", true]);
  });
}

test("a judge whose prompt is cut gives no verdict", async () => {
  await using unit = await unitOn("ollama", () => "Fine.");
  const { client } = await unit.gateway.clientFor(unit.model);
  const asking = client.chat.completions.create({ model: "any", messages: [{ role: "user", content: lines(2000) }] });
  await assert.rejects(asking, /OLLAMA_CONTEXT_LENGTH/);
});

test("a long conversation that fits costs no further call", async () => {
  await using unit = await unitOn("vllm", looping);
  const { step } = forgetful("openai-chat", unit);
  for (const count of [2000, 1, 30, 500, 30]) assert.equal(await step(lines(count)), "answered");
  assert.equal(unit.provider.requests.length, 5);
});
