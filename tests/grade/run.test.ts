import assert from "node:assert/strict";
import { test } from "node:test";
import { FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project, SCRIPTED_MODELS } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { verdictFor } from "./support.ts";

const RUN = ["run", "--name", "graded", "--harnesses", "shell"];

test("a run grades real workspaces, and a broken script is an error rather than a zero", async () => {
  const scripted = (prompt: string) => ({ prompt, checks: [{ script: "check.sh" }] });
  const script = 'if grep -q done out.txt; then echo 1; else echo 0; fi > "$MATRIX_VERDICT_FILE"';
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      linked: "mkdir d && echo done > d/a && ln d/a d/b && ln -s /workspace/d/b out.txt",
      outside: "echo done > /tmp/a && ln -s /tmp/a out.txt",
      odd: scripted(
        `${FINISH}; mkfifo pipe; touch $'new\\nline' $'\\xff' 'a\\b' -- -x $(printf 'x%.0s' {1..250}); chmod 0 out.txt`,
      ),
      planted: scripted("echo 1 | tee reward.txt; ln -s /opt/matrix/grading/private/grader/check.sh out.txt"),
      broken: scripted(FINISH),
    }),
    "tasks/odd/grader/check.sh": script,
    "tasks/planted/grader/check.sh": script,
    "tasks/broken/grader/check.sh": "if then",
  });
  await project.expect(3, ...RUN);
  assert.deepEqual(await project.sql("SELECT task, score, cause FROM units ORDER BY task"), [
    { task: "broken", score: null, cause: "grader" },
    { task: "linked", score: 1, cause: null },
    { task: "odd", score: 1, cause: null },
    { task: "outside", score: 0, cause: null },
    { task: "planted", score: 0, cause: null },
  ]);
});

test("a judge's failure is retried without the agent, and all that it spent is counted apart", async () => {
  const usage = { input: 1_000_000, output: 0 };
  await using provider = await startProvider((request) => ({
    text: request.index < 3 ? "Nice!" : verdictFor(request, 0.5),
    usage,
  }));
  const referee = remoteModel(provider.url, { default: false, price: { input: 1, output: 1 } });
  const project = new Project({
    ...promptRunner(),
    ...tasks({ judged: { prompt: FINISH, judge: { rubric: "Is tidy.", weight: 0.3 } } }),
    "models.yaml": { models: { ...SCRIPTED_MODELS.models, referee }, judge: "referee" },
  });
  await project.expect(3, ...RUN);
  assert.deepEqual(await project.sql("SELECT score, cause FROM units"), [{ score: null, cause: "judge" }]);
  await project.expect(0, ...RUN);
  assert.deepEqual(
    await project.sql("SELECT score, cost_usd, judge_cost_usd, (SELECT count(*) FROM attempts) AS attempts FROM units"),
    [{ score: 0.85, cost_usd: 0, judge_cost_usd: 4, attempts: 1 }],
  );
});
