/** The front matter of task.md: Harbor's settings under other names, and a few more. */
import * as z from "zod";
import { variablesField } from "../../catalog/yaml/fields.ts";
import { Unsupported } from "../harbor/common.ts";
import { type Config, taskToml } from "../harbor/config.ts";

const harbor = taskToml.shape;
const table = z.record(z.string(), z.unknown());
const names = z.union([z.string().transform((name) => [name]), z.array(z.string())]).default([]);

const setupCommand = z.looseObject({
  command: z.string().trim().min(1),
  cwd: z.string().optional(),
  env: variablesField,
  service: z.string().default("main"),
});

const harborSandbox = harbor.environment.unwrap();

const mcpServer = harborSandbox.shape.mcp_servers.unwrap().element.safeExtend({
  cwd: z.string().optional(),
  env: variablesField,
  tools: names,
  include_tags: names,
  exclude_tags: names,
});

const sandbox = harborSandbox.extend({
  image: z.string().trim().min(1).optional(),
  mcp_servers: z.array(mcpServer).default([]),
  setup_commands: z.array(setupCommand).default([]),
});

const verifier = harbor.verifier.unwrap().extend({
  type: z.string().default("test-script"),
  service: z.string().default("main"),
  reward_range: z.tuple([z.number(), z.number()]).default([0, 1]),
  sandbox_mode: z.string().optional(),
  sandbox: table.optional(),
});

/** `verifier: verifier/` only says where the folder is, and BenchFlow runs the usual one all the same. */
const orFolder = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === undefined || typeof value === "string" ? {} : value), schema);

const fields = taskToml.extend({
  image: sandbox.shape.image,
  profile: names,
  profiles: names,
  sandbox: sandbox.optional(),
  /** The earlier name of `sandbox`. */
  environment: sandbox.optional(),
  agent: harbor.agent.unwrap().extend({ prompt_prefix: z.string().trim().optional() }).prefault({}),
  verifier: orFolder(verifier),
  oracle: orFolder(harbor.solution),
  scenes: z.array(z.unknown()).default([]),
  user: table.default({}),
  benchflow: z.object({ environment: z.object({ manifest: z.string().optional() }).optional() }).optional(),
});

export const settingsFile = z.preprocess(withoutNulls, fields);

export type Settings = z.output<typeof fields>;
export type SetupCommand = z.output<typeof setupCommand>;

/** BenchFlow writes a key that is not set as null. */
function withoutNulls(data: unknown): unknown {
  return JSON.parse(JSON.stringify(data, (_, value) => value ?? undefined));
}

export function sandboxOf(settings: Settings) {
  return settings.sandbox ?? settings.environment ?? sandbox.parse({});
}

/** The same task in Harbor's terms, with BenchFlow's defaults. */
export function harborConfigOf(settings: Settings): Config {
  const profiles = [...settings.profile, ...settings.profiles];
  const refusal = refusalOf(settings, profiles);
  if (refusal) throw new Unsupported(refusal);

  const { agent, verifier, oracle, solution } = settings;
  const { image, ...own } = sandboxOf(settings);
  const named = own.docker_image ?? image ?? settings.image;
  const preset = profiles.includes("code-change") ? CODE_CHANGE : DEFAULTS;
  return {
    ...settings,
    // Naming roles alone changes nothing.
    agents: undefined,
    environment: {
      ...preset.environment,
      ...own,
      ...(named && { docker_image: named }),
    },
    agent: { ...preset.agent, ...agent },
    // BenchFlow keeps only the agent from the network, and its verifiers count on that to install their tools.
    verifier: { ...preset.verifier, network_mode: "public", ...verifier },
    solution: { env: { ...solution.env, ...oracle.env } },
  };
}

const DEFAULTS = { environment: { cpus: 1, memory: 2048 }, agent: {}, verifier: {} };

const CODE_CHANGE = {
  environment: { docker_image: "ubuntu:24.04", network_mode: "no-network", cpus: 4, memory: 8192, workdir: "/repo" },
  agent: { timeout_sec: 7200, network_mode: "no-network" },
  verifier: { timeout_sec: 1200, user: "root" },
} as const;

function refusalOf(settings: Settings, profiles: string[]): string | undefined {
  const { scenes, steps, user, verifier, benchflow } = settings;
  const [least, most] = verifier.reward_range;
  if (scenes.length > 0 || profiles.includes("multi-agent")) return "it has scenes, which choose their own agents";
  if (Object.keys(user).length > 0) return "it has a simulated user";
  if (benchflow?.environment?.manifest) return "its services are started from a manifest";
  if (steps.length > 0) return "it has steps, which BenchFlow does not run either";
  if (verifier.sandbox || verifier.sandbox_mode === "separate")
    return "it has a separate verifier, which BenchFlow does not run either";
  if (verifier.service !== "main") return `its verifier runs in the service "${verifier.service}"`;
  if (least !== 0 || most !== 1) return `its rewards run from ${least} to ${most}, and a score from 0 to 1`;
  const adjusted = sandboxOf(settings).mcp_servers.find(
    ({ cwd, env, tools, include_tags, exclude_tags }) =>
      cwd || [Object.keys(env), tools, include_tags, exclude_tags].flat().length > 0,
  );
  return adjusted && `its MCP server "${adjusted.name}" has its own folder, variables or filter of tools`;
}
