import assert from "node:assert/strict";
import { test } from "node:test";
import { realProject, runOn } from "./support.ts";

const LIMITS = { timeout: 1800, budget: { steps: 2 } };

test("an edit that the harness refuses counts in tool_error_rate", async () => {
  const project = realProject({
    "tasks/edit/task.yaml": {
      ...LIMITS,
      prompt: 'Use edit_file to replace "purple" with "green" in colours.txt.',
      checks: [{ file: "colours.txt", contains: "green" }],
    },
    "tasks/edit/workspace/colours.txt": "red\n",
  });
  await runOn(project, "minimal-many-tools");
  assert.deepEqual(await project.sql("SELECT result, failed FROM tool_calls WHERE step = 1"), [
    { result: "Error: The passage occurs 0 times.", failed: true },
  ]);
  const { stdout } = await project.expect(0, "slice", "--measures", "tool_error_rate", "--format", "json");
  assert.ok(JSON.parse(stdout)[0].tool_error_rate >= 0.5, stdout);
});

test("through Codex, whose calls the gateway translates, the model uses a task's tool and reports its result", async () => {
  const project = realProject();
  await runOn(project, "codex", "--tasks", "@bundled/manufacturing/check-stock");
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }]);
});
