import { posix } from "node:path";
import type { Environment, Service, Start, TaskStep } from "../../catalog/tasks/task.ts";
import { accessOf, valuesOf } from "../../plan/grants.ts";
import type { Command, Sandbox, SandboxImage } from "../../sandbox/sandbox.ts";
import { UnitError } from "../../support/errors.ts";
import { awaitHealth, chore, describeFailure, runWithin, type Setting } from "./commands.ts";
import type { LiveUnit } from "./live-unit.ts";
import { fillVolumes } from "./volumes.ts";

const SETUP_SECONDS = 1800;
const IDLE_COMMAND = ["sh", "-c", "sleep infinity"];
const MAX_HOSTS_BYTES = 2 ** 15;

export function needsBringingUp(environment: Environment): boolean {
  const { imageWorkspace, services, volumes, boundFiles, start, folders, setup, healthCheck, mcpServers } = environment;
  return [imageWorkspace, services, volumes, boundFiles, start, folders, setup, healthCheck, mcpServers].some(Boolean);
}

/** Starts all that the agent is to find running. A failure here is never the agent's. */
export async function bringUp(live: LiveUnit): Promise<void> {
  const { sandbox, environment } = live;
  const { services = [], folders = [], loopbackAliases = [], start, mcpServers = [] } = environment;
  await fillVolumes(sandbox, environment);
  const forAnyone = folders.map((path) => ({ path, mode: 0o777 }));
  await sandbox.changeFolders({ make: [{ path: environment.workspace }, ...forAnyone] });

  live.localNames = [...services.flatMap(({ name, aliases = [] }) => [name, ...aliases]), ...loopbackAliases];
  if (live.localNames.length > 0) {
    const line = `127.0.0.1 main ${live.localNames.join(" ")}`;
    await Promise.all([sandbox, ...sandbox.sidecars].map((each) => chore(each, 'echo "$1" >> /etc/hosts', line)));
  }
  const proxy = openNetwork(live);
  for (const service of services) {
    const judge = live.judgePort.admitService(service.name, service.judgeEnv);
    await startService(live.containerOf(service.name), service, { ...proxy, ...judge });
  }

  const argv = start ? startArgvOf(start, sandbox.image) : [];
  if (argv.length > 0) {
    const cwd = start?.workdir && posix.resolve(sandbox.image.workdir ?? "/", start.workdir);
    launch(sandbox, { ...settingOf(live, proxy), ...(cwd && { cwd }), argv });
    await sandbox.settle();
  }
  const problem = await makeReady(live, environment);
  if (problem) throw new UnitError("sandbox", `the task's ${problem}`);
  live.localNames = [...new Set([...live.localNames, ...(await loopbackNames(sandbox))])];

  if (mcpServers.length === 0) return;
  const { connectMcp } = await import("./mcp-tools.ts");
  const { task } = live.unit;
  const tools = await connectMcp(sandbox, mcpServers, task.tools ?? [], settingOf(live, openNetwork(live)));
  live.unit = { ...live.unit, task: { ...task, tools } };
}

/** Runs a set-up command and awaits a health check. Gives what went wrong, if anything did. */
export async function makeReady(
  live: LiveUnit,
  { setup, healthCheck, setupUser }: Pick<TaskStep, "setup" | "healthCheck" | "setupUser">,
): Promise<string | undefined> {
  if (!setup && !healthCheck) return undefined;
  const setting = { ...settingOf(live, openNetwork(live)), ...(setupUser && { user: setupUser }) };
  const result =
    setup && (await runWithin(live.sandbox, { ...setting, argv: ["/bin/sh", "-c", setup] }, SETUP_SECONDS));
  if (result && result.exitCode !== 0) return `set-up ${describeFailure(result)}`;
  return healthCheck && awaitHealth(live.sandbox, healthCheck, setting);
}

/** Gives the sandbox the task's network, and no model. Returns the variables that say so. */
function openNetwork(live: LiveUnit): Record<string, string> {
  const proxy = live.openProxy(accessOf(live.unit.task).network, "set-up");
  live.gatewayPort.switchTo(proxy);
  return live.withLocalNames(proxy.env);
}

function settingOf({ environment, imageUser, unit }: LiveUnit, proxy: Record<string, string>): Setting {
  const granted = valuesOf(accessOf(unit.task).variables);
  return { cwd: environment.workspace, user: imageUser, env: { ...environment.env, ...granted, ...proxy } };
}

async function startService(container: Sandbox, service: Service, given: Record<string, string>): Promise<void> {
  const { name, workdir = container.image.workdir ?? "/", user, healthCheck } = service;
  const setting = { cwd: workdir, ...(user && { user }), env: { ...service.env, ...given } };
  const command = { ...setting, argv: argvOf(service, container.image) };
  const fail = (what: string) => new UnitError("sandbox", `the service "${name}": ${what}`);
  if (service.runsOnce) {
    const result = await runWithin(container, command, SETUP_SECONDS);
    if (result.exitCode !== 0) throw fail(describeFailure(result));
    return;
  }
  const crashed = launch(container, command);
  const problem = await (healthCheck ? awaitHealth(container, healthCheck, setting, crashed) : container.settle());
  if (crashed.aborted || problem) throw fail(crashed.reason ?? problem);
}

function startArgvOf(start: Start, image: SandboxImage): string[] {
  if (start.command || start.keepsImageCommand) return argvOf(start, image);
  const entrypoint = start.entrypoint ?? image.entrypoint ?? [];
  return entrypoint.length > 0 ? [...entrypoint, ...IDLE_COMMAND] : [];
}

/** As in `docker run`, another entry point also drops the image's command. */
function argvOf({ entrypoint, command }: Service | Start, image: SandboxImage): string[] {
  return [...(entrypoint ?? image.entrypoint ?? []), ...(command ?? (entrypoint ? [] : (image.command ?? [])))];
}

/** Leaves a command running. The signal fires, with a description, if it fails. */
function launch(sandbox: Sandbox, command: Command): AbortSignal {
  const crash = new AbortController();
  sandbox.run(command).then(
    (result) => result.exitCode !== 0 && crash.abort(describeFailure(result)),
    (error) => crash.abort(error.message),
  );
  return crash.signal;
}

async function loopbackNames(sandbox: Sandbox): Promise<string[]> {
  const hosts = `${(await sandbox.readFile("/etc/hosts", MAX_HOSTS_BYTES)) ?? ""}`;
  return [...hosts.matchAll(/^127\.\S+\s+([^#\n]*)/gm)].flatMap(([, names = ""]) => names.match(/[\w.-]+/g) ?? []);
}
