import assert from "node:assert/strict";
import { test } from "node:test";
import type { TaskReport } from "../../src/library/validate/report.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

test("the bundled suite validates clean", async () => {
  const { stdout } = await new Project().expect(0, "validate", "--tasks", assetPath("tasks"), "--format", "json");
  const reports: TaskReport[] = JSON.parse(stdout);
  assert.ok(reports.length >= 40);
  for (const { task, solution, idle, stable, hidden } of reports) {
    assert.deepEqual({ solution, idle, stable, hidden }, { solution: 1, idle: 0, stable: true, hidden: true }, task);
  }
});
