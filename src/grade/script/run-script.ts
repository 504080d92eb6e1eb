import * as z from "zod";
import { filesUnder } from "../../catalog/files/files.ts";
import { relativePathField, timeoutField } from "../../catalog/grading/check.ts";
import { interpreterOf, scriptProblem } from "../../catalog/grading/scripts.ts";
import { SOLUTION_SCRIPT } from "../../catalog/tasks/task.ts";
import { UNIT_DIR } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { Deadline } from "../../support/clock.ts";
import { requireRoom } from "../../support/crowd.ts";
import { UnitError } from "../../support/errors.ts";
import { parseJson } from "../../support/json.ts";
import { checkKind, type Finding, type Submission } from "../checks/kind.ts";
import type { GradingServices } from "../services.ts";
import { cutMiddle, quote } from "../text.ts";
import { restoreWorkspace } from "./restore.ts";
import { GRADER_DIR, LAUNCHER, SCRIPT_VARIABLES, toolkitFiles } from "./toolkit.ts";

const MAX_LOG_LENGTH = 2000;

const score = z.union([z.number().min(0).max(1), z.boolean().transform(Number)]);
const part = z.union([
  score.transform((score) => ({ score, weight: 1, detail: "" })),
  z.strictObject({ score, weight: z.number().positive().default(1), detail: z.string().default("") }),
]);
const scriptVerdict = z.union([score, z.record(z.string(), part).refine((parts) => Object.keys(parts).length > 0)]);

type ScriptResult = { findings: Finding[] } | { failure: string };

const scriptSchema = z.strictObject({ script: relativePathField, timeout: timeoutField });
type ScriptSpec = z.output<typeof scriptSchema>;

export const SCRIPT = checkKind({
  name: "script",
  description: "A path in grader/.",
  category: "correctness",
  schema: scriptSchema,
  isFlat: true,
  needsSandbox: true,
  runsCode: true,
  problemIn: ({ graderFiles }, { script }) => scriptProblem(script, graderFiles),
  titleOf: ({ script }) => script,
  run: ({ spec }, submission, services) => runScript(spec, submission, services),
});

/** Runs a hidden script on the final workspace, in a sandbox of its own. */
async function runScript(spec: ScriptSpec, submission: Submission, services: GradingServices): Promise<Finding[]> {
  const onTheWork = () =>
    attempt(spec, submission, services, async (sandbox) => {
      await restoreWorkspace(sandbox, submission);
      return submission.answer;
    });
  const first = await onTheWork();
  // One failure may be bad luck.
  const outcome = "findings" in first ? first : await onTheWork();
  if ("findings" in outcome) return outcome.findings;

  // Either the script is broken or the agent's work broke it. Only a script that passes the solution is known to be sound.
  const { solution } = submission.task;
  const control =
    solution.length > 0 && (await attempt(spec, submission, services, (sandbox) => solve(sandbox, submission)));
  if (control && "findings" in control && control.findings.every(({ score }) => score === 1)) {
    return [{ score: 0, detail: `the script works on the solution, but on this work it ${outcome.failure}` }];
  }
  throw new UnitError("grader", `grader/${spec.script} ${outcome.failure}`);
}

/** `prepare` fills the workspace and returns the answer. */
async function attempt(
  { script, timeout }: ScriptSpec,
  { task, trajectory }: Submission,
  services: GradingServices,
  prepare: (sandbox: Sandbox) => Promise<string>,
): Promise<ScriptResult> {
  await using sandbox = await services.startSandbox();
  const answer = await prepare(sandbox);
  await sandbox.upload(toolkitFiles(task.grading.files, answer, JSON.stringify(await trajectory())));

  const { workspace, env } = task.environment;
  const argv = [LAUNCHER, interpreterOf(script) ?? [], `${GRADER_DIR}/${script}`].flat();
  using deadline = new Deadline(timeout * 1000);
  const { stdout, stderr, exitCode, outOfMemory, stopped, starvedMs } = await sandbox.run(
    { argv, cwd: workspace, user: "0:0", env: { ...env, ...SCRIPT_VARIABLES, MATRIX_WORKSPACE: workspace } },
    deadline.expired,
  );

  const log = cutMiddle(stderr.text.trim(), MAX_LOG_LENGTH);
  const written = stdout.text.trim();
  const verdict = scriptVerdict.safeParse(parseJson(/^(True|False)$/.test(written) ? written.toLowerCase() : written));
  if (verdict.success) return { findings: findingsOf(verdict.data, log) };
  requireRoom({ timedOut: stopped, starvedMs }, timeout, services.company);
  const failure = stopped
    ? `ran past its ${timeout} s`
    : written
      ? `wrote ${quote(written)}, which is not one score from 0 to 1 or one object of them`
      : `${outOfMemory ? "ran out of memory" : `ended with code ${exitCode}`} and wrote nothing to MATRIX_VERDICT_FILE`;
  return { failure: `${failure}.\n${log}`.trim() };
}

function findingsOf(verdict: z.output<typeof scriptVerdict>, log: string): Finding[] {
  if (typeof verdict === "number") return [{ score: verdict, detail: log }];
  return Object.entries(verdict).map(([name, { score, weight, detail }]) => ({
    score,
    detail: cutMiddle(detail, MAX_LOG_LENGTH),
    part: { name, weight },
  }));
}

async function solve(sandbox: Sandbox, { task }: Submission): Promise<string> {
  const { workspace, env } = task.environment;
  const folder = `${UNIT_DIR}/solution`;
  await sandbox.upload([...filesUnder(workspace, task.files), ...filesUnder(folder, task.solution)], [workspace]);
  using deadline = new Deadline(task.timeoutSeconds * 1000);
  const { stdout } = await sandbox.run(
    {
      argv: ["bash", `${folder}/${SOLUTION_SCRIPT}`],
      cwd: workspace,
      env: { ...env, MATRIX_WORKSPACE: workspace, MATRIX_SOLUTION_DIR: folder },
    },
    deadline.expired,
  );
  return stdout.text;
}
