import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { verdictFor } from "../grade/support.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

test("new checks and another judge grade stored evidence, with no agent or engine, and earlier grades stay", async () => {
  await using agent = await startProvider();
  await using judges = await startProvider((request) => verdictFor(request, request.body.model === "harsh" ? 0 : 1));
  const judge = (model: string) => remoteModel(judges.url, { model, default: false });
  const prompt = `${ASK_MODEL}; ${FINISH}`;
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(agent.url), kind: judge("kind"), harsh: judge("harsh") }, judge: "kind" },
    ...promptRunner("openai-chat"),
    ...tasks({ checked: prompt, judged: { prompt, judge: { rubric: "Is thorough.", weight: 0.25 } } }),
  });
  await project.expect(0, "run", "--name", "r");

  project.write(tasks({ checked: { prompt, checks: [{ file: "out.txt", contains: "finished" }] } }));
  rmSync(join(project.path, "harnesses"), { recursive: true });
  project.env = { DOCKER_HOST: "unix:///nowhere.sock" };
  const { stderr } = await project.expect(0, "regrade", "--judge", "harsh");
  assert.match(stderr, /graded 2 units again, 2 with a new score/);
  assert.deepEqual(await project.sql("SELECT score FROM units ORDER BY task"), [{ score: 0 }, { score: 0.75 }]);
  assert.deepEqual(await project.sql("SELECT score FROM grades WHERE grade = 1"), [{ score: 1 }, { score: 1 }]);
  assert.equal(agent.requests.length, 2);

  project.write(tasks({ checked: "Another question." }));
  assert.match((await project.expect(2, "regrade", "r")).stderr, /checked\/task.yaml: the prompt is not the one/);

  const grades = await project.sql("SELECT * FROM grades ORDER BY ALL");
  project.write({
    ...tasks({ checked: { prompt, checks: [{ script: "check.sh" }] } }),
    "tasks/checked/grader/check.sh": "true",
  });
  assert.match((await project.expect(2, "regrade", "r")).stderr, /nowhere\.sock/);
  project.env = {};
  assert.match((await project.expect(2, "regrade", "r", "--runtime", "absent")).stderr, /no runtime "absent"/);
  assert.deepEqual(await project.sql("SELECT * FROM grades ORDER BY ALL"), grades);
});
