import { parse, TomlError } from "smol-toml";
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { hostField } from "../../catalog/access/access.ts";
import { readText } from "../../catalog/files/text-file.ts";
import { MAX_TIMEOUT_SECONDS } from "../../catalog/tasks/task.ts";
import { variablesField } from "../../catalog/yaml/fields.ts";
import { explainIssues } from "../../catalog/yaml/schema-issues.ts";
import { MAX_DEFINITION_DEPTH } from "../../catalog/yaml/yaml-document.ts";
import { InputError } from "../../support/errors.ts";

const DEEP_KEY = new RegExp(`^[ \\t[]*(?:[\\w"'-]+ *\\. *){${MAX_DEFINITION_DEPTH}}`, "m");
const MAX_STEPS = 1000;

const seconds = z.number().positive().max(MAX_TIMEOUT_SECONDS);
const megabytes = z
  .string()
  .regex(/^\s*\d+(\.\d+)?\s*[GM]i?B?\s*$/i, 'expected a size such as "2G"')
  .transform((size) => Number.parseFloat(size) * (/g/i.test(size) ? 1024 : 1));
const user = z.union([z.string(), z.int().transform(String)]);

const networkFields = {
  network_mode: z.enum(["public", "no-network", "allowlist"]).optional(),
  allowed_hosts: z.array(hostField).optional(),
};

const healthcheck = z.object({
  command: z.string().min(1),
  interval_sec: z.number().nonnegative().default(5),
  timeout_sec: seconds.default(30),
  start_period_sec: z.number().nonnegative().default(0),
  retries: z.int().nonnegative().default(3),
});

const mcpServer = z
  .object({
    name: z.string().min(1),
    transport: z.enum(["sse", "streamable-http", "http", "stdio"]).default("sse"),
    url: z.url().optional(),
    headers: z.record(z.string(), z.string()).optional(),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).default([]),
  })
  .refine(
    ({ transport, url, command }) => (transport === "stdio" ? command : url),
    "needs a url, or a command for stdio",
  );

const environment = z.object({
  docker_image: z.string().trim().min(1).optional(),
  os: z.string().default("linux"),
  cpus: z.number().min(0.01).optional(),
  memory_mb: z.number().min(64).optional(),
  memory: megabytes.optional(),
  storage_mb: z.number().optional(),
  storage: megabytes.optional().catch(undefined),
  gpus: z.int().nonnegative().default(0),
  tpu: z.unknown().optional(),
  mcp_servers: z.array(mcpServer).default([]),
  env: variablesField,
  skills_dir: z.string().optional(),
  healthcheck: healthcheck.optional(),
  workdir: z.string().startsWith("/", "must be an absolute path").optional(),
  allow_internet: z.boolean().optional(),
  ...networkFields,
});

const agent = z.object({ timeout_sec: seconds.optional(), user: user.optional(), ...networkFields }).prefault({});

const verifier = z
  .object({
    timeout_sec: seconds.optional(),
    env: variablesField,
    user: user.optional(),
    environment_mode: z.enum(["shared", "separate"]).optional(),
    environment: environment.optional(),
    collect: z
      .array(
        z.object({
          command: z.string(),
          service: z.string().optional(),
          timeout_sec: seconds.default(60),
          user: user.optional(),
        }),
      )
      .default([]),
    ...networkFields,
  })
  .prefault({});

const artifacts = z
  .array(
    z.preprocess(
      (value) => (typeof value === "string" ? { source: value } : value),
      z.object({ source: z.string().min(1), service: z.string().optional(), exclude: z.array(z.string()).default([]) }),
    ),
  )
  .default([]);

const step = z.object({
  name: z.string().regex(/^(?!\.\.?$)[^/\\]+$/, "must be the name of a folder in steps/"),
  agent,
  verifier,
  min_reward: z.union([z.number(), z.record(z.string(), z.number())]).optional(),
  healthcheck: healthcheck.optional(),
  artifacts,
});

/** As in Harbor, keys that are not known here are passed over. */
export const taskToml = z.object({
  task: z.object({ keywords: z.array(z.string()).optional() }).optional(),
  metadata: z.record(z.string(), z.unknown()).default({}),
  environment: environment.prefault({}),
  agent,
  agents: z.unknown().optional(),
  verifier,
  solution: z.object({ env: variablesField }).prefault({}),
  artifacts,
  steps: z.array(step).max(MAX_STEPS).default([]),
  multi_step_reward_strategy: z.enum(["mean", "final"]).default("mean"),
});

export type Config = z.output<typeof taskToml>;
export type StepConfig = z.output<typeof step>;
export type EnvironmentConfig = z.output<typeof environment>;
export type NetworkConfig = Pick<EnvironmentConfig, "network_mode" | "allowed_hosts" | "allow_internet">;

export function readConfig(source: string): Config {
  const result = taskToml.safeParse(readToml(source), { reportInput: true });
  if (result.success) return result.data;
  const problems = explainIssues(result.error.issues, taskToml);
  throw new InputError(problems.map(({ path, message }) => `${source}: ${toDotPath(path)}: ${message}`).join("\n"));
}

function readToml(source: string): unknown {
  const text = readText(source);
  // The parser limits brackets, but not a key such as a.b.c.
  if (DEEP_KEY.test(text))
    throw new InputError(`${source}: has a key of over ${MAX_DEFINITION_DEPTH} parts. Flatten it.`);
  try {
    return parse(text, { maxDepth: MAX_DEFINITION_DEPTH });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new InputError(`${source}:${error.line}:${error.column}: ${error.message.split("\n")[0]}. Correct it.`);
  }
}
