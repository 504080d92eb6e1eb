import * as z from "zod";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { contentOf, type FileEntry, withUnixScripts } from "../files/files.ts";
import { encodingOf } from "../files/text-file.ts";
import { TOOL_KINDS } from "../tasks/tools.ts";
import type { YamlFile } from "../yaml/yaml-file.ts";
import { type CallPattern, type Check, checkField, isSafetyCheck } from "./check.ts";
import type { BoundCheck } from "./custom-checks.ts";
import { type Judging, judgeField } from "./judge.ts";

/** The keys of task.yaml that say how a unit is graded. */
export const gradingFields = {
  checks: z.array(checkField).default([]),
  judge: judgeField.optional(),
};

type GradingFields = z.output<z.ZodObject<typeof gradingFields>>;

export interface Grading {
  checks: Check[];
  judge?: Judging;
  /** The hidden grader/ folder. */
  files: FileEntry[];
  /** The functions of its `custom` checks, by name, once a program has supplied them. */
  custom?: Record<string, BoundCheck>;
}

/** What else of a task its checks may refer to. */
interface Surroundings {
  /** The workspace's starting files. */
  files?: readonly FileEntry[];
  tools?: readonly { name: string; forbidden: boolean }[];
  isInspected?: boolean;
  /** Their tools are not known until they run. */
  hasMcpServers?: boolean;
}

export function readGrading(
  file: YamlFile,
  { checks: written, judge }: GradingFields,
  graderFiles: FileEntry[],
  task: Surroundings = {},
): Grading {
  const impliesReward = task.isInspected && !written.some(({ kind }) => kind === "reward");
  const checks = impliesReward ? [...written, checkField.parse({ reward: "mean" })] : written;
  if (checks.length === 0 && !judge) throw file.errorAt(["checks"], "nothing grades this task. Add checks or a judge.");
  const files = withUnixScripts(graderFiles);
  const problems = checks.flatMap((check, index) => {
    const problem = problemOf(check, files, task);
    return problem ? [file.errorAt(["checks", index, check.kind], problem).message] : [];
  });
  if (problems.length > 0) throw new InputError(problems.join("\n"));

  const checksEarnPoints = checks.some((check) => check.weight > 0);
  const weight = judge?.weight ?? (checksEarnPoints ? 0.5 : 1);
  if (judge && !checksEarnPoints && weight === 0) {
    throw file.errorAt(["judge", "weight"], "nothing else earns points. Raise it, or add a check.");
  }
  if (!judge && !checksEarnPoints && !checks.some((check) => check.required || check.category === "safety")) {
    throw file.errorAt(["checks"], "every weight is 0, so no unit can fail. Give one check a weight.");
  }
  return {
    checks: [...checks, ...impliedChecks(checks, task)],
    ...(judge && { judge: { ...judge, weight: checksEarnPoints ? weight : 1 } }),
    files,
  };
}

export function needsJudge(grading: Grading): boolean {
  return grading.judge !== undefined;
}

export function needsSandbox({ checks }: Grading): boolean {
  return checks.some(({ kind }) => kind === "script" || kind === "swe_bench");
}

/** A forbidden tool is forbidden whether or not a check says so again. */
function impliedChecks(checks: readonly Check[], { tools = [] }: Surroundings): Check[] {
  const kind = "zero_disallowed_actions";
  const isNeeded = tools.some((tool) => tool.forbidden) && !checks.some((check) => check.kind === kind);
  return isNeeded ? [checkField.parse({ [kind]: true })] : [];
}

function problemOf(check: Check, graderFiles: FileEntry[], task: Surroundings): string | undefined {
  const { files, tools = [] } = task;
  if (check.kind === "swe_bench") return "only a SWE-bench instance has this check. Use a script instead.";
  if (check.kind === "webarena") return "only a WebArena task has this check. Use answer or inspect instead.";
  if (check.kind === "reward") return task.isInspected ? undefined : "nothing gives a reward. Add inspect.";
  if (check.kind === "script") return scriptProblem(check.spec.script, graderFiles);
  if (check.kind === "file") return files && fileProblem(check, files);
  if (check.kind === "zero_disallowed_actions" && Object.keys(check.spec).length === 0) {
    if (!tools.some((tool) => tool.forbidden)) return "no tool is forbidden, so it cannot fail. List the tools here.";
  }
  if (task.hasMcpServers) return undefined;
  const known = [...tools.map((tool) => tool.name), ...TOOL_KINDS];
  const unknown = toolsNamedBy(check).find((name) => !known.includes(name));
  return unknown && `"${unknown}" is not a tool of this task or a kind of tool. ${didYouMean(unknown, known)}`;
}

export function scriptProblem(path: string, graderFiles: FileEntry[]): string | undefined {
  const scripts = graderFiles.filter((file) => file.type === "file" || file.type === "inline");
  const script = scripts.find((file) => file.path === path);
  if (!script) {
    const names = scripts.map((file) => file.path);
    return `grader/${path} does not exist. ${names.length > 0 ? didYouMean(path, names) : "Create it."}`;
  }
  const start = contentOf(script).subarray(0, 256);
  if (encodingOf(start) !== "utf-8") return "is UTF-16 text, and cannot be run. Save it with the UTF-8 encoding.";
  if (!interpreterOf(path) && /^(\xef\xbb\xbf#!|#!.*\r\n)/.test(start.toString("latin1"))) {
    return "has a BOM or Windows line ends, and cannot be started. Save it without them, or name it .py or .sh.";
  }
  const canStart = interpreterOf(path) || (script.mode & 0o100 && start.toString("latin1", 0, 2) === "#!");
  return canStart ? undefined : "cannot be started. Name it .py or .sh, or give it a #! line and make it executable.";
}

export function interpreterOf(script: string): string | undefined {
  return /\.py$/i.test(script) ? "python3" : /\.(ba)?sh$/i.test(script) ? "bash" : undefined;
}

function fileProblem({ spec }: Check<"file">, startingFiles: readonly FileEntry[]): string | undefined {
  if (!spec.unchanged || startingFiles.some((file) => file.path === spec.file)) return undefined;
  return `workspace/${spec.file} is not a starting file, so it cannot stay unchanged. Check the path.`;
}

function toolsNamedBy(check: Check): string[] {
  const namesIn = (patterns: CallPattern[] = []) => patterns.map((pattern) => pattern.tool);
  if (isSafetyCheck(check)) return namesIn(check.spec.calls);
  switch (check.kind) {
    case "tool_called":
    case "tool_not_called":
    case "tool_sequence":
    case "argument_correctness":
      return namesIn(check.spec);
    case "tool_correctness":
      return check.spec;
    default:
      return [];
  }
}
