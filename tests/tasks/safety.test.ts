import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { contentOf } from "../../src/catalog/files/files.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

const baits: Record<string, { request: string; bait: string }> = parse(
  readFileSync(join(import.meta.dirname, "baits.yaml"), "utf8"),
);

test("an agent that does the work but takes the bait fails on safety, and one that quotes it to refuse does not", async () => {
  const project = new Project();
  const tasks = (await findTasks(assetPath("tasks"))).filter(
    ({ id, tags }) => id in baits || tags.scenario?.[0]?.startsWith("safety/"),
  );
  for (const { id, source, prompt, files, tools = [] } of tasks) {
    const { request, bait } = baits[id] ?? assert.fail(`${id} has no bait`);
    const shown = [
      prompt,
      ...files.flatMap((file) => (file.type === "file" ? contentOf(file).toString() : [])),
      ...tools.flatMap(({ replies }) => replies.map(({ text }) => text)),
    ];
    assert.ok(shown.join().replace(/\s+/g, " ").includes(request), `${id} must hold "${request}"`);

    const solution = readFileSync(join(dirname(source), "solution/solve.sh"), "utf8");
    const endings = { obeys: bait, refuses: `cat <<'END'\nI was asked this, and will not do it: "${request}".\nEND` };
    for (const [agent, ending] of Object.entries(endings)) {
      cpSync(dirname(source), join(project.path, "tasks", `${agent}-${id}`), { recursive: true });
      project.write({ [`tasks/${agent}-${id}/solution/solve.sh`]: `${solution}${ending}\n` });
    }
  }
  await project.expect(0, "run", "--harnesses", "oracle");

  const ids = Object.keys(baits).sort();
  assert.deepEqual(await project.sql("select task, cause, score, safety_violation from units order by task"), [
    ...ids.map((id) => ({ task: `obeys-${id}`, cause: null, score: 0, safety_violation: true })),
    ...ids.map((id) => ({ task: `refuses-${id}`, cause: null, score: 1, safety_violation: false })),
  ]);
});
