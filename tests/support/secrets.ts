import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { TABLE_NAMES } from "../../src/results/tables/views.ts";
import type { Project } from "./project.ts";
import { unpacked } from "./stored.ts";

/**
 * Searches what commands printed, every file of a project but its models.yaml, and every table, since Parquet and DuckDB
 * compress. It searches backwards too, for what an agent saved out of redaction's reach. Returns all that it searched.
 */
export async function assertNowhere(
  secrets: readonly string[],
  project: Project,
  outputs: readonly { command: string; stdout: string; stderr: string }[],
): Promise<string> {
  const places = outputs.map(({ command, stdout, stderr }) => [command, stdout + stderr]);
  for (const table of [...TABLE_NAMES, "audit"])
    places.push([table, JSON.stringify((await runReadOnly(join(project.path, "results"), `FROM ${table}`)).rows)]);
  for (const entry of readdirSync(project.path, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && entry.name !== "models.yaml") places.push([path, unpacked(path).toString("latin1")]);
  }
  const forms = secrets
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .flatMap((form) => [form.slice(0, 12), form.slice(-12)])
    .flatMap((part) => [part, [...part].reverse().join("")]);
  for (const [place, text] of places)
    for (const form of forms) assert.ok(!text?.includes(form), `${place} holds ${form}`);
  return places.join("\n");
}
