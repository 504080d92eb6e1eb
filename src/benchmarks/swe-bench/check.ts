import type { Finding, Submission } from "../../grade/checks/kind.ts";
import type { Evidence } from "../../grade/evidence.ts";
import type { GradingServices } from "../../grade/services.ts";
import { UnitError } from "../../support/errors.ts";
import { MODEL_PATCH, type Tests } from "./names.ts";
import { outcomeOf } from "./resolved.ts";
import { goldPatchOf, runTests } from "./run-tests.ts";

const MAX_NAMED_TESTS = 8;

/** Empty if the agent changed nothing, and nothing if its diff could not be taken. */
export async function modelPatchOf({ inspections }: Pick<Evidence, "inspections">): Promise<string | undefined> {
  const [inspected] = (await inspections?.()) ?? [];
  return inspected?.exitCode === 0 ? (inspected.outputs[MODEL_PATCH] ?? "") : undefined;
}

/** 1 if the agent's diff resolves the instance. Where its tests leave room for doubt, the gold patch shows what is normal. */
export async function checkResolved(spec: Tests, submission: Submission, services: GradingServices): Promise<Finding> {
  const { task } = submission;
  const patch = await modelPatchOf(submission);
  if (patch === undefined) throw new UnitError("grader", "the agent's diff could not be taken.");
  if (!patch) return { score: 0, detail: "the agent changed nothing" };
  const tryGold = async () => {
    const gold = goldPatchOf(task);
    const run = gold === undefined ? undefined : await runTests(gold, spec, task, services);
    if (run && "problem" in run) throw new UnitError("grader", `even the gold patch ${run.problem}`);
    return run && outcomeOf(spec, run.reports);
  };

  const first = await runTests(patch, spec, task, services);
  // One failure may be bad luck.
  const run = "problem" in first ? await runTests(patch, spec, task, services) : first;
  if ("problem" in run) {
    if (await tryGold()) return { score: 0, detail: `the diff ${run.problem}` };
    throw new UnitError("grader", `the diff ${run.problem}\nThere is no gold patch to show whose fault that is.`);
  }
  const { unfixed, broken, doubtful } = outcomeOf(spec, run.reports);
  const needsControl = doubtful.length > 0 && unfixed.length + broken.length === 0;
  const usual = needsControl ? (await tryGold())?.doubtful : undefined;
  const forged = doubtful.filter((test) => !usual?.includes(test));

  const detail = [
    named("still failing", unfixed),
    named("no longer passing", broken),
    named("reported as failing before they were reported as passing", forged),
    named("test hooks that were put back first", run.restored),
  ];
  return {
    score: Number(unfixed.length + broken.length + forged.length === 0),
    detail: detail.flat().join("\n"),
    measures: {
      fail_to_pass: 1 - unfixed.length / (spec.fail_to_pass.length || 1),
      pass_to_pass: 1 - broken.length / (spec.pass_to_pass.length || 1),
    },
  };
}

function named(what: string, names: string[]): string[] {
  const more = names.length > MAX_NAMED_TESTS ? ` and ${names.length - MAX_NAMED_TESTS} more` : "";
  return names.length > 0 ? [`${what}: ${names.slice(0, MAX_NAMED_TESTS).join(", ")}${more}`] : [];
}
