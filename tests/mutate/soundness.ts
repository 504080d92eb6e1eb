import assert from "node:assert/strict";
import type { Project } from "../support/project.ts";

/** Runs every variant in the project, and expects its solution to score 1 and an idle agent 0. */
export async function assertSoundVariants(project: Project, count: number): Promise<void> {
  await project.expect(0, "run", "--tasks", "variants", "--harnesses", "oracle,idle", "--concurrency", "2");
  const units = await project.sql("SELECT task, harness, score FROM units");
  assert.equal(units.length, 2 * count);
  assert.deepEqual(
    units.filter(({ harness, score }) => score !== (harness === "oracle" ? 1 : 0)),
    [],
  );
}
