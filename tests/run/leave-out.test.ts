import assert from "node:assert/strict";
import { test } from "node:test";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

const KEYED_HARBOR_TASK = {
  "tasks/keyed/task.toml": '[verifier.env]\nKEY = "${JUDGE_KEY}"',
  "tasks/keyed/instruction.md": "Do it.",
  "tasks/keyed/environment/Dockerfile": "FROM never-built",
  "tasks/keyed/tests/test.sh": "true",
  "tasks/keyed/solution/solve.sh": "true",
};

test("a task that lacks a variable or a solution does not stop the others", async () => {
  const project = new Project({
    ...tasks({ solved: "Finish.", unsolved: "Finish." }),
    "tasks/solved/solution/solve.sh": FINISH,
    ...KEYED_HARBOR_TASK,
  });
  const { stderr } = await project.expect(0, "run", "--harnesses", "oracle,idle", "--sealed");
  assert.match(stderr, /"keyed" is left out: .* --allow-env JUDGE_KEY\./);
  assert.match(stderr, /oracle skips 1 task with no solution: "unsolved"\n.* × 2 tasks − 1 = 3 units/);
  assert.deepEqual(await project.sql("SELECT task, harness, score FROM units ORDER BY ALL"), [
    { task: "solved", harness: "idle", score: 0 },
    { task: "solved", harness: "oracle", score: 1 },
    { task: "unsolved", harness: "idle", score: 0 },
  ]);

  const alone = await project.expect(0, "run", "--harnesses", "oracle", "--dry-run");
  assert.match(alone.stderr, /"unsolved" is left out: it has no solution.*= 1 unit/s);
});

test("validate reports a task that lacks a variable, instead of stopping", async () => {
  const { stdout } = await new Project(KEYED_HARBOR_TASK).expect(1, "validate");
  assert.match(stdout, /keyed +defect +it cannot run: .*JUDGE_KEY/s);
});
