import assert from "node:assert/strict";
import { test } from "node:test";
import { loopProject } from "../replay/support.ts";
import { tasks } from "../support/agents.ts";
import { REAL_MODEL, realProject, runOn } from "./support.ts";

const LIMITS = { timeout: 1800, budget: { steps: 4 } };

test("llama.cpp fails on a call that the output cap cut short, and the unit is scored on what it left", async () => {
  const project = realProject({
    "models.yaml": { models: { granite: { ...REAL_MODEL, max_output_tokens: 30, retries: 0 } } },
    ...tasks({
      t: { ...LIMITS, prompt: `Use the shell to write this to out.txt: ${"all the work is now done, ".repeat(12)}` },
    }),
  });
  await runOn(project, "minimal");
  const [outcome] = await project.sql(
    "SELECT status, cause, score, u.steps, a.requests FROM units u JOIN attempts a USING (run, unit, attempt)",
  );
  assert.deepEqual(outcome, { status: "scored", cause: "crash", score: 0, steps: 1, requests: 2 });
});

test("a conversation that outgrows llama.cpp's context is scored", async () => {
  const project = realProject({
    ...loopProject(""),
    "models.yaml": { models: { granite: { ...REAL_MODEL, context_window: undefined } } },
    ...tasks({ t: { ...LIMITS, prompt: "Use the bash tool to run this command: seq 1 40000" } }),
  });
  await runOn(project, "loop");
  assert.deepEqual(await project.sql("SELECT status, cause, score, steps FROM units"), [
    { status: "scored", cause: "crash", score: 0, steps: 1 },
  ]);
});
