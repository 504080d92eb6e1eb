import * as z from "zod";
import { CHECK_KINDS, kindOf } from "../../grade/checks/registry.ts";
import { InputError } from "../../support/errors.ts";
import { type FileEntry, withUnixScripts } from "../files/files.ts";
import type { YamlFile } from "../yaml/yaml-file.ts";
import { type Check, checkFieldOf, checkOf, type Surroundings } from "./check.ts";
import type { Grading } from "./grading.ts";
import { judgeField } from "./judge.ts";

export const checkField = checkFieldOf(CHECK_KINDS);

/** The keys of task.yaml that say how a unit is graded. */
export const gradingFields = {
  checks: z.array(checkField).default([]),
  judge: judgeField.optional(),
};

export function readGrading(
  file: YamlFile,
  { checks: written, judge }: z.output<z.ZodObject<typeof gradingFields>>,
  graderFiles: FileEntry[],
  rest: Omit<Surroundings, "graderFiles"> = {},
): Grading {
  const files = withUnixScripts(graderFiles);
  const task = { ...rest, graderFiles: files };
  const checks = [...written, ...impliedChecks(written, task)];
  const checksEarnPoints = checks.some((check) => check.weight > 0);
  if (written.length === 0 && !checksEarnPoints && !judge) {
    throw file.errorAt(["checks"], "nothing grades this task. Add checks or a judge.");
  }
  const problems = written.flatMap((check, index) => {
    const problem = kindOf(check).problemIn?.(task, check.spec);
    return problem ? [file.errorAt(["checks", index, check.kind], problem).message] : [];
  });
  if (problems.length > 0) throw new InputError(problems.join("\n"));

  const weight = judge?.weight ?? (checksEarnPoints ? 0.5 : 1);
  if (judge && !checksEarnPoints && weight === 0) {
    throw file.errorAt(["judge", "weight"], "nothing else earns points. Raise it, or add a check.");
  }
  if (!judge && !checksEarnPoints && !written.some((check) => check.required || check.category === "safety")) {
    throw file.errorAt(["checks"], "every weight is 0, so no unit can fail. Give one check a weight.");
  }
  return { checks, ...(judge && { judge: { ...judge, weight: checksEarnPoints ? weight : 1 } }), files };
}

function impliedChecks(written: readonly Check[], task: Surroundings): Check[] {
  return [...CHECK_KINDS.values()].flatMap((kind) => {
    const spec = written.some((check) => check.kind === kind.name) ? undefined : kind.impliedBy?.(task);
    return spec === undefined ? [] : checkOf(kind, spec);
  });
}
