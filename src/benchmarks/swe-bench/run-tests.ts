import { contentOf, filesUnder, inlineFile } from "../../catalog/files/files.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { GradingServices } from "../../grade/services.ts";
import { Deadline } from "../../support/clock.ts";
import { requireRoom } from "../../support/crowd.ts";
import { EVAL_SCRIPT, GOLD_PATCH, MODEL_PATCH, TEST_PATCH, type Tests } from "./names.ts";
import { type Report, readLog } from "./read-log.ts";
import { pathsIn } from "./repository.ts";
import { fails } from "./resolved.ts";

const FOLDER = "/opt/matrix/grading";
const TIMEOUT_SECONDS = 1800;
const MAX_LOG_BYTES = 128 * 2 ** 20;
const LOG_TAIL = 1500;
const START = ">>>>> Start Test Output";
const END = ">>>>> End Test Output";

/** The hidden tests, and the files of the listed ones, stay the repository's own, whatever the diff does to them. */
const APPLY = String.raw`git config --global --add safe.directory "$PWD"
{ git apply --numstat -z ${FOLDER}/${TEST_PATCH} | cut -zf 3-; for path; do printf '%s\0' "$path"; done; } |
  sed -z 's/[][*?\\]/\\&/g; s/^/--exclude=/' > ${FOLDER}/kept
apply() { xargs -0a ${FOLDER}/kept git apply "$@" ${FOLDER}/${MODEL_PATCH}; }
# A file that git ignored when the agent began is new to the diff, though the image has it.
LC_ALL=C apply --check 2>&1 | sed -n 's/^error: \(.*\): already exists in working directory$/\1/p' | xargs -rd '\n' rm -f --
apply`;

/** `problem` says why there is no telling what passed. */
export type TestRun = { reports: Report[]; restored: string[] } | { problem: string };

export function goldPatchOf({ grading }: Task): string | undefined {
  return textOf(grading.files, GOLD_PATCH);
}

/** Applies a diff in a fresh sandbox and runs the instance's own script. */
export async function runTests(patch: string, spec: Tests, task: Task, services: GradingServices): Promise<TestRun> {
  const { workspace, env } = task.environment;
  const { files } = task.grading;
  const script = withExitCode(textOf(files, EVAL_SCRIPT) ?? "");
  const goldPaths = pathsIn(goldPatchOf(task) ?? "");
  const listed = [...spec.fail_to_pass, ...spec.pass_to_pass].flatMap((test) => /^\S+\.py(?=::)/.exec(test) ?? []);

  await using sandbox = await services.startSandbox();
  using deadline = new Deadline(TIMEOUT_SECONDS * 1000);
  const bash = (command: string, ...args: string[]) =>
    sandbox.run({ argv: ["bash", "-c", command, "bash", ...args], cwd: workspace, env, user: "0:0" }, deadline.expired);
  const own = [
    inlineFile(EVAL_SCRIPT, script),
    inlineFile(MODEL_PATCH, patch),
    ...files.filter(({ path }) => path === TEST_PATCH),
  ];
  await Promise.all([sandbox.upload(filesUnder(FOLDER, own)), sandbox.rememberHooks(workspace)]);

  const applied = await bash(APPLY, ...new Set(listed).difference(new Set(goldPaths)));
  if (applied.exitCode !== 0) return { problem: `does not apply: ${applied.stderr.text.slice(-LOG_TAIL)}` };
  const restored = await sandbox.restoreHooks(
    workspace,
    goldPaths.map((path) => `${workspace}/${path}`),
  );

  const { stopped, starvedMs } = await bash(`bash -uxo pipefail ${FOLDER}/${EVAL_SCRIPT} 2>&1 | cat > ${FOLDER}/log`);
  requireRoom({ timedOut: stopped, starvedMs }, TIMEOUT_SECONDS, services.company);
  if (stopped) return { problem: `kept the tests from ending within ${TIMEOUT_SECONDS} s` };
  const log = `${(await sandbox.readFile(`${FOLDER}/log`, MAX_LOG_BYTES)) ?? ""}`;
  const exitCode = `${await sandbox.readFile(`${FOLDER}/exit-code`, 16)}`.trim();

  // The widest reading of the marks, since the code under test can print them too.
  const [start, end] = [log.indexOf(START), log.lastIndexOf(END)];
  const reports = start >= 0 && end > start ? readLog(spec.log_format, log.slice(start + START.length, end)) : [];
  if (reports.length === 0) return { problem: `left no test results:\n${log.slice(-LOG_TAIL)}` };
  if (exitCode !== "0" && !reports.some(([, status]) => fails(status))) {
    return { problem: `made the tests end with code ${exitCode}, though their log shows no failure` };
  }
  return { reports, restored };
}

/** The script goes on after the tests, so its own exit code says nothing of them. */
function withExitCode(script: string): string {
  const at = script.lastIndexOf("\n", script.lastIndexOf(END)) + 1;
  return `${script.slice(0, at)}echo $? > ${FOLDER}/exit-code\n${script.slice(at)}\n`;
}

function textOf(files: Task["files"], name: string): string | undefined {
  const file = files.find(({ path }) => path === name);
  return file?.type === "inline" ? contentOf(file).toString() : undefined;
}
