import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { quote } from "shlex";
import { findFolder } from "../../catalog/files/definition-file.ts";
import {
  type FileEntry,
  filesUnder,
  inlineFile,
  linkOnWay,
  listFiles,
  withUnixScripts,
} from "../../catalog/files/files.ts";
import { readText } from "../../catalog/files/text-file.ts";
import type { HealthCheck, McpServer } from "../../catalog/tasks/task.ts";
import { DEFAULT_RESOURCES, fromSteps, SOLUTION_SCRIPT, type Task, type TaskStep } from "../../catalog/tasks/task.ts";
import { rewardGrading } from "../../grade/reward.ts";
import { networkOf, variablesOf } from "./access.ts";
import { commandFor, REWARD_FOLDER, regularFile, tagsFrom, taskOrRefusal, Unsupported } from "./common.ts";
import { readCompose } from "./compose.ts";
import { type Config, type EnvironmentConfig, readConfig, type StepConfig } from "./config.ts";
import { ARTIFACTS_FOLDER, inspectionOf, requireOrdinaryMachine } from "./verifier.ts";

const SOLUTION_FOLDER = "/solution";
/** Harbor has no limit on either unless the task sets one. */
export const DEFAULT_AGENT_SECONDS = 3600;
const MAX_PROCESSES = 4096;
/** Opening comments that mark the text for those who filter training data. */
const CANARY = /^(?:[ \t]*(?:<!--.*canary.*-->|#.*canary (?:string|guid).*)\s*\n)+/i;

export function readHarborTask(source: string): Task {
  const config = readConfig(source);
  const tags = tagsFrom({ ...config.metadata, keywords: config.task?.keywords ?? config.metadata.keywords });
  return taskOrRefusal({ source, format: "harbor", tags }, (blank) => taskOf(blank, config));
}

/** A format that grew from this one may keep the prompt, solution and tests elsewhere, and reads those itself. */
export function taskOf(blank: Task, config: Config, readStep = stepOf): Task {
  const folder = dirname(blank.source);
  requireOrdinaryMachine(config.environment);
  if (config.agents) throw new Unsupported("it has several agents");

  const { env, hostEnv } = variablesOf(config.environment.env);
  const context = filesIn(folder, "environment");
  const known = { CONTEXT_DIR: ".", MAIN_IMAGE_NAME: "", ...env };
  const { main, isOffline, surroundings, defects } = readCompose(
    findFolder(folder, "environment"),
    context,
    "main",
    known,
  );
  const settings: EnvironmentConfig = { ...config.environment, ...(isOffline && { network_mode: "no-network" }) };
  const image = settings.docker_image
    ? { name: settings.docker_image }
    : (main.image ?? (regularFile(context, "Dockerfile") && { context }));
  if (!image) throw new Unsupported("it has neither environment/Dockerfile nor a docker_image");

  const steps = (config.steps.length > 0 ? config.steps : [undefined]).map((step) =>
    readStep(folder, config, step, settings),
  );
  const named = steps.flatMap(({ inspection }) => [
    ...(inspection?.apart?.collect ?? []),
    ...(inspection?.apart?.artifacts ?? []),
  ]);
  const stranger = named.find(({ service }) => service && !surroundings.services.some(({ name }) => name === service));
  if (stranger) throw new Unsupported(`its verifier reads from "${stranger.service}", which is not a Compose service`);

  const workdir = settings.workdir ?? main.workdir;
  return {
    ...blank,
    ...fromSteps(steps),
    // With nothing to build, the folder holds the workspace's starting files.
    files: context.some(({ path }) => /^(Dockerfile|docker-compose\.ya?ml)$/.test(path)) ? [] : context,
    environment: {
      image,
      workspace: workdir ?? "/",
      imageWorkspace: workdir ? "named" : "workdir",
      env: { ...main.env, ...env },
      resources: {
        cpus: settings.cpus ?? DEFAULT_RESOURCES.cpus,
        memoryMb: Math.round(settings.memory_mb ?? settings.memory ?? DEFAULT_RESOURCES.memoryMb),
        leastDiskMb: settings.storage_mb ?? settings.storage,
        processes: MAX_PROCESSES,
        gpus: settings.gpus || main.gpus,
      },
      user: sameInEveryStep(config, "user", (step) => step?.agent.user ?? config.agent.user ?? main.user),
      folders: ["/logs/agent", REWARD_FOLDER, ARTIFACTS_FOLDER, SOLUTION_FOLDER],
      ...surroundings,
      start: { entrypoint: main.entrypoint, command: main.command, user: main.user, workdir: main.workdir ?? "." },
      healthCheck: healthCheckOf(settings.healthcheck) ?? main.healthCheck,
      mcpServers: settings.mcp_servers.map(mcpServerOf),
    },
    network: sameInEveryStep(config, "network", (step) => networkOf(step?.agent, config.agent, settings)),
    hostEnv,
    grading: rewardGrading(config.multi_step_reward_strategy),
    defects,
  };
}

function stepOf(root: string, config: Config, step: StepConfig | undefined, settings: EnvironmentConfig): TaskStep {
  const folder = step ? unlinked(root, join(findFolder(root, "steps"), step.name)) : root;
  if (existsSync(join(folder, "trajectory.json"))) throw new Unsupported("it starts the agent from a trajectory.json");
  const tests = [...filesIn(root, "tests"), ...(step ? filesIn(folder, "tests") : [])];
  const files = step ? filesIn(folder, "workdir") : [];
  const skills =
    settings.skills_dir &&
    `\n\nSkills for this task are in ${settings.skills_dir}: each is a folder with a SKILL.md.\n`;
  const solution = filesIn(existsSync(findFolder(folder, "solution")) ? folder : root, "solution");
  const instruction = instructionIn(folder, step);
  return {
    name: step?.name ?? "task",
    prompt: skills ? instruction.trimEnd() + skills : instruction,
    timeoutSeconds: step?.agent.timeout_sec ?? config.agent.timeout_sec ?? DEFAULT_AGENT_SECONDS,
    solution: solutionOf(solution, { DEBIAN_FRONTEND: "noninteractive", ...variablesOf(config.solution.env).env }),
    files,
    setup: regularFile(files, "setup.sh") && 'bash "$PWD/setup.sh"',
    setupUser: step && (step.agent.user ?? config.agent.user),
    healthCheck: healthCheckOf(step?.healthcheck),
    inspection: inspectionOf(config, step, [...new Map(tests.map((file) => [file.path, file])).values()], settings),
    minReward: step?.min_reward,
  };
}

/** A link could put any file of the host in the prompt. */
function instructionIn(folder: string, step: StepConfig | undefined): string {
  const path = findFolder(folder, "instruction.md");
  const isFile = lstatSync(path, { throwIfNoEntry: false })?.isFile();
  const text = isFile ? readText(path).replaceAll("\r\n", "\n").replace(CANARY, "") : "";
  if (text.trim()) return text;
  throw new Unsupported(`its ${step ? `steps/${step.name}/` : ""}instruction.md is missing, empty or a link`);
}

/** Solutions expect to find themselves in /solution, so ours first copies them there. */
export function solutionOf(files: FileEntry[], env: Record<string, string>, folder = SOLUTION_FOLDER): FileEntry[] {
  if (!regularFile(files, SOLUTION_SCRIPT)) return [];
  const script = [
    `cp -R "$(dirname "$0")/files/." ${folder}`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`),
    commandFor(files, SOLUTION_SCRIPT, folder),
  ];
  return [inlineFile(SOLUTION_SCRIPT, script.join("\n")), ...filesUnder("files", files)];
}

function healthCheckOf(check: EnvironmentConfig["healthcheck"]): HealthCheck | undefined {
  return (
    check && {
      argv: ["bash", "-c", check.command],
      timeoutSeconds: check.timeout_sec,
      patienceSeconds: check.start_period_sec + check.interval_sec * check.retries,
    }
  );
}

function mcpServerOf({
  name,
  transport,
  url = "",
  headers,
  command = "",
  args,
}: EnvironmentConfig["mcp_servers"][number]): McpServer {
  if (transport === "stdio") return { name, transport, argv: [command, ...args] };
  return { name, transport: transport === "sse" ? transport : "http", url, headers };
}

function sameInEveryStep<Value>(config: Config, what: string, valueIn: (step: StepConfig | undefined) => Value): Value {
  const first = valueIn(config.steps[0]);
  if (config.steps.every((step) => isDeepStrictEqual(valueIn(step), first))) return first;
  throw new Unsupported(`the agent's ${what} changes from step to step`);
}

export function filesIn(folder: string, name: string): FileEntry[] {
  return withUnixScripts(listFiles(unlinked(folder, findFolder(folder, name))));
}

function unlinked(root: string, path: string): string {
  const link = linkOnWay(root, path);
  if (link) throw new Unsupported(`${link} is a link. Copy the files there.`);
  return path;
}
