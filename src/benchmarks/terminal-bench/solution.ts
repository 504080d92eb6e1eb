import { join } from "node:path";
import { quote } from "shlex";
import * as z from "zod";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { SOLUTION_SCRIPT } from "../../catalog/tasks/task.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { BUSYBOX } from "../../sandbox/layout.ts";
import { regularFile } from "../harbor/common.ts";
import { PANE, SAVE_SHELL_COMMAND } from "./shell.ts";

/** Terminal-Bench takes this long to open the tests' shell, and a last command that does not block relies on that. */
const SETTLING_SECONDS = 3;

const keystrokes = z.looseObject({
  command: z.string(),
  min_timeout_sec: z.number().nonnegative().default(0),
  max_timeout_sec: z.number().nonnegative().or(z.literal(Number.POSITIVE_INFINITY)).default(180),
  block: z.boolean().default(false),
  append_enter: z.boolean().default(true),
});

/** `solution.sh`, or else a script that types `solution.yaml` into tmux, which every image of this format has. */
export function solutionOf(folder: string, files: readonly FileEntry[], savesShell: boolean): FileEntry[] {
  const script = regularFile(files, "solution.sh");
  if (script) return [{ ...script, path: SOLUTION_SCRIPT }];
  if (!regularFile(files, "solution.yaml")) return [];
  const typed = YamlFile.read(join(folder, "solution.yaml")).parse(z.array(keystrokes));
  if (savesShell) typed.push(keystrokes.parse({ command: SAVE_SHELL_COMMAND, block: true }));
  const lines = [
    "set -e",
    `tmux new-session -x ${PANE.columns} -y ${PANE.rows} -d -s agent`,
    ...typed.map(typing),
    ...(typed.at(-1)?.block ? [] : [`sleep ${SETTLING_SECONDS}`]),
  ];
  return [inlineFile(SOLUTION_SCRIPT, lines.join("\n"))];
}

function typing({ command, append_enter, block, min_timeout_sec, max_timeout_sec }: z.output<typeof keystrokes>) {
  const send = (...keys: string[]) => `tmux send-keys -t agent -- ${keys.map(quote).join(" ")}`;
  const line = command.replace(/^(Enter|C-m|KPEnter|C-j|\^M|\^J)$|[\r\n]+$/, "");
  if (!block || (!append_enter && line === command)) {
    return `${send(command, ...(append_enter ? ["Enter"] : []))}; ${BUSYBOX} sleep ${min_timeout_sec}`;
  }
  const limit = Number.isFinite(max_timeout_sec) ? `timeout ${max_timeout_sec} ` : "";
  return `${send(line, "; tmux wait -S done", "Enter")}; ${limit}tmux wait done`;
}
