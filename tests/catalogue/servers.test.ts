/** The servers are stand-ins, with the fields that the real ones send. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { limitsOf } from "../../src/catalog/models/limits.ts";
import type { Model } from "../../src/catalog/models/model.ts";
import { FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { completed, serve, withVariables } from "./support.ts";

const FREE = { input: 0, output: 0 };

const listing = (...data: object[]) => ({ "GET /v1/models": { object: "list", data } });
const factsOf = (model: Model) => [limitsOf(model).context_window, model.images, model.price];

test("vLLM tells its window, and a hosted model's name brings no hosted price", async () => {
  using server = await serve(listing({ id: "gpt-6-sol", owned_by: "vllm", max_model_len: 40_960 }));
  using _ = withVariables({ VLLM_BASE_URL: server.origin, OPENAI_BASE_URL: `${server.origin}/v1`, VLLM_API_KEY: "k" });
  assert.deepEqual(factsOf(await completed("vllm/gpt-6-sol")), [40_960, true, FREE]);
  const inFull = remoteModel(`${server.origin}/v1`, { model: "gpt-6-sol" });
  assert.deepEqual(factsOf(await completed("mine", inFull)), [40_960, true, undefined]);
  assert.deepEqual(server.keys, ["Bearer k", undefined]);

  await completed("mine", { ...inFull, context_window: 8000 });
  await completed("mine", { ...inFull, api_key_env: "MATRIX_UNSET_KEY" });
  assert.equal(server.asked.length, 2);
  await completed("mine", { ...inFull, headers: { authorization: "Token $VLLM_API_KEY" } });
  assert.equal(server.keys.at(-1), "Token k");
  await assert.rejects(completed("vllm/gpt6-sol"), /Did you mean "vllm\/gpt-6-sol"/);
});

test("llama.cpp tells the window of one slot, under any name", async () => {
  using server = await serve({
    ...listing({ id: "granite.gguf", owned_by: "llamacpp", meta: { n_ctx_train: 131_072 } }),
    "GET /props": { default_generation_settings: { n_ctx: 16_384 }, modalities: { vision: false } },
  });
  assert.deepEqual(factsOf(await completed("mine", remoteModel(`${server.origin}/v1`))), [16_384, false, undefined]);
});

test("Ollama tells the window that it loads a model with, and a dry run loads none", async () => {
  const models: object[] = [];
  using server = await serve({
    ...listing({ id: "qwen3:latest", owned_by: "library" }),
    "POST /api/show": { capabilities: ["completion", "tools"], model_info: { "qwen3.context_length": 40_960 } },
    "GET /api/ps": { models },
    "POST /api/generate": (body) => {
      assert.deepEqual(body, { model: "qwen3" });
      models.push({ name: "qwen3:latest", context_length: 4096 });
      return { done: true, done_reason: "load" };
    },
  });
  using _ = withVariables({ OLLAMA_HOST: new URL(server.origin).host });
  const project = new Project({ ...promptRunner("openai-chat"), ...tasks({ one: FINISH }) });
  const { stderr } = await project.expect(0, "run", "--models", "ollama/qwen3", "--dry-run");
  assert.match(stderr, /^ollama\/qwen3: \$0 in and \$0 out per million tokens, no known window, no images/);
  assert.deepEqual(factsOf(await completed("ollama/qwen3")), [4096, false, FREE]);
});

test("LM Studio tells the window of a model that is loaded", async () => {
  const loaded_instances = [{ id: "loaded", config: { context_length: 8192 } }];
  const models = [
    { key: "loaded", max_context_length: 32_768, loaded_instances, capabilities: { vision: true } },
    { key: "stored", max_context_length: 32_768, loaded_instances: [], capabilities: { vision: false } },
  ];
  using server = await serve({ "GET /api/v1/models": { models } });
  using _ = withVariables({ LM_STUDIO_BASE_URL: `${server.origin}/v1` });
  assert.deepEqual(factsOf(await completed("lm-studio/loaded")), [8192, true, FREE]);
  assert.deepEqual(factsOf(await completed("lm-studio/stored")), [undefined, false, FREE]);
});

test("OpenRouter is asked about a model that is newer than the catalogue, and no other", async () => {
  const overrides = [{ min_prompt_tokens: 200_000, prompt: "0.0000014" }];
  const data = [
    {
      id: "lab/new-9",
      context_length: 500_000,
      top_provider: { max_completion_tokens: 64_000 },
      architecture: { input_modalities: ["text"] },
      pricing: { prompt: "0.0000007", completion: "0.000003", input_cache_read: "0.00000007", overrides },
    },
    { id: "openrouter/picks", context_length: 2_000_000, pricing: { prompt: "-1", completion: "-1" } },
  ];
  using server = await serve({ "GET /api/v1/models": { data } });
  using _ = withVariables({ OPENROUTER_BASE_URL: server.origin, OPENROUTER_API_KEY: "k" });
  await completed("openrouter/anthropic/claude-opus-5.5");
  assert.deepEqual(server.asked, []);

  const model = await completed("openrouter/lab/new-9");
  const rates = { input: 0.7, output: 3, cache_read: 0.07 };
  assert.deepEqual(JSON.parse(JSON.stringify(model.facts)), {
    source: "the server",
    price: { ...rates, tiers: [{ above: 200_000, ...rates, input: 1.4 }] },
    context_window: 500_000,
    max_output_tokens: 64_000,
    images: false,
  });
  assert.deepEqual(factsOf(await completed("openrouter/openrouter/picks")), [2_000_000, true, undefined]);
});

test("a server that tells nothing, or nonsense, changes nothing", async () => {
  const nonsense = listing({ id: "pinned", max_model_len: "$(reboot)", pricing: { prompt: "1", completion: "1" } });
  for (const routes of [{}, { "GET /v1/models": "<html>" }, { "GET /v1/models": { data: [null, 7] } }, nonsense]) {
    using server = await serve(routes);
    const model = await completed("mine", remoteModel(`${server.origin}/v1`));
    assert.deepEqual([model.facts, model.price], [undefined, undefined]);
  }
});
