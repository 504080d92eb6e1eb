import assert from "node:assert/strict";
import { test } from "node:test";
import { ASK_MODEL, FINISH, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

test("a run keeps an auxiliary model's tokens apart and counts its cost, and refuses an unknown one", async () => {
  await using provider = await startProvider(() => ({ text: "Hi.", usage: { input: 1e6, output: 0 } }));
  const models = {
    large: remoteModel(provider.url, { price: { input: 10, output: 0 } }),
    small: remoteModel(provider.url, { price: { input: 1, output: 0 }, default: false }),
  };
  const harness = (name: string) => ({
    "harnesses/two/harness.yaml": { run: 'bash "$MATRIX_PROMPT_FILE"', auxiliary_models: { helper: name } },
  });
  const prompt = `${ASK_MODEL}; ${ASK_MODEL.replace("hard-coded", "helper")}; ${FINISH}`;
  const project = new Project({ "models.yaml": { models }, ...harness("smal"), ...tasks({ t: prompt }) });
  assert.match((await project.expect(2, "run")).stderr, /harness\.yaml:\d+.*no model named "smal"/);

  project.write(harness("small"));
  await project.expect(0, "run");
  assert.deepEqual(
    await project.sql("SELECT input_tokens, auxiliary_input_tokens, cost_usd, auxiliary_cost_usd FROM attempts"),
    [{ input_tokens: 1e6, auxiliary_input_tokens: 1e6, cost_usd: 11, auxiliary_cost_usd: 1 }],
  );
});
