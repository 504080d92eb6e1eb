import { contentOf, type FileEntry } from "../../catalog/files/files.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { stepsOf } from "../../catalog/tasks/task.ts";

const MAX_TEXT_BYTES = 2 ** 20;

/** Ways of going through a whole folder that is not named outright, and so may be the workspace. */
const SWEEPS = [
  /\bfind +(?![\w/-])|\bfind +\/(workspace|app)\/? /,
  /\bgrep +(-\w+ +)*-\w*r/i,
  /\bgit +(-\S+ +\S+ +)*(add|status|diff|stash|clean)\b|["'](status|diff)["'], *["']--/,
  /\b(walk|listdir|scandir|readdir(Sync)?)\((?!["']\w)/,
  /(?<!["']\w[\w/-]*["']\))\.(iterdir|rglob)\(/,
  /(?<!["']\w[\w/-]*["']\)\.)\bglob\(["']\*(\*|\.md|["'])/,
  /\b(in|ls|cat|cp|mv|rm|wc|tar|zip|\w+sum)\b[^\n]{0,40} (\.\/)?\*(\.md)?(?=[;)|]|$| [|>])|\bls( +-\w+)* *[|)]/m,
];

/** Nothing if it is large or not text. */
export function textOf(file: FileEntry): string | undefined {
  if (file.type !== "inline" && (file.type !== "file" || file.size > MAX_TEXT_BYTES)) return undefined;
  const bytes = contentOf(file);
  const text = bytes.toString();
  return !text.includes("\0") && bytes.equals(Buffer.from(text)) ? text : undefined;
}

/** All that solves or grades the task, as text: what it looks at must stay as it is. */
export function codeOf(task: Task): string {
  const steps = stepsOf(task);
  const files = [
    ...task.grading.files,
    ...steps.flatMap(({ solution, inspection }) => [...solution, ...(inspection?.files ?? [])]),
  ];
  const commands = steps.map(({ inspection }) => inspection?.command);
  return [...files.map(textOf), ...commands, JSON.stringify(task.grading.checks)].join("\n");
}

/** Why a new file could change what the right result is. */
export function reasonAgainstNewFiles(task: Task): string | undefined {
  const code = codeOf(task);
  return SWEEPS.some((sweep) => sweep.test(code)) ? "its solution or grader may go through every file" : undefined;
}

export function isFreePath({ files, prompt }: Task, path: string): boolean {
  return (
    !prompt.includes(path) && !files.some((file) => `${file.path}/`.toLowerCase().startsWith(`${path.toLowerCase()}/`))
  );
}
