/** Words through the command line and the library, with stand-in providers at the addresses in their variables. */

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { plan } from "../../src/index.ts";
import type { PlanRecord } from "../../src/results/records.ts";
import { verdictFor } from "../grade/support.ts";
import { ASK_MODEL, FINISH, PROMPT_RUNNER_PER_MODEL, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { serve, withVariables } from "./support.ts";

const OPUS = "anthropic/claude-opus-5-5";
const JUDGE = "deepseek/deepseek-v4-pro";
const HELPER = "mistral/mistral-small-latest";
const TELL = 'echo -n $MATRIX_MODEL $MATRIX_CONTEXT_WINDOW $MATRIX_MAX_OUTPUT_TOKENS >"$MATRIX_ANSWER_FILE"';

function editPlan(project: Project, run: string, edit: (plan: PlanRecord) => void): void {
  const path = join(project.path, "results", "runs", run, "plan.json");
  const saved = JSON.parse(readFileSync(path, "utf8"));
  edit(saved);
  writeFileSync(path, JSON.stringify(saved));
}

test("with no models.yaml, words are the model, the judge and a helper, and a run keeps their prices and limits", async () => {
  const outputLimits: unknown[] = [];
  using anthropic = await serve({
    "POST /v1/messages": ({ max_tokens }) => ({
      id: `msg_${outputLimits.push(max_tokens)}`,
      type: "message",
      content: [{ type: "text", text: "Hello." }],
      stop_reason: "end_turn",
      usage: { input_tokens: 10_000, output_tokens: 1000 },
    }),
  });
  const usage = { input: 100_000, output: 10_000 };
  await using others = await startProvider((request) => ({
    text: JUDGE.endsWith(request.body.model) ? verdictFor(request, 1) : "Helped.",
    usage,
  }));
  const prompt = [ASK_MODEL, ASK_MODEL.replace("hard-coded", "small"), TELL, FINISH].join("\n");
  const project = new Project({
    "harnesses/shell/harness.yaml": { run: 'bash "$MATRIX_PROMPT_FILE"', auxiliary_models: { small: HELPER } },
    ...tasks({ one: { prompt, judge: { rubric: "It is done." } } }),
  });
  rmSync(join(project.path, "models.yaml"));
  const flags = ["--name", "words", "--models", OPUS, "--judge", JUDGE, "--max-cost", "50"];
  project.env = { ANTHROPIC_BASE_URL: anthropic.origin, DEEPSEEK_BASE_URL: others.url, MISTRAL_BASE_URL: others.url };
  assert.match((await project.expect(2, "run", ...flags)).stderr, /claude-opus-5-5: ANTHROPIC_API_KEY is not set/);

  Object.assign(project.env, { ANTHROPIC_API_KEY: "key-a", DEEPSEEK_API_KEY: "key-d", MISTRAL_API_KEY: "key-m" });
  const { stderr } = await project.expect(0, "run", ...flags);
  assert.match(stderr, /^anthropic\/claude-opus-5-5: \$4 in and \$20 out per million tokens, a window of 1,000,000 \(/);
  assert.deepEqual(
    others.requests.map(({ headers }) => headers.authorization),
    ["Bearer key-m", "Bearer key-d"],
  );

  // As if an older catalogue had made the run.
  editPlan(project, "words", ({ models: [{ digest }], facts = {} }) => {
    assert.equal(Object.keys(facts).length, 3);
    facts[digest] = { price: { input: 8, output: 40 }, context_window: 200_000 };
  });
  await project.expect(0, "run", "--name", "words", "--repeats", "2");
  const rows = await project.sql(`
    SELECT answer, round(units.cost_usd, 6) AS usd, round(units.judge_cost_usd, 6) AS judge, score
    FROM units JOIN attempts USING (unit) ORDER BY units.repeat`);
  // The helper costs 0.015 + 0.006, and the judge 0.132 + 0.0396.
  assert.deepEqual(rows, [
    { answer: "claude-opus-5-5 1000000 128000", usd: 0.081, judge: 0.1716, score: 1 },
    { answer: "claude-opus-5-5 200000", usd: 0.141, judge: 0.1716, score: 1 },
  ]);
  assert.deepEqual(outputLimits, [128_000, 16_384]);

  const replay = async (...more: string[]) =>
    JSON.parse((await project.expect(0, "replay", "--where", "repeat=2", "--format", "json", ...more)).stdout);
  assert.equal((await replay()).now.score, 1);
  assert.equal(anthropic.asked.length, 2);
  const live = await replay("--from-step", "0");
  assert.match(JSON.stringify(live), /"paidUsd":0\.141/);
});

test("a resume asks the server again, and a finished run does not", async () => {
  const listed = { id: "local", max_model_len: 4096 };
  using server = await serve({ "GET /v1/models": { data: [listed] } });
  const project = new Project({ ...PROMPT_RUNNER_PER_MODEL, ...tasks({ one: `${TELL}; ${FINISH}` }) });
  project.env = { VLLM_BASE_URL: server.origin };
  await project.expect(0, "run", "--name", "local", "--models", "vllm/local");
  listed.max_model_len = 65_536;
  await project.expect(0, "run", "--name", "local");
  await project.expect(0, "run", "--name", "local", "--repeats", "2");
  assert.deepEqual(await project.sql("SELECT answer FROM attempts ORDER BY repeat"), [
    { answer: "local 4096" },
    { answer: "local 65536" },
  ]);
  assert.equal(server.asked.length, 2);
});

test("the library takes words, a newer model needs a price only under a cost limit, and its key cannot be granted", async () => {
  const { path: project } = new Project({ ...promptRunner("openai-chat"), ...tasks({ one: FINISH }) });
  using _ = withVariables({ ANTHROPIC_API_KEY: "a-long-enough-key" });
  const models = [OPUS, "anthropic/claude-opus-9"];
  assert.deepEqual(
    (await plan({ project, models })).units.map(({ model }) => model),
    models,
  );
  await assert.rejects(plan({ project, models, maxCost: 1 }), {
    message: /^anthropic\/claude-opus-9: has no price[^\n]*$/,
  });
  await assert.rejects(plan({ project, models, allowEnv: ["ANTHROPIC_API_KEY"] }), /it holds the key/);
});

test("the server of a model or judge that no unit calls is not asked", async () => {
  using server = await serve({});
  const project = new Project({ ...promptRunner("openai-chat"), ...tasks({ one: FINISH }) });
  project.env = { VLLM_BASE_URL: server.origin };
  await project.expect(0, "run", "--dry-run", "--judge", "vllm/judge");
  await project.expect(0, "run", "--dry-run", "--models", "vllm/local", "--harnesses", "idle");
  assert.deepEqual(server.asked, []);
});
