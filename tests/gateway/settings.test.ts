import assert from "node:assert/strict";
import { test } from "node:test";
import { Gateway } from "../../src/gateway/gateway.ts";
import { startProvider } from "../support/provider.ts";
import { APIS, agentOf, IMAGE } from "./clients.ts";
import { PROVIDERS } from "./replies.ts";
import { ASK, functionTool, modelOf, openUnit, remoteModel, unitWith } from "./support.ts";

const model = "real-model";
const SETTINGS = {
  "openai-chat": { model, max_tokens: 500, reasoning_effort: "low" },
  "openai-responses": { model, max_output_tokens: 500, reasoning: { effort: "low" } },
  anthropic: { model, max_tokens: 500, output_config: { effort: "low" } },
  gemini: { generationConfig: { maxOutputTokens: 500, thinkingConfig: { thinkingLevel: "LOW" } } },
};

for (const api of APIS) {
  test(`the entry of a ${api} model holds for every client`, async () => {
    const entry = {
      api,
      max_output_tokens: 500,
      reasoning_effort: "low",
      images: false,
      params: { service_tier: "x" },
    };
    await using unit = await unitWith(PROVIDERS[api], entry);
    for (const client of APIS) await agentOf(client, unit, false)();
    assert.equal(unit.provider.requests.length, APIS.length);
    for (const { body } of unit.provider.requests) {
      assert.partialDeepStrictEqual(body, { ...SETTINGS[api], service_tier: "x" });
      assert.ok(!JSON.stringify(body).includes(IMAGE));
      assert.match(JSON.stringify(body), /cannot see images/);
    }
    assert.ok((await unit.session.close()).traffic.dropped.includes("content image"));
  });
}

test("params override a harness's fields, and null removes one", async () => {
  await using unit = await unitWith(() => "Hi", { params: { temperature: 0, top_p: null, max_completion_tokens: 7 } });
  await unit.openai.chat.completions.create({ ...ASK, temperature: 1, top_p: 0.5, max_tokens: 99 });
  const expected = { ...ASK, model: "real-model", temperature: 0, max_completion_tokens: 7 };
  assert.deepEqual(unit.provider.requests[0]?.body, expected);
});

test("a conversation beyond the context window is refused as a provider would refuse it", async () => {
  await using unit = await unitWith(() => "Hi", { context_window: 1000 });
  const messages = [{ role: "user" as const, content: "word ".repeat(2000) }];
  await assert.rejects(unit.openai.chat.completions.create({ ...ASK, messages }), { code: "context_length_exceeded" });
  await assert.rejects(unit.anthropic.messages.create({ ...ASK, messages, max_tokens: 9 }), /prompt is too long/);
  assert.equal(unit.provider.requests.length, 0);
  assert.equal(unit.session.env.MATRIX_CONTEXT_WINDOW, "1000");
  assert.equal((await unit.session.close()).failedCall, undefined);
});

for (const open of [false, true]) {
  test(`a provider's own web search is ${open ? "kept in an open" : "removed in a closed"} task`, async () => {
    await using unit = await unitWith(PROVIDERS.anthropic, { api: "anthropic" }, { open });
    const own = { name: "web_search", input_schema: { type: "object" } };
    const tools = [own, { type: "web_search_20250305", name: "search" }];
    await unit.post("/v1/messages", { ...ASK, tools, mcp_servers: [{ name: "outside" }] });
    const { body } = unit.provider.requests[0] ?? assert.fail();
    assert.deepEqual([body.tools, "mcp_servers" in body], [open ? tools : [own], open]);
    const { dropped } = (await unit.session.close()).traffic;
    assert.deepEqual(dropped, open ? [] : ["field mcp_servers", "tool web_search_20250305"]);
  });

  test(`links and web tools within a conversation are ${open ? "kept in an open" : "removed in a closed"} task`, async () => {
    const url = "https://outside.invalid/answers";
    const asked = (part: object) => [{ role: "user", content: [part] }];
    const requests = [
      ["openai-chat", "/chat/completions", { messages: asked({ type: "image_url", image_url: { url } }) }],
      ["anthropic", "/messages", { messages: asked({ type: "document", source: { type: "url", url } }) }],
      ["openai-responses", "/responses", { input: asked({ type: "input_file", file_url: url }) }],
      ["openai-responses", "/responses", { input: [{ type: "additional_tools", tools: [{ type: "web_search" }] }] }],
    ] as const;
    for (const [api, path, request] of requests) {
      await using unit = await unitWith(PROVIDERS[api], { api }, { open });
      await unit.post(path, request);
      const { body } = unit.provider.requests[0] ?? assert.fail();
      assert.equal(/outside\.invalid|web_search/.test(JSON.stringify(body)), open);
      assert.equal((await unit.session.close()).traffic.dropped.length, open ? 0 : 1);
    }
  });
}

test("probes are answered locally and are not model calls", async () => {
  await using unit = await unitWith(() => "Hi", { context_window: 4096 });
  assert.partialDeepStrictEqual((await unit.openai.models.list()).data, [{ id: "real-model", context_length: 4096 }]);
  assert.ok((await unit.anthropic.messages.countTokens(ASK)).input_tokens > 0);
  for (const path of ["/api/show", "/v1/files"]) assert.equal((await unit.post(path, {})).status, 404);
  assert.equal((await unit.session.close()).traffic.requests + unit.provider.requests.length, 0);
});

test("a request that is too large, too deep or not JSON is refused, and the next is served", async () => {
  await using unit = await unitWith(() => "Hi");
  const status = async (body: string) =>
    (await fetch(`${unit.origin}/v1/chat/completions`, { method: "POST", body })).status;
  assert.equal(await status("x".repeat(65 * 2 ** 20)), 413);
  assert.equal(await status("{"), 400);
  assert.equal(await status(`{"messages": ${"[".repeat(1e5)}${"]".repeat(1e5)}}`), 400);
  assert.equal(await status(JSON.stringify({ ...ASK, tools: [functionTool("bash")] })), 200);
  assert.equal((await unit.session.close()).failedCall, undefined);
});

test("declared embedding and auxiliary models are metered apart, and others are pinned or refused", async () => {
  await using provider = await startProvider(({ path }, response) => {
    if (path !== "/v1/embeddings") return { text: "Hi", usage: { input: 10, output: 1 } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ data: [{ embedding: [1] }], usage: { prompt_tokens: 4 } }));
    return undefined;
  });
  const model = remoteModel(provider.url);
  const small = remoteModel(provider.url, { model: "real-small" }, "small");
  const embedder = remoteModel(provider.url, { model: "real-embedder", price: { input: 1e6, output: 0 } }, "embedder");
  await using gateway = new Gateway([model, small, embedder, modelOf({ api: "scripted" }, "free")]);
  const harness = { auxiliary_models: { haiku: "small", ada: "embedder", local: "free" } };
  await using unit = await openUnit(gateway, model, { harness });

  await unit.openai.chat.completions.create(ASK);
  await unit.openai.chat.completions.create({ ...ASK, model: "haiku" });
  await unit.openai.embeddings.create({ model: "ada", input: "x", encoding_format: "float" });
  await assert.rejects(unit.openai.embeddings.create({ model: "other", input: "x" }), /auxiliary_models/);
  const { data } = await unit.openai.embeddings.create({ model: "local", input: ["a", "b", "a"], dimensions: 64 });
  assert.equal(data[0]?.embedding.length, 64);
  assert.deepEqual(data[0].embedding, data[2]?.embedding);
  assert.notDeepEqual(data[0].embedding, data[1]?.embedding);

  assert.deepEqual(
    provider.requests.map(({ body }) => body.model),
    ["real-model", "real-small", "real-embedder"],
  );
  const auxiliary = { small: { inputTokens: 10 }, embedder: { inputTokens: 4, costUsd: 4 } };
  assert.partialDeepStrictEqual((await unit.session.close()).traffic, {
    requests: 1,
    usage: { inputTokens: 10 },
    auxiliary,
  });
});

test("an entry that would leak a password or break every request is refused", () => {
  assert.throws(() => remoteModel("https://me:secret@example.test/v1"), /api_key_env/);
  assert.throws(() => remoteModel("https://example.test/v1/chat/completions"), /only its base/);
  assert.throws(() => remoteModel("https://example.test/v1", { params: { stream: false } }), /cannot be set/);
});
