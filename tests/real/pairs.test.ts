import assert from "node:assert/strict";
import { test } from "node:test";
import { tasks } from "../support/agents.ts";
import { REAL_MODEL, realProject } from "./support.ts";

test("a real server's pair works, and a wrong address costs one unit and is named with its remedy", async (context) => {
  const misplaced = { ...REAL_MODEL, base_url: REAL_MODEL.base_url.replace("/v1", "/api/v1") };
  const project = realProject({
    "models.yaml": { models: { granite: REAL_MODEL, misplaced } },
    ...tasks({
      t: { prompt: "Use the shell to write the word done to out.txt.", timeout: 1800, budget: { steps: 3 } },
    }),
  });
  const remedy = /failed with 404.*Check `model` and `base_url`/;

  const check = await project.expect(1, "harness", "check", "minimal", "--models", "*", "--format", "json");
  context.diagnostic(check.stdout + check.stderr);
  assert.partialDeepStrictEqual(JSON.parse(check.stdout), [
    { model: "granite", works: true },
    { model: "misplaced", works: false, steps: 0 },
  ]);
  assert.match(check.stderr, remedy);

  const { stderr } = await project.expect(3, "run", "--harnesses", "minimal", "--repeats", "3");
  context.diagnostic(stderr);
  assert.match(stderr, remedy);
  assert.deepEqual(await project.sql("SELECT model, status, count(*) AS n FROM units GROUP BY ALL ORDER BY ALL"), [
    { model: "granite", status: "scored", n: 3 },
    { model: "misplaced", status: "error", n: 1 },
    { model: "misplaced", status: "pending", n: 2 },
  ]);
});
