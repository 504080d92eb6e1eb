import assert from "node:assert/strict";
import { test } from "node:test";
import { lookUp, type Seller, sellerOf } from "../../src/catalog/models/catalogue.ts";
import { KNOWN_PROVIDERS, type ProviderName } from "../../src/catalog/models/known-providers.ts";
import { limitsOf } from "../../src/catalog/models/limits.ts";
import { readModels } from "../../src/catalog/models/model.ts";
import { loadModels } from "../../src/catalog/project.ts";
import { modelDigest } from "../../src/plan/fingerprint.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";
import { completed, defined, withVariables } from "./support.ts";

// Nothing here is called: a model that the catalogue has is never asked about.

const OPUS = "anthropic/claude-opus-5-5";
const OPUS_IN_FULL = { api: "anthropic", base_url: "https://api.anthropic.com/v1", model: "claude-opus-5-5" };

test("a word gives its provider's protocol, address and key, and the rest of it is the model's name", () => {
  const words = [
    OPUS,
    "gemini/gemini-3.8-flash",
    "openai/gpt-6-luna",
    "openrouter/qwen/qwen4-max",
    "vllm/Qwen/Qwen3-8B",
    "ollama/qwen3:8b",
  ];
  assert.deepEqual(
    words
      .map((word) => defined(word))
      .map(({ api, base_url, model, api_key_env }) => [api, base_url, model, api_key_env]),
    [
      ["anthropic", "https://api.anthropic.com/v1", "claude-opus-5-5", "ANTHROPIC_API_KEY"],
      ["gemini", "https://generativelanguage.googleapis.com/v1beta", "gemini-3.8-flash", "GEMINI_API_KEY"],
      ["openai-responses", "https://api.openai.com/v1", "gpt-6-luna", "OPENAI_API_KEY"],
      ["openai-chat", "https://openrouter.ai/api/v1", "qwen/qwen4-max", "OPENROUTER_API_KEY"],
      ["openai-chat", "http://localhost:8000/v1", "Qwen/Qwen3-8B", undefined],
      ["openai-chat", "http://localhost:11434/v1", "qwen3:8b", undefined],
    ],
  );
  using _ = withVariables({ GOOGLE_API_KEY: "second choice", VLLM_API_KEY: "optional" });
  assert.deepEqual(
    [defined("gemini/x").api_key_env, defined("vllm/x").api_key_env],
    ["GOOGLE_API_KEY", "VLLM_API_KEY"],
  );
});

test("another address is read as the provider's own client reads it", () => {
  const cases = [
    ["anthropic", "ANTHROPIC_BASE_URL", "https://proxy.test/claude/", "https://proxy.test/claude/v1"],
    ["anthropic", "ANTHROPIC_BASE_URL", "https://proxy.test/v1", "https://proxy.test/v1"],
    ["openai", "OPENAI_BASE_URL", "https://proxy.test/v1/team/openai", "https://proxy.test/v1/team/openai"],
    ["gemini", "GOOGLE_GEMINI_BASE_URL", "https://proxy.test/google", "https://proxy.test/google/v1beta"],
    ["groq", "GROQ_BASE_URL", "https://proxy.test", "https://proxy.test/openai/v1"],
    ["vllm", "VLLM_BASE_URL", "http://gpu.test:9000", "http://gpu.test:9000/v1"],
    ["ollama", "OLLAMA_HOST", "gpu.test", "http://gpu.test:11434/v1"],
    ["ollama", "OLLAMA_HOST", "0.0.0.0:9000", "http://localhost:9000/v1"],
    ["ollama", "OLLAMA_HOST", ":9000", "http://localhost:9000/v1"],
    ["ollama", "OLLAMA_HOST", "https://gpu.test", "https://gpu.test/v1"],
    ["ollama", "OLLAMA_HOST", " ", "http://localhost:11434/v1"],
  ];
  for (const [provider, variable, value, url] of cases) {
    using _ = withVariables({ [variable]: value });
    assert.equal(defined(`${provider}/x`).base_url, url, `${variable}=${value}`);
  }
  for (const value of ["proxy.test", "https://me:hunter2@proxy.test"]) {
    using _ = withVariables({ OPENAI_BASE_URL: value });
    assert.throws(
      () => defined("openai/x"),
      ({ message }: Error) =>
        message.startsWith("OPENAI_BASE_URL, the address of openai/x: ") && !message.includes(value),
    );
  }
});

test("the catalogue has priced models with windows for every hosted provider", async () => {
  for (const [provider, { url, isSelfHosted }] of Object.entries(KNOWN_PROVIDERS)) {
    const seller = sellerOf({ provider: provider as ProviderName, base_url: url });
    assert.equal(seller, isSelfHosted ? undefined : provider);
    assert.equal(sellerOf({ base_url: url }), seller);
    if (!seller) continue;
    const all = await Promise.all((await lookUp(seller, "")).names.slice(0, 9).map((name) => lookUp(seller, name)));
    assert.ok(
      all.some(({ facts }) => facts?.price && facts.context_window),
      provider,
    );
  }
});

test("a word, a short entry and a full one take the same from the catalogue, and are the same model", async () => {
  const all = [await completed(OPUS), await completed("opus", { model: OPUS }), await completed("opus", OPUS_IN_FULL)];
  for (const model of all) {
    assert.deepEqual(model.price, { input: 4, output: 20, cache_read: 0.2, cache_write: 5 });
    assert.deepEqual(limitsOf(model), { context_window: 1_000_000, max_output_tokens: 128_000 });
    // What the gateway enforces.
    assert.deepEqual([model.context_window, model.max_output_tokens], [undefined, undefined]);
    // That of the full entry before there was a catalogue.
    assert.equal(modelDigest(model), "42151150da742956");
  }
});

test("a company's cloud has its own prices", async () => {
  const inputPriceAt = async (base_url: string, model: string) =>
    (await completed("m", { api: "anthropic", base_url, model })).price?.input;
  assert.equal(
    await inputPriceAt("https://bedrock-runtime.eu-west-1.amazonaws.com", "eu.anthropic.claude-opus-5-5"),
    4.4,
  );
  assert.equal(await inputPriceAt("https://ours.openai.azure.com/openai/v1", "gpt-6-sol"), 2);
  assert.equal(await inputPriceAt("https://api.anthropic.com.proxy.test/v1", "claude-opus-5-5"), undefined);
});

test("an entry overrides each fact", async () => {
  const own = { price: { input: 1, output: 2 }, context_window: 100_000, max_output_tokens: 500, images: true };
  const model = await completed("deepseek/deepseek-v4-pro", own);
  assert.deepEqual({ price: model.price, ...limitsOf(model), images: model.images }, own);
  assert.equal(
    (await completed("fast", { model: "openai/gpt-6-sol", params: { service_tier: "priority" } })).price,
    undefined,
  );
});

test("a model that takes no images is given none, and keeps its digest", async () => {
  const word = "deepseek/deepseek-v4-pro";
  const [listed, written] = [await completed(word), await completed(word, { images: false })];
  assert.deepEqual([listed.images, written.images], [false, false]);
  assert.equal(modelDigest(listed), modelDigest(defined(word)));
  assert.equal(modelDigest(written), modelDigest(defined(word, { images: false })));
});

test("harnesses are told only limits that a call can use", async () => {
  assert.equal(limitsOf(await completed("openai/gpt-5.4-mini")).context_window, 272_000);
  assert.deepEqual(limitsOf(await completed("mistral/mistral-medium-latest")), {
    context_window: 262_144,
    max_output_tokens: undefined,
  });
  assert.equal(limitsOf(await completed(OPUS, { context_window: 100_000 })).max_output_tokens, undefined);
});

test("a slip gets a suggestion, and a newer model runs with no facts", async () => {
  for (const slip of ["anthropic/claude-opus-5.5", "anthropic/claude-opsu-5-5", "antropic/claude-opus-5-5"]) {
    await assert.rejects(completed(slip), { message: /Did you mean "anthropic\/claude-opus-5-5"\?/ });
  }
  await assert.rejects(completed("google/gemini-4-neon"), /The providers are: openai, anthropic, gemini,/);
  await assert.rejects(completed("claude-opus"), /nothing matches "claude-opus"\. Name one model with its provider/);
  await assert.rejects(completed("anthropic/*"), /nothing matches "anthropic\/\*"/);

  for (const model of [
    await completed("anthropic/claude-opus-5-9"),
    await completed("anthropic/claude-opsu-5-5", {}),
  ]) {
    assert.deepEqual([model.price, limitsOf(model).context_window, model.images], [undefined, undefined, true]);
  }
});

test("an entry with neither `api` nor a word is refused at its place", () => {
  const { path } = new Project({ "models.yaml": "models:\n  mine:\n    model: antropic/claude-opus-5-5\n" });
  assert.throws(() => loadModels(path, {}), /models.yaml:2:3: models.mine: has no `api`.*Did you mean "anthropic\//);
});

test("the catalogue prices every hosted entry of the shipped file", async () => {
  const { entries } = readModels(assetPath("models.yaml"));
  const hosted = entries.filter((entry) => entry.api !== "scripted").filter((entry) => sellerOf(entry));
  assert.ok(hosted.length >= 7);
  for (const entry of hosted) {
    const { facts } = await lookUp(sellerOf(entry) as Seller, entry.model);
    assert.ok(facts?.price && facts.context_window, entry.name);
  }
});
