import { basename, dirname } from "node:path";
import * as z from "zod";
import { accessFields, readAccess } from "../access/access.ts";
import { findFolder, findYaml, isFolder } from "../files/definition-file.ts";
import { listFiles, withUnixScripts } from "../files/files.ts";
import { gradingFields, readGrading } from "../grading/read-grading.ts";
import { tagsField, variablesField } from "../yaml/fields.ts";
import { YamlFile } from "../yaml/yaml-file.ts";
import { idOfFolder, type TaskFormat } from "./format.ts";
import { liveFields, promptField, readLiveEnvironment, readWork } from "./native-live.ts";
import {
  DEFAULT_RESOURCES,
  DEFAULT_TIMEOUT_SECONDS,
  DEFAULT_WORKSPACE,
  MAX_TIMEOUT_SECONDS,
  type Task,
  type TaskImage,
} from "./task.ts";
import { toolsField } from "./tools.ts";

export const taskFile = z.strictObject({
  prompt: promptField.optional(),
  context: z.record(z.string(), z.json()).optional(),
  timeout: z.number().positive().max(MAX_TIMEOUT_SECONDS).default(DEFAULT_TIMEOUT_SECONDS),
  tags: tagsField,
  budget: z
    .strictObject({
      steps: z.int().positive().optional(),
      soft_steps: z.int().positive().optional(),
      tokens: z.int().positive().optional(),
      cost_usd: z.number().positive().optional(),
    })
    .default({}),
  image: z.string().trim().min(1).optional(),
  env: variablesField,
  resources: z
    .strictObject({
      cpus: z.number().min(0.01).default(DEFAULT_RESOURCES.cpus),
      memory_mb: z.int().min(64).default(DEFAULT_RESOURCES.memoryMb),
      disk_mb: z.int().min(16).optional(),
      processes: z.int().min(32).default(DEFAULT_RESOURCES.processes),
      gpus: z.int().nonnegative().optional(),
    })
    .prefault({}),
  tools: toolsField.optional(),
  ...liveFields,
  ...accessFields,
  ...gradingFields,
});

/** A folder with task.yaml, or that file itself. */
export const nativeFormat: TaskFormat = {
  read(path) {
    const source = taskFileAt(path);
    return source ? [readTask(source)] : undefined;
  },
};

export function taskFileAt(path: string): string | undefined {
  return isFolder(path) ? findYaml(path, "task") : /^task\.ya?ml$/i.test(basename(path)) ? path : undefined;
}

function readTask(source: string): Task {
  const file = YamlFile.read(source);
  const fields = file.parse(taskFile);
  const folder = dirname(source);
  const id = idOfFolder(source);

  const filesIn = (name: string) => listFiles(findFolder(folder, name));
  const files = filesIn("workspace");
  const graderFiles = filesIn("grader");
  const work = readWork(file, fields, graderFiles);
  const isInspected = [work, ...(work.steps ?? [])].some(({ inspection }) => inspection);
  const surroundings = { files, tools: fields.tools, isInspected, hasMcpServers: Boolean(fields.mcp_servers) };
  const { cost_usd: costUsd, soft_steps: softSteps, ...budget } = fields.budget;
  const { memory_mb: memoryMb, disk_mb: diskMb, gpus, ...resources } = fields.resources;
  return {
    id,
    source,
    format: "matrix",
    ...work,
    context: fields.context,
    tags: fields.tags,
    budget: { ...budget, softSteps, costUsd },
    environment: {
      image: imageOf(file, fields.image, withUnixScripts(filesIn("image"))),
      workspace: DEFAULT_WORKSPACE,
      env: fields.env,
      resources: { ...resources, memoryMb, ...(diskMb && { diskMb }), ...(gpus && { gpus }) },
      ...readLiveEnvironment(file, fields),
    },
    files,
    tools: fields.tools,
    ...readAccess(fields),
    grading: readGrading(file, fields, graderFiles, surroundings),
  };
}

function imageOf(file: YamlFile, name: string | undefined, context: Task["files"]): TaskImage | undefined {
  if (context.length === 0) return name === undefined ? undefined : { name };
  if (name !== undefined) throw file.errorAt(["image"], "the task also has an image folder. Keep one of the two.");
  if (!context.some(({ path }) => path === "Dockerfile")) {
    throw file.errorAt([], "its image folder has no Dockerfile. Add one, or remove the folder.");
  }
  return { context };
}
