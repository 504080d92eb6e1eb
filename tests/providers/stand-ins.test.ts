import assert from "node:assert/strict";
import { test } from "node:test";
import { type Json, objectOf, objectsOf } from "../../src/support/json.ts";
import { converse, FIRST, LAST_TEXT, REASONING, TWO_STEPS } from "./clients.ts";
import { DIALECTS, type DialectName, type Failure, startDialect, type View } from "./index.ts";
import { type Edits, resend } from "./requests.ts";

const CALL_IDS: Record<DialectName, RegExp> = {
  "openai-chat": /^call_\w{24}$/,
  "openai-responses": /^call_\w{24}$/,
  anthropic: /^toolu_01\w{22}$/,
  gemini: /^\w{8}$/,
  "gemini-openai": /^\w{8}$/,
  deepseek: /^call_0[01]_\w{24}$/,
  dashscope: /^call_[0-9a-f]{24}$/,
  mistral: /^[a-zA-Z0-9]{9}$/,
  openrouter: /^tool_shell_\w{20}$/,
  vllm: /^chatcmpl-tool-[0-9a-f]{16}$/,
  ollama: /^call_[a-z0-9]{8}$/,
};

for (const dialect of DIALECTS) {
  test(`the official client reads ${dialect}, streamed and not, and brings its reasoning back`, async () => {
    for (const stream of [false, true]) {
      await using provider = await startDialect(dialect, { model: TWO_STEPS });
      const [first, last] = await converse(provider, stream);
      const isHidden = dialect === "openai-chat" || dialect === "gemini-openai";
      assert.deepEqual(
        { reasoning: first.reasoning, text: first.text, calls: first.calls.map(({ id: _, ...call }) => call) },
        { reasoning: isHidden ? "" : REASONING, ...FIRST },
      );
      for (const { id } of first.calls) assert.match(id, CALL_IDS[dialect]);
      assert.equal(last.text, provider.entry.images === false ? LAST_TEXT.replace("|1|", "|0|") : LAST_TEXT);

      const { usage, intact, lost, view } = provider.requests[1] ?? assert.fail();
      assert.deepEqual([intact, lost], [[0], []]);
      assert.deepEqual(
        view.results.map(({ callId }) => callId),
        first.calls.map(({ id }) => id),
      );
      assert.deepEqual(
        [last.inputTokens, last.totalTokens],
        [usage?.input, Number(usage?.input) + Number(usage?.output)],
      );
      assert.equal(usage?.cached, first.inputTokens);
    }
  });
}

test("reasoning that does not come back is noted, though the provider takes the request", async () => {
  const user = { role: "user", content: "Go on." };
  const otherIds = { "messages.2.tool_calls.0.id": "a", "messages.2.tool_calls.1.id": "b" };
  const cases: [DialectName, Edits, string[]][] = [
    ["openai-responses", { "input.1": undefined }, ["encrypted_content"]],
    ["openai-responses", { "input.2.phase": undefined }, ["phase"]],
    ["anthropic", { "messages.1.content.0": undefined }, ["signature"]],
    ["gemini", { "contents.1.parts.2.thoughtSignature": "skip_thought_signature_validator" }, ["thoughtSignature"]],
    [
      "gemini-openai",
      { "messages.2.tool_calls.0.extra_content": undefined, "messages.5": user },
      ["thought_signature"],
    ],
    ["deepseek", { "messages.2.reasoning_content": "" }, ["reasoning_content"]],
    ["dashscope", { "messages.2.reasoning_content": undefined }, ["reasoning_content"]],
    ["mistral", { "messages.2.content": FIRST.text }, ["thinking"]],
    ["openrouter", { "messages.2.reasoning_details": undefined, "messages.5": user }, ["reasoning_details"]],
    ["vllm", { "messages.2.reasoning": undefined, ...otherIds }, ["reasoning"]],
    ["ollama", { "messages.2.reasoning": undefined, "messages.2.reasoning_content": REASONING }, ["reasoning"]],
  ];
  for (const [dialect, edits, missing] of cases) {
    await using provider = await startDialect(dialect, { model: TWO_STEPS });
    await converse(provider, false);
    const { status, seen } = await resend(provider, provider.requests[1], edits);
    assert.deepEqual([dialect, status, seen.intact, seen.lost], [dialect, 200, [], [{ reply: 0, missing }]]);
  }
});

test("Anthropic drops unbound thinking on request, and takes only an unbroken run of it", async () => {
  await using provider = await startDialect("anthropic", { model: TWO_STEPS });
  await converse(provider, false);
  const dropping = {
    "headers.anthropic-beta": "thinking-binding-controls-2026-08-01",
    "thinking.block_binding": { prefix_mismatch_behavior: "drop_block" },
  };
  const kept = await resend(provider, provider.requests[1], dropping);
  assert.deepEqual([kept.reply.input_transformations, kept.seen.intact], [[], [0]]);
  const changed = await resend(provider, provider.requests[1], { ...dropping, system: "Be long." });
  assert.deepEqual(changed.reply.input_transformations, [
    { type: "thinking_dropped", path: "messages.1.content.0", reason: "prefix_binding_mismatch" },
  ]);
  assert.deepEqual(changed.seen.lost, [{ reply: 0, missing: ["signature"] }]);

  const goOn = ({ seen, reply }: typeof kept, edits: Edits = {}) => {
    const { length } = objectsOf(seen.body.messages);
    return resend(provider, seen, {
      [`messages.${length}`]: { role: "assistant", content: reply.content },
      [`messages.${length + 1}`]: { role: "user", content: "Again." },
      ...edits,
    });
  };
  // What was thought after the change is bound to the changed conversation.
  assert.deepEqual((await goOn(changed)).seen.intact, [changed.seen.index]);

  const third = await goOn(await goOn(kept, { "thinking.block_binding": undefined }));
  assert.equal(third.seen.intact.length, 3);
  const without = async (index: number) =>
    (await resend(provider, third.seen, { [`messages.${index}.content.0`]: undefined })).seen.refusal;
  assert.equal(await without(1), undefined);
  assert.match(String((await without(3))?.message), /messages\.5\.content\.0: .* preceded this one/);
  assert.equal(await without(5), undefined);
});

test("Responses goes on from what it stored, and wants stored reasoning with the item after it", async () => {
  await using provider = await startDialect("openai-responses", { model: TWO_STEPS });
  await converse(provider, false);
  const { reply, seen: stored } = await resend(provider, provider.requests[0], { store: true });
  const [reasoning, message, ...calls] = objectsOf(reply.output);
  const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "fine" }));
  const send = async (input: unknown[], more: Json = {}) => (await resend(provider, stored, { input, ...more })).seen;

  const continued = await send(results, { previous_response_id: reply.id });
  assert.deepEqual([continued.intact, continued.view.user], [[stored.index], "Count."]);
  const bare = { ...reasoning, encrypted_content: undefined };
  assert.deepEqual((await send([bare, message, ...calls, ...results])).intact, [stored.index]);
  assert.equal((await send([bare, ...calls, ...results])).refusal?.rule, "reasoning-alone");
});

test("each provider has its own way to say that an account is stopped, throttled or past its context", async () => {
  const statuses: Record<string, number[]> = {};
  const bodies: Record<string, string> = {};
  for (const dialect of DIALECTS) {
    let failure: Failure | undefined;
    await using provider = await startDialect(dialect, { model: (view) => (failure ? { failure } : TWO_STEPS(view)) });
    await converse(provider, false);
    statuses[dialect] = [];
    for (failure of ["account-stopped", "spend-limit", "throttled", "overflow"] as const) {
      const response = provider.failures.includes(failure) ? await resend(provider, provider.requests[0]) : undefined;
      statuses[dialect].push(response?.status ?? 0);
      bodies[`${dialect} ${response?.seen.failure}`] = JSON.stringify(response?.body);
    }
    assert.deepEqual(provider.refusals, []);
  }
  assert.deepEqual(statuses, {
    "openai-chat": [429, 0, 429, 400],
    "openai-responses": [429, 0, 429, 400],
    anthropic: [400, 429, 429, 400],
    gemini: [402, 429, 429, 400],
    "gemini-openai": [402, 429, 429, 400],
    deepseek: [402, 0, 429, 400],
    dashscope: [400, 0, 429, 400],
    mistral: [402, 0, 429, 400],
    openrouter: [402, 0, 429, 400],
    vllm: [0, 0, 0, 400],
    ollama: [0, 0, 503, 400],
  });
  assert.match(String(bodies["dashscope throttled"]), /"code":"insufficient_quota"/);
  assert.match(String(bodies["gemini-openai throttled"]), /^\[\{"error".*"retryDelay":"1.4s"/);
  assert.match(String(bodies["anthropic spend-limit"]), /"details":\{"error_code":"enforced_spend_limit_reached"\}/);
});

test("a wrong key, a wrong model and too long a prompt are refused", async () => {
  for (const dialect of DIALECTS) {
    await using provider = await startDialect(dialect, { model: TWO_STEPS, contextWindow: 1000 });
    await converse(provider, false);
    const first = provider.requests[0] ?? assert.fail();
    const ruleFor = async (edits: Edits, path = first.path) =>
      (await resend(provider, { ...first, path }, edits)).seen.refusal?.rule;
    const keyless = {
      "headers.authorization": undefined,
      "headers.x-api-key": undefined,
      "headers.x-goog-api-key": undefined,
    };
    const description = {
      gemini: "tools.0.functionDeclarations.0",
      anthropic: "tools.0",
      "openai-responses": "tools.0",
    }[provider.entry.api];
    assert.deepEqual(
      [
        await ruleFor(keyless),
        await ruleFor({ model: "other" }, first.path.replace(provider.entry.model, "other")),
        await ruleFor({ [`${description ?? "tools.0.function"}.description`]: "long ".repeat(1000) }),
      ],
      [provider.entry.api_key_env && "bad-key", "unknown-model", dialect === "ollama" ? undefined : "overflow"],
      dialect,
    );
  }
});

test("Ollama cuts a long prompt in silence, and only its count shows it", async () => {
  const views: View[] = [];
  await using provider = await startDialect("ollama", {
    model(view) {
      views.push(view);
      return TWO_STEPS(view);
    },
  });
  await converse(provider, false);
  const countFor = async (edits: Edits) =>
    objectOf((await resend(provider, provider.requests[1], edits)).reply.usage).prompt_tokens;

  assert.ok(Number(await countFor({ "messages.1.content": "word ".repeat(4000) })) < 200);
  assert.deepEqual(
    views.at(-1)?.turns.map(({ role }) => role),
    ["system", "assistant", "tool", "tool"],
  );
  assert.equal(await countFor({ "messages.0.content": "word ".repeat(4000) }), 2050);
});

test("vLLM tells its context in its list of models, and Ollama only once the model is loaded", async () => {
  await using vllm = await startDialect("vllm", { contextWindow: 32_768 });
  await using ollama = await startDialect("ollama", { model: TWO_STEPS });
  const get = async ({ entry }: typeof vllm, path: string) =>
    objectOf(await (await fetch(new URL(path, entry.base_url))).json());
  const [card] = objectsOf((await get(vllm, "/v1/models")).data);
  assert.deepEqual([card?.id, card?.max_model_len], [vllm.entry.model, 32_768]);
  assert.deepEqual(Object.keys(objectsOf((await get(ollama, "/v1/models")).data)[0] ?? {}), [
    "id",
    "object",
    "created",
    "owned_by",
  ]);
  assert.deepEqual((await get(ollama, "/api/ps")).models, []);
  await converse(ollama, false);
  assert.equal(objectsOf((await get(ollama, "/api/ps")).models)[0]?.context_length, 4096);
});

test("OpenRouter states what a call cost", async () => {
  await using provider = await startDialect("openrouter", { model: TWO_STEPS });
  await converse(provider, false);
  const { reply, seen } = await resend(provider, provider.requests[0]);
  assert.equal(
    objectOf(reply.usage).cost,
    (Number(seen.usage?.input) * 0.77 + Number(seen.usage?.output) * 3.79) / 1e6,
  );
  assert.equal(seen.costUsd, objectOf(reply.usage).cost);
});
