import { lstatSync } from "node:fs";
import * as z from "zod";
import { DATA_LIMIT, readText } from "../catalog/files/text-file.ts";
import { explainIssues } from "../catalog/yaml/schema-issues.ts";
import { InputError, messageOf } from "../support/errors.ts";
import { excessOfJson } from "../support/json-limits.ts";

export const scoreField = z.number().min(0, "a score is from 0 to 1").max(1, "a score is from 0 to 1");

/** Whether something of this kind is there. A link could lead to any file of this machine, so one is refused. */
export function isPlain(path: string, kind: "file" | "folder"): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile() && !stats.isDirectory()) {
    throw new InputError(`${path}: is a link or a special file, which is never imported. Put a real ${kind} there.`);
  }
  return stats?.isFile() === (kind === "file");
}

export function requireFile(path: string): void {
  if (!isPlain(path, "file")) throw new InputError(`${path}: should be a file. Remove it, or copy the results again.`);
}

/** The data of a JSON file that someone else wrote. `what` completes "is not …". */
export function readForeign<Schema extends z.ZodType>(path: string, schema: Schema, what: string): z.output<Schema> {
  requireFile(path);
  const refuse = (reason: string) =>
    new InputError(`${path}: is not ${what} (${reason.replace(/\.$/, "")}). Correct it, or leave it out.`);
  const text = readText(path, DATA_LIMIT);
  const excess = excessOfJson(text);
  if (excess) throw refuse(`it ${excess}`);
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    throw refuse(messageOf(error));
  }
  const parsed = schema.safeParse(data, { reportInput: true });
  if (parsed.success) return parsed.data;
  const [problem] = explainIssues(parsed.error.issues, schema);
  throw refuse([problem?.path.join("."), problem?.message].filter(Boolean).join(": "));
}
