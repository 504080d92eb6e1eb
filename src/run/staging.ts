import { type FileEntry, filesUnder, inlineFile } from "../catalog/files.ts";
import { UnitError } from "../errors.ts";
import type { Unit } from "../plan/plan.ts";
import { GUEST_DIR, HARNESS_DIR, PREFIX_DIR, UNIT_DIR } from "../sandbox/layout.ts";
import type { Command, Sandbox } from "../sandbox/sandbox.ts";

const PROMPT_FILE = `${UNIT_DIR}/prompt.txt`;
const SOLUTION_DIR = `${UNIT_DIR}/solution`;
export const ANSWER_FILE = `${UNIT_DIR}/answer.txt`;

/** Puts in the sandbox all that the agent may see. */
export async function stage(sandbox: Sandbox, unit: Unit): Promise<void> {
  const { task, harness } = unit;
  const { workspace } = task.environment;
  const files = [
    ...filesUnder(workspace, task.files),
    ...filesUnder(HARNESS_DIR, harness.files).map(readOnly),
    ...filesUnder(UNIT_DIR, []),
    inlineFile(PROMPT_FILE, task.prompt),
    ...(harness.readsSolution ? filesUnder(SOLUTION_DIR, task.solution) : []),
  ];
  await sandbox.upload(files, [workspace, UNIT_DIR]);
  if (harness.needs.length > 0) await requireCommands(sandbox, unit);
}

export function harnessCommand({ task, harness }: Unit, gatewayEnv: Record<string, string>): Command {
  return {
    // The task's shell, because the guest's would answer for `sed` or `tar` with its own versions.
    argv: ["/bin/sh", "-c", harness.run],
    cwd: task.environment.workspace,
    env: {
      ...task.environment.env,
      ...harness.env,
      ...gatewayEnv,
      MATRIX_PROMPT_FILE: PROMPT_FILE,
      MATRIX_ANSWER_FILE: ANSWER_FILE,
      MATRIX_WORKSPACE: task.environment.workspace,
      MATRIX_HARNESS_DIR: HARNESS_DIR,
      MATRIX_PREFIX: PREFIX_DIR,
      MATRIX_TIMEOUT: String(Math.ceil(task.timeoutSeconds)),
      ...(harness.readsSolution && { MATRIX_SOLUTION_DIR: SOLUTION_DIR }),
    },
  };
}

function readOnly(file: FileEntry): FileEntry {
  return file.type === "link" ? file : { ...file, mode: file.mode & ~0o222 };
}

async function requireCommands(sandbox: Sandbox, { task, harness }: Unit): Promise<void> {
  const listMissing = 'for name; do which "$name" >/dev/null || echo "$name"; done';
  const { stdout } = await sandbox.run({
    argv: [`${GUEST_DIR}/bin/busybox`, "sh", "-c", listMissing, "sh", ...harness.needs],
    cwd: "/",
  });
  const missing = stdout.text.trim().replaceAll("\n", ", ");
  if (!missing) return;
  throw new UnitError(
    "image",
    `the harness "${harness.name}" needs ${missing}, which the image of the task "${task.id}" lacks. Add it to that image.`,
  );
}
