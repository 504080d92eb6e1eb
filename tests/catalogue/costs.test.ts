/** Each call goes through the gateway to a stand-in, which reports its usage as the provider does. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { calculateCost } from "@earendil-works/pi-ai/models";
import { getBuiltinModel } from "@earendil-works/pi-ai/providers/all";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { ASK, accountInto, openUnit } from "../gateway/support.ts";
import { completed, type Routes, serve } from "./support.ts";

/** `input` is the part that is neither read from the cache nor written to it. `hour` is a part of `written`. */
interface Counts {
  input: number;
  output: number;
  read?: number;
  written?: number;
  hour?: number;
}

function routesFor(model: string, { input, output, read = 0, written = 0, hour = 0 }: Counts, more = {}): Routes {
  const all = input + read + written;
  const details = { cached_tokens: read, cache_write_tokens: written };
  return {
    "POST /v1/messages": {
      type: "message",
      content: [{ type: "text", text: "Done." }],
      stop_reason: "end_turn",
      usage: {
        input_tokens: input,
        output_tokens: output,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: written,
        cache_creation: { ephemeral_5m_input_tokens: written - hour, ephemeral_1h_input_tokens: hour },
      },
    },
    "POST /v1/responses": {
      status: "completed",
      output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }],
      usage: { input_tokens: all, input_tokens_details: details, output_tokens: output },
    },
    "POST /v1/chat/completions": {
      choices: [{ index: 0, message: { role: "assistant", content: "Done." }, finish_reason: "stop" }],
      usage: { prompt_tokens: all, prompt_tokens_details: details, completion_tokens: output, ...more },
    },
    [`POST /v1/models/${model}:generateContent`]: {
      candidates: [{ content: { role: "model", parts: [{ text: "Done." }] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: all, cachedContentTokenCount: read, candidatesTokenCount: output },
    },
  };
}

/** As it is recorded, which must also be what the run's budget is charged. */
async function costOf(listed: RemoteModel, counts: Counts, more?: object): Promise<number> {
  using provider = await serve(routesFor(listed.model, counts, more));
  const model = { ...listed, base_url: `${provider.origin}/v1`, retries: 0 };
  const paid: number[] = [];
  await using gateway = new Gateway([model]);
  await using unit = await openUnit(gateway, model, { runBudget: accountInto(paid) });
  await unit.openai.chat.completions.create(ASK);
  const { costUsd } = (await unit.session.close()).traffic.usage;
  assert.deepEqual(paid, [costUsd]);
  return costUsd as number;
}

function assertSame(actual: number, expected: number, what: string): void {
  assert.ok(expected > 0 && Math.abs(actual - expected) < 1e-12, `${what}: ${actual} is not ${expected}`);
}

const CASES: [word: string, Counts][] = [
  ["anthropic/claude-opus-5-5", { input: 1234, output: 567 }],
  ["anthropic/claude-opus-5-5", { input: 12, output: 900, read: 700_000 }],
  ["anthropic/claude-opus-5-5", { input: 12, output: 900, written: 30_000 }],
  ["anthropic/claude-opus-5-5", { input: 12, output: 900, written: 30_000, hour: 30_000 }],
  ["anthropic/claude-sonnet-5-5", { input: 5, output: 321, read: 80_000, written: 9000, hour: 4000 }],
  ["anthropic/claude-haiku-5-5", { input: 100_000, output: 2000 }],
  ["anthropic/claude-haiku-5-5", { input: 100_001, output: 2000 }],
  ["anthropic/claude-haiku-5-5", { input: 3, output: 50, read: 60_000, written: 5000, hour: 5000 }],
  ["anthropic/claude-haiku-5-5", { input: 3, output: 50, read: 95_000, written: 6000, hour: 1000 }],
  ["openai/gpt-5.4", { input: 272_000, output: 4000 }],
  ["openai/gpt-5.4", { input: 1, output: 4000, read: 272_000 }],
  ["openai/gpt-5.4-mini", { input: 800, output: 60, read: 10_240 }],
  ["openai/gpt-6-luna", { input: 40, output: 700, read: 20_000, written: 3000 }],
  ["openai/gpt-6-sol", { input: 40, output: 700, read: 300_000, written: 3000 }],
  ["gemini/gemini-3.1-pro-preview", { input: 150_000, output: 900, read: 50_000 }],
  ["gemini/gemini-3.1-pro-preview", { input: 150_001, output: 900, read: 50_000 }],
  ["gemini/gemini-3.8-flash", { input: 2000, output: 100, read: 8000 }],
  ["deepseek/deepseek-v4-pro", { input: 700, output: 3000, read: 64_000 }],
  ["dashscope/qwen3.7-flash", { input: 20_000, output: 500 }],
  ["dashscope/qwen3.7-flash", { input: 20_000, output: 500, read: 100_000 }],
  ["dashscope/qwen3.7-flash", { input: 20_000, output: 500, read: 250_000, written: 4000 }],
  ["mistral/mistral-large-4", { input: 3000, output: 250, read: 1024 }],
  ["openrouter/qwen/qwen3.7-plus", { input: 300_000, output: 250 }],
  ["xai/grok-4.7", { input: 1000, output: 250, read: 210_000 }],
];

/** Where the catalogue itself keeps a word's model. */
function listedAs(word: string) {
  const [, provider, id] = /^(.+?)\/(.+)$/.exec(word) ?? [];
  const place = { gemini: ["google", id], dashscope: ["vercel-ai-gateway", `alibaba/${id}`] }[provider];
  return getBuiltinModel(...((place ?? [provider, id]) as ["openai", "gpt-5.4"]));
}

test(`${CASES.length} costs across tiers and caches equal the catalogue's own calculation`, async () => {
  for (const [word, counts] of CASES) {
    const { input, output, read = 0, written = 0, hour } = counts;
    const usage = { input, output, cacheRead: read, cacheWrite: written, cacheWrite1h: hour, cost: {} };
    const { total } = calculateCost(listedAs(word), usage as Parameters<typeof calculateCost>[1]);
    assertSame(await costOf(await completed(word), counts), total, `${word} ${JSON.stringify(counts)}`);
  }
});

test("costs equal those worked out from published prices", async () => {
  const worked: [string, Counts, usd: number][] = [
    // $4 in, $0.20 read, $5 written for five minutes, $8 for an hour, $20 out: 0.004 + 0.02 + 0.03 + 0.032 + 0.04
    ["anthropic/claude-opus-5-5", { input: 1000, read: 100_000, written: 10_000, hour: 4000, output: 2000 }, 0.126],
    // Five times $0.10 and $0.50 above 100,000 tokens: 0.1 + 0.025
    ["anthropic/claude-haiku-5-5", { input: 200_000, output: 10_000 }, 0.125],
    // $5 in, $0.50 read and $22.50 out above 272,000 tokens: 0.5 + 0.1 + 0.225
    ["openai/gpt-5.4", { input: 100_000, read: 200_000, output: 10_000 }, 0.825],
    // $4 in and $18 out above 200,000 tokens: 1 + 0.018
    ["gemini/gemini-3.1-pro-preview", { input: 250_000, output: 1000 }, 1.018],
  ];
  for (const [word, counts, usd] of worked) assertSame(await costOf(await completed(word), counts), usd, word);
});

test("an entry's price replaces the catalogue's whole, and the provider's own figure comes before both", async () => {
  const price = { input: 1, output: 2, cache_write_1h: 3, tiers: [{ above: 500_000, input: 10, output: 20 }] };
  const own = await completed("anthropic/claude-haiku-5-5", { price });
  assertSame(await costOf(own, { input: 200_000, written: 1000, hour: 1000, output: 1000 }), 0.205, "below its tier");
  assertSame(await costOf(own, { input: 100_000, read: 500_000, output: 1000 }), 6.02, "in its tier");
  const routed = await completed("openrouter/qwen/qwen3.7-plus", { price });
  assertSame(await costOf(routed, { input: 1000, output: 1000 }, { cost: 0.0421 }), 0.0421, "reported");
});

test("cached input with no listed price of its own is not taken to be free", async () => {
  const model = await completed("openai/gpt-5.4-pro");
  assertSame(await costOf(model, { input: 1000, read: 9000, output: 1000 }), 0.48, "$30 in and $180 out");
});
