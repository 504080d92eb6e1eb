import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import * as z from "zod";
import { digestOf } from "../../support/digest.ts";
import { findFolder } from "../files/definition-file.ts";
import { digestOfFiles, listFiles, withUnixScripts } from "../files/files.ts";
import { sampleOf } from "../files/sample.ts";
import { gradingFields } from "../grading/read-grading.ts";
import { tagsField } from "../yaml/fields.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import { idOfFolder, type TaskFormat } from "./format.ts";
import { taskFileAt } from "./native.ts";
import type { Task } from "./task.ts";
import { toolsField } from "./tools.ts";

export const variantFile = z.strictObject({
  origin: z.strictObject({ path: z.string(), id: z.string(), digest: z.string() }),
  tags: tagsField,
  tools: toolsField.default([]),
  checks: gradingFields.checks,
});

/**
 * Ties a variant to the task that it was made from. Only someone who has that task can write it, so a variant from
 * elsewhere cannot bring in a task of the host's that its author has never seen.
 */
export function originDigest({ id, prompt, files, tools }: Task): string {
  return digestOf([id, prompt, digestOfFiles(files), tools]);
}

/** A task.yaml that names its `origin`, a task in any of `formats`, and holds only what it adds or replaces. */
export function variantFormat(formats: readonly TaskFormat[]): TaskFormat {
  // Thousands of variants may come from one file.
  const origins = new Map<string, Map<string, Task>>();
  const tasksIn = async (path: string, project: string) => {
    for (const format of existsSync(path) && !origins.has(path) ? formats : []) {
      const tasks = await format.read(path, project);
      if (!tasks) continue;
      origins.set(path, new Map(tasks.map((task) => [task.id, task])));
      break;
    }
    return origins.get(path);
  };

  return {
    async read(path, project) {
      const source = taskFileAt(path);
      if (!source || !/^origin:/m.test(sampleOf(source))) return undefined;
      const file = YamlFile.read(source);
      const fields = file.parse(variantFile);
      const origin = (await tasksIn(resolve(dirname(source), fields.origin.path), project))?.get(fields.origin.id);
      if (!origin || originDigest(origin) !== fields.origin.digest) {
        throw file.errorAt(["origin"], "that task has moved or changed. Correct the path, or run matrix mutate again.");
      }
      return [variantOf(origin, file, fields)];
    },
  };
}

function variantOf(origin: Task, file: YamlFile, { tags, tools, checks }: z.output<typeof variantFile>): Task {
  const filesIn = (name: string) => listFiles(findFolder(dirname(file.path), name));
  const solution = withUnixScripts(filesIn("solution"));
  const allTools = replacing(origin.tools ?? [], tools, ({ name }) => name);
  return {
    ...origin,
    id: idOfFolder(file.path),
    source: file.path,
    // Not its origin's, so that it never enters a submission to that benchmark.
    format: "variant",
    tags: { ...origin.tags, ...tags },
    files: replacing(origin.files, filesIn("workspace"), ({ path }) => path),
    ...(solution.length > 0 && { solution }),
    ...(allTools.length > 0 && { tools: allTools }),
    grading: { ...origin.grading, checks: [...origin.grading.checks, ...checks] },
  };
}

/** Each change takes the place of the item with its key, or else comes last. */
export function replacing<Item>(
  items: readonly Item[],
  changes: readonly Item[],
  keyOf: (item: Item) => string,
): Item[] {
  return [...new Map([...items, ...changes].map((item) => [keyOf(item), item])).values()];
}
