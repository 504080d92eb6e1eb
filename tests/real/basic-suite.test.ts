import assert from "node:assert/strict";
import { test } from "node:test";
import { realProject, runOn } from "./support.ts";

const project = realProject();
await runOn(project, "minimal", "--tasks", "@bundled", "--where", "suite=basic");

test("with minimal, the model scores between 0.2 and 0.8 on at least 30 basic tasks", async () => {
  const [{ tasks, score }] = await project.sql("SELECT count(score) AS tasks, avg(score) AS score FROM units");
  assert.ok(Number(tasks) >= 30, `${tasks} tasks were scored`);
  assert.ok(Number(score) >= 0.2 && Number(score) <= 0.8, `it scored ${score}`);
});

test("no unit ends by the clock, and each has the server's count of tokens", async () => {
  const odd = await project.sql(`
    SELECT task, cause, steps, input_tokens, output_tokens FROM units
    WHERE (coalesce(cause, 'budget') = 'budget' AND input_tokens > 100 AND output_tokens BETWEEN 1 AND 300 * steps) IS NOT TRUE`);
  assert.deepEqual(odd, []);
});

test("its commands succeed and fail, and the rules explain some of its failures", async () => {
  const outcomes = await project.sql("SELECT DISTINCT failed FROM tool_calls WHERE failed IS NOT NULL ORDER BY failed");
  assert.deepEqual(outcomes, [{ failed: false }, { failed: true }]);
  assert.notDeepEqual(await project.sql("SELECT label FROM failures WHERE label <> 'unexplained'"), []);
});
