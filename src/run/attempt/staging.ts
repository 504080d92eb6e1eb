import { quote } from "shlex";
import { describeFile, type FileEntry, filesUnder, inlineFile } from "../../catalog/files/files.ts";
import { promptWithTools, TOOL_COMMAND, TOOL_COMMAND_DIR } from "../../gateway/tools/tool-command.ts";
import type { Unit } from "../../plan/plan.ts";
import { BUSYBOX, CODE_DIR, GUEST_DIR, HARNESS_DIR, PREFIX_DIR, UNIT_DIR } from "../../sandbox/layout.ts";
import type { Command, Sandbox } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { agentCommand, invocationFiles, promptWithContext, withoutTask } from "../agent/invocation.ts";
import { chore } from "../live/commands.ts";

const PROMPT_FILE = `${UNIT_DIR}/prompt.txt`;
const SOLUTION_DIR = `${UNIT_DIR}/solution`;
const STATE_DIR = `${UNIT_DIR}/state`;
const ACP_DRIVER = `${UNIT_DIR}/acp.cjs`;
export const ANSWER_FILE = `${UNIT_DIR}/answer.txt`;

/** The task's NODE_OPTIONS is meant for the task's Node.js. The driver puts it back for the agent. */
const START_ACP_DRIVER = `MATRIX_NODE_OPTIONS=$NODE_OPTIONS NODE_OPTIONS= exec ${GUEST_DIR}/bin/matrix-guest ${ACP_DRIVER} "$0"`;

/** Node.js looks for these in the folders above a script, and so finds the prefix's packages. */
const NODE_LINKS = ["node_modules", "package.json"].map(
  (name): FileEntry => ({ type: "link", path: `${CODE_DIR}/${name}`, target: `${PREFIX_DIR}/${name}` }),
);

/** Puts in the sandbox all that the agent may see. */
export async function stage(sandbox: Sandbox, unit: Unit): Promise<void> {
  const { task, harness } = unit;
  const { workspace, imageWorkspace } = task.environment;
  const [, ...inWorkspace] = filesUnder(workspace === "/" ? "" : workspace, task.files);
  const files = [
    ...(imageWorkspace ? [] : filesUnder(workspace, [])),
    ...inWorkspace,
    ...filesUnder(HARNESS_DIR, withoutTask(harness, task)).map(readOnly),
    ...(harness.install?.node ? NODE_LINKS : []),
    ...filesUnder(UNIT_DIR, []),
    ...filesUnder(STATE_DIR, []),
    inlineFile(PROMPT_FILE, promptWithTools(promptWithContext(task), task.tools)),
    ...(harness.agent ? invocationFiles(unit, harness.agent) : []),
    ...(task.tools?.length ? [TOOL_COMMAND] : []),
    ...(harness.acp ? [describeFile(assetPath("dist", "acp.cjs"), ACP_DRIVER)] : []),
    ...(harness.readsSolution ? filesUnder(SOLUTION_DIR, task.solution) : []),
  ];
  await sandbox.upload(files, imageWorkspace ? [UNIT_DIR] : [workspace, UNIT_DIR]);
  if (harness.needs.length > 0) await requireCommands(sandbox, unit);
}

/** Removes one step's prompt, answer and solution before the next. The harness's own state stays. */
export async function clearStage(sandbox: Sandbox): Promise<void> {
  await chore(sandbox, 'find "$1" -mindepth 1 -maxdepth 1 ! -path "$2" -exec rm -rf {} +', UNIT_DIR, STATE_DIR);
}

export function harnessCommand({ task, harness }: Unit, gatewayEnv: Record<string, string>): Command {
  const start = harness.agent ? agentCommand(harness.agent) : harness.run;
  const toolPath = task.tools?.length ? [`PATH=$PATH:${TOOL_COMMAND_DIR}`] : [];
  const run = [...toolPath, ...copyFromHome(harness), start].join("\n");
  return {
    // The task's shell, because the guest's would answer for `sed` or `tar` with its own versions.
    argv: ["/bin/sh", "-c", ...(harness.acp ? [START_ACP_DRIVER] : []), run],
    cwd: task.environment.workspace,
    env: {
      ...task.environment.env,
      ...harness.env,
      ...gatewayEnv,
      MATRIX_PROMPT_FILE: PROMPT_FILE,
      MATRIX_ANSWER_FILE: ANSWER_FILE,
      MATRIX_WORKSPACE: task.environment.workspace,
      MATRIX_HARNESS_DIR: HARNESS_DIR,
      MATRIX_STATE_DIR: STATE_DIR,
      MATRIX_PREFIX: PREFIX_DIR,
      MATRIX_TIMEOUT: String(Math.ceil(task.timeoutSeconds)),
      ...(harness.readsSolution && { MATRIX_SOLUTION_DIR: SOLUTION_DIR }),
    },
  };
}

/**
 * Copies and not links, because a harness writes among its skills, and the home may be the workspace. What the agent
 * changed in an earlier step is newer, and stays. A link to nothing is no reason not to start.
 */
function copyFromHome({ fromHome }: Unit["harness"]): string[] {
  if (!fromHome) return [];
  const target = quote(`${STATE_DIR}/${fromHome.to}`);
  const sources = fromHome.paths.map((path) => `"$HOME"/${quote(path)}`).join(" ");
  return [`${BUSYBOX} mkdir -p ${target}; ${BUSYBOX} cp -RLu ${sources} ${target} 2>/dev/null`];
}

function readOnly(file: FileEntry): FileEntry {
  return file.type === "link" ? file : { ...file, mode: file.mode & ~0o222 };
}

async function requireCommands(sandbox: Sandbox, { task, harness }: Unit): Promise<void> {
  const listMissing = 'for name; do which "$name" >/dev/null || echo "$name"; done';
  const { stdout } = await sandbox.run({
    argv: [BUSYBOX, "sh", "-c", listMissing, "sh", ...harness.needs],
    cwd: "/",
  });
  const missing = stdout.text.trim().replaceAll("\n", ", ");
  if (!missing) return;
  throw new UnitError(
    "image",
    `the harness "${harness.name}" needs ${missing}, which the image of the task "${task.id}" lacks. Add it to that image.`,
  );
}
