/** The keys of task.yaml for steps, for what runs beside the agent, and for inspecting live state. */
import { dirname, join } from "node:path";
import { quote } from "shlex";
import * as z from "zod";
import { accessFields, readAccess } from "../access/access.ts";
import { findFolder } from "../files/definition-file.ts";
import { type FileEntry, linkOnWay, listFiles, withUnixScripts } from "../files/files.ts";
import { relativePathField } from "../grading/check.ts";
import { interpreterOf, scriptProblem } from "../grading/scripts.ts";
import { variablesField } from "../yaml/fields.ts";
import type { KeyPath, YamlFile } from "../yaml/yaml-file.ts";
import type { HealthCheck, McpServer, Service } from "./task.ts";
import {
  type Environment,
  fromSteps,
  type Inspection,
  MAX_TIMEOUT_SECONDS,
  REWARD_FILES,
  SOLUTION_SCRIPT,
  type Task,
  type TaskStep,
} from "./task.ts";

const GRADER_FOLDER = "/opt/matrix/inspection";

export const promptField = z.string().regex(/\S/, "is empty. Say what the agent should do");
const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);
const command = z.string().trim().min(1);
const user = z.union([command, z.int().transform(String)]).optional();
const name = z.string().regex(/^[A-Za-z0-9][\w.-]*$/, "use letters, digits and _ . -, starting with a letter or digit");
const shell = (script: string) => ["/bin/sh", "-c", script];
const orBare = <Schema extends z.ZodType>(key: string, schema: Schema) =>
  z.preprocess((value) => (typeof value === "string" ? { [key]: value } : value), schema).optional();

const healthCheck = orBare(
  "run",
  z
    .strictObject({ run: command, timeout: seconds.default(60) })
    .transform(
      ({ run, timeout }): HealthCheck => ({ argv: shell(run), timeoutSeconds: timeout, patienceSeconds: timeout }),
    ),
);

const inspect = orBare(
  "script",
  z.strictObject({
    script: relativePathField,
    timeout: seconds.default(120),
    user,
    keep_processes: z.boolean().default(true),
    calls_judge: z.boolean().optional(),
    ...accessFields,
  }),
);

const step = z.strictObject({
  name: name.optional(),
  prompt: promptField,
  timeout: seconds.optional(),
  continues: z.boolean().optional(),
  setup: command.optional(),
  health_check: healthCheck,
  inspect,
  min_reward: z.number().min(0).max(1).optional(),
});

const service = z.strictObject({
  image: command.optional(),
  run: command.optional(),
  env: variablesField,
  user,
  health_check: healthCheck,
  calls_judge: z.boolean().optional(),
});

const mcpServer = z.union(
  [
    z.strictObject({ url: z.url(), transport: z.enum(["http", "sse"]).default("http") }),
    z.strictObject({ run: command }).transform(({ run }) => ({ transport: "stdio" as const, argv: shell(run) })),
  ],
  "expected url, or run for a server on stdio",
);

export const liveFields = {
  user,
  start: command.optional(),
  setup: command.optional(),
  health_check: healthCheck,
  services: z.record(name, service.prefault({})).optional(),
  mcp_servers: z.record(name, mcpServer).optional(),
  inspect,
  steps: z.array(step).min(1).max(1000).optional(),
};

type Fields = z.output<z.ZodObject<typeof liveFields>> & { prompt?: string; timeout: number };

export function readLiveEnvironment(file: YamlFile, fields: Fields): Partial<Environment> {
  const { user, setup, start, services, mcp_servers: servers } = fields;
  return {
    user,
    setup,
    start: start === undefined ? undefined : { entrypoint: [], command: shell(start) },
    healthCheck: fields.health_check,
    services: services && Object.entries(services).map(([name, fields]) => serviceOf(file, name, fields)),
    mcpServers: servers && Object.entries(servers).map(([name, server]): McpServer => ({ name, ...server })),
  };
}

/** What the agent is asked, and how it is inspected: once, or step by step. */
export function readWork(
  file: YamlFile,
  fields: Fields,
  graderFiles: FileEntry[],
): Pick<Task, "prompt" | "timeoutSeconds" | "solution" | "steps" | "inspection"> {
  const folder = dirname(file.path);
  const { prompt, steps, timeout } = fields;
  if (!steps) {
    if (prompt === undefined) throw file.errorAt(["prompt"], "is missing. Add it, as text.");
    const inspection = inspectionOf(file, ["inspect"], fields.inspect, graderFiles);
    return { prompt, timeoutSeconds: timeout, solution: solutionIn(file, folder), inspection };
  }
  const misplaced = (["prompt", "inspect"] as const).find((key) => fields[key]);
  if (misplaced) throw file.errorAt([misplaced], "the task has steps. Move this into one of them.");

  const names = steps.map(({ name }, index) => name ?? String(index + 1));
  return fromSteps(
    steps.map((step, index): TaskStep => {
      const name = names[index] ?? "";
      const fail = (key: string, message: string) => file.errorAt(["steps", index, key], message);
      if (names.indexOf(name) < index) throw fail("name", "an earlier step has this name. Rename one of them.");
      if (step.continues && index === 0) throw fail("continues", "no step comes before this one. Remove it.");
      if (step.min_reward !== undefined && !step.inspect)
        throw fail("min_reward", "nothing gives a reward. Add inspect.");
      const own = partFolder(file, "steps", name);
      return {
        name,
        prompt: step.prompt,
        timeoutSeconds: step.timeout ?? timeout,
        solution: solutionIn(file, own),
        continues: step.continues,
        files: listFiles(findFolder(own, "workspace")),
        setup: step.setup,
        healthCheck: step.health_check,
        inspection: inspectionOf(file, ["steps", index, "inspect"], step.inspect, graderFiles),
        minReward: step.min_reward,
      };
    }),
  );
}

function partFolder(file: YamlFile, key: "steps" | "services", name: string): string {
  const root = dirname(file.path);
  const folder = join(findFolder(root, key), name);
  const link = linkOnWay(root, folder);
  if (link) throw file.errorAt([key], `${link} is a link. Copy the files there.`);
  return folder;
}

function solutionIn(file: YamlFile, folder: string): FileEntry[] {
  const solution = withUnixScripts(listFiles(findFolder(folder, "solution")));
  if (solution.length === 0 || solution.some(({ path }) => path === SOLUTION_SCRIPT)) return solution;
  throw file.errorAt([], `its solution folder has no ${SOLUTION_SCRIPT}. Add one, or remove the folder.`);
}

function inspectionOf(
  file: YamlFile,
  at: KeyPath,
  fields: Fields["inspect"],
  graderFiles: FileEntry[],
): Inspection | undefined {
  if (!fields) return undefined;
  const files = withUnixScripts(graderFiles);
  const problem = scriptProblem(fields.script, files);
  if (problem) throw file.errorAt(at, problem);
  return {
    command: `${interpreterOf(fields.script) ?? ""} ${quote(`${GRADER_FOLDER}/${fields.script}`)}`,
    files,
    folder: GRADER_FOLDER,
    outputs: REWARD_FILES,
    givesReward: true,
    timeoutSeconds: fields.timeout,
    user: fields.user ?? "0",
    env: {},
    keepsProcesses: fields.keep_processes,
    ...readAccess(fields),
    ...(fields.calls_judge && { judgeEnv: [] }),
  };
}

function serviceOf(
  file: YamlFile,
  name: string,
  { image, run, env, user, health_check, calls_judge }: z.output<typeof service>,
): Service {
  const context = withUnixScripts(listFiles(partFolder(file, "services", name)));
  if (context.some(({ path }) => path === "Dockerfile") === (image !== undefined)) {
    throw file.errorAt(
      ["services", name],
      `needs either an image or services/${name}/Dockerfile. Give it one of the two.`,
    );
  }
  const start = run && { entrypoint: shell(run) };
  const judged = calls_judge && { judgeEnv: [] };
  return {
    name,
    image: image ? { name: image } : { context },
    ...start,
    ...judged,
    env,
    user,
    healthCheck: health_check,
  };
}
