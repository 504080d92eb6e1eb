import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadHarnesses } from "../../catalog/harnesses/find-harnesses.ts";
import { stepsOf } from "../../catalog/tasks/task.ts";
import type { Inspected } from "../../grade/evidence.ts";
import { rewardOf } from "../../grade/reward.ts";
import { grantTo } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import { assetPath } from "../../support/paths.ts";
import { remembered } from "../../support/remembered.ts";

/** Runs a unit, with its files in a scratch folder, and gives what its inspections found. */
export type Inspect = (unit: Unit, scratch: string) => Promise<Inspected[]>;

const controls = new WeakMap<Unit["task"], Promise<Inspected[]>>();

/** Notes of each verifier that died twice that it works on the solution, or else throws its `grader` error. */
export async function tryOnSolution(unit: Unit, inspections: readonly Inspected[], inspect: Inspect): Promise<void> {
  for (const dead of inspections.filter(({ diedAgain }) => diedAgain)) {
    dead.worksOnSolution = await worksOnSolution(unit, dead.step, inspect);
    rewardOf(dead);
  }
}

/** A reward for the task's own solution shows that the verifier can work here and now. */
async function worksOnSolution(unit: Unit, stepName: string, inspect: Inspect): Promise<boolean> {
  const { task, harness } = unit;
  if (task.solution.length === 0 || harness.readsSolution) return false;
  const found = await remembered(controls, task, () => solve(unit, inspect));
  const control = found.find(({ step }) => step === stepName);
  const works = await Promise.try(() => control !== undefined && rewardOf(control).score > 0).catch(() => false);
  // A failure may pass, and so may a verifier's luck with the network.
  if (!works || stepsOf(task).some(({ inspection }) => inspection?.network)) controls.delete(task);
  return works;
}

async function solve(unit: Unit, inspect: Inspect): Promise<Inspected[]> {
  const [oracle] = loadHarnesses(assetPath(), ["oracle"]);
  if (!oracle) return [];
  await using scratch = await mkdtempDisposable(join(tmpdir(), "matrix-control-"));
  return await inspect({ ...unit, harness: { ...grantTo(oracle, {}), digest: "" } }, scratch.path);
}
