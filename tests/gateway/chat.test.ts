import assert from "node:assert/strict";
import { test } from "node:test";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import { ASK, unitWith } from "./support.ts";

test("usage and cost equal the provider's own, streamed and not", async () => {
  const price = { input: 2, output: 10, cache_read: 0.5 };
  await using unit = await unitWith(() => ({ text: "Hi", usage: { input: 1000, output: 100, cached: 400 } }), {
    price,
  });
  await unit.openai.chat.completions.create(ASK);
  for await (const chunk of await unit.openai.chat.completions.create({ ...ASK, stream: true })) {
    assert.equal(chunk.choices.length, 1, "a client that asked for no usage gets no chunk without choices");
  }
  const { traffic, finalText } = await unit.session.close();
  const { inputTokens, outputTokens, cacheReadTokens, costUsd } = traffic.usage;
  assert.deepEqual({ input: inputTokens, output: outputTokens, cached: cacheReadTokens }, unit.provider.usage);
  assert.equal(costUsd, (2 * (600 * 2 + 400 * 0.5 + 100 * 10)) / 1e6);
  assert.deepEqual([traffic.requests, traffic.replies, finalText], [2, 2, "Hi"]);
});

test("a judge's client is retried, pinned and metered like a harness", async () => {
  await using unit = await unitWith(({ index }) => (index === 0 ? { status: 503 } : "Fair."), { retries: 1 });
  const { client, usage } = await unit.gateway.clientFor(unit.model as RemoteModel);
  assert.equal((await client.chat.completions.create(ASK)).choices[0]?.message.content, "Fair.");
  assert.equal(unit.provider.requests[1]?.body.model, "real-model");
  assert.equal(usage().inputTokens, unit.provider.usage.input);
});
