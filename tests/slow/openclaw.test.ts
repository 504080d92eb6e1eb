import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "../support/project.ts";

const SOLUTION = `
found=$(ls -A; command -v python3 node)
echo $found >found.txt
echo Done.`;

test("OpenClaw's shell has the task's own commands, and its workspace only the task's files", async () => {
  const project = new Project({
    "tasks/look/task.yaml": {
      prompt: "Say what you find.",
      // Folders that a login shell would drop.
      env: { PATH: "/workspace/bin:/usr/bin:/bin" },
      checks: [{ file: "found.txt", equals: "bin /workspace/bin/python3" }, { answer: "Done." }],
    },
    "tasks/look/workspace/bin/python3": "#!/bin/sh\n",
    "tasks/look/solution/solve.sh": `chmod +x bin/python3${SOLUTION}`,
  });
  await project.expect(0, "run", "--harnesses", "openclaw");
  assert.deepEqual(await project.sql("select score, cause from units"), [{ score: 1, cause: null }]);
});
