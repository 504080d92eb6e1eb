import { didYouMean } from "../../support/suggest.ts";
import { contentOf, type FileEntry } from "../files/files.ts";
import { encodingOf } from "../files/text-file.ts";

/** Why a script in grader/ could not be started. */
export function scriptProblem(path: string, graderFiles: readonly FileEntry[]): string | undefined {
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
