import { posix } from "node:path";
import { split } from "shlex";
import type { HostVariable } from "../../catalog/access/access.ts";
import { judgeVariablesIn } from "../../catalog/access/judge-variables.ts";
import { contentOf, type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import type { Environment, HealthCheck, Service, TaskImage } from "../../catalog/tasks/task.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { regularFile, Unsupported } from "./common.ts";
import { buildFields, composeFile, type ServiceFields, serviceFields } from "./compose-schema.ts";
import { readStorage, type Storage } from "./compose-storage.ts";

const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"];
const MAX_SERVICES = 32;

/** Keys that change nothing which a task can see on one loopback. Any other that is not read below is refused. */
const HARMLESS =
  /^(x-.*|container_name|restart|stop_(signal|grace_period)|init|tty|stdin_open|labels|logging|pull_policy|platform|cpus|mem_(limit|reservation)|cap_drop)$/;
/** Terminal-Bench finds the agent's container by this name, whatever its service is called. */
const AGENTS_CONTAINER = /^\$\{?T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME\}?$/;
const HOST_NAME = /^[\w.-]+$/;
const VARIABLE = /\$(?:\$|(\w+)|\{(\w+)(?::?([-?+])([^}]*))?\})/g;

export interface Composition {
  /** What it says of the agent's own container. */
  main: Partial<Service>;
  isOffline: boolean;
  /** The fields of the environment that follow from the rest of the file. */
  surroundings: { services: Service[] } & Storage & Pick<Environment, "loopbackAliases">;
  defects: string[];
}

/**
 * `files` are those of `folder`, and all that a build or a bind can see. `known` are the only variables that have a
 * value. `hidden` matches the files that no bind gives.
 */
export function readCompose(
  folder: string,
  files: readonly FileEntry[],
  usualMainName: string,
  known: Record<string, string>,
  hidden?: RegExp,
): Composition {
  const name = COMPOSE_FILES.find((candidate) => regularFile(files, candidate));
  if (!name) return { main: {}, isOffline: false, surroundings: { services: [] }, defects: [] };
  const file = YamlFile.read(`${folder}/${name}`);
  const compose = file.parse(composeFile);
  const { services, networks, include } = compose;
  if (include) throw new Unsupported("its Compose file includes others");
  if (Object.keys(services).length > MAX_SERVICES)
    throw new Unsupported(`it has over ${MAX_SERVICES} Compose services`);
  requireOneLoopback(services);

  const unset = new Set<string>();
  const fill = (text: string) => interpolate(text, known, unset);
  const awaited = Object.values(services).flatMap(({ depends_on }) => Object.entries(depends_on));
  const isJob = (name: string) =>
    awaited.some(([other, need]) => other === name && need?.condition === "service_completed_successfully");

  const mainName =
    Object.keys(services).find((name) => AGENTS_CONTAINER.test(`${services[name]?.container_name}`)) ?? usualMainName;
  const own = services[mainName];
  const ownNetworks = Object.keys(own?.networks ?? {});
  const main = own ? serviceOf(mainName, own, files, fill) : {};
  const beside = startOrder(services)
    .filter((name) => name !== mainName)
    .map((name) => {
      const fields = services[name] as ServiceFields;
      const judgeEnv = judgeVariablesIn(askedOfHost(fields.environment, known));
      const environment = fields.environment.filter(
        ([key]) => !judgeEnv?.some(({ as, required }) => required && as === key),
      );
      const { image, ...service } = serviceOf(name, { ...fields, environment } as ServiceFields, files, fill);
      if (!image) throw file.errorAt(["services", name], "has no image. Add image or build.");
      return { ...service, image, runsOnce: isJob(name), judgeEnv };
    });
  const { storage, defects } = readStorage(compose, { files, hidden, mainName, fill });
  const aliases = [...(mainName === usualMainName ? [] : [mainName]), ...Object.values(services).flatMap(extraNamesOf)];
  return {
    main,
    isOffline: fill(own?.network_mode ?? "") === "none" || ownNetworks.some((network) => networks?.[network]?.internal),
    surroundings: { services: beside, ...storage, ...(aliases.length > 0 && { loopbackAliases: aliases }) },
    defects: [
      ...[...unset].map((variable) => `${name} asks for the host's ${variable}, which is left empty`),
      ...defects,
    ],
  };
}

function serviceOf(name: string, fields: ServiceFields, files: readonly FileEntry[], fill: (text: string) => string) {
  const { image, build, container_name } = fields;
  const devices = [...fields.gpus, ...(fields.deploy?.resources?.reservations?.devices ?? [])];
  const unknown = Object.keys(fields).find(
    (key) => !(key in serviceFields.shape || HARMLESS.test(key) || !fields[key]),
  );
  const refused =
    unknown ||
    (fields.extra_hosts.some(([, address]) => address !== "127.0.0.1") && "extra_hosts") ||
    (!/^(none|bridge|service:.*)$/.test(fill(fields.network_mode ?? "none")) && "network_mode") ||
    ((fields.deploy?.replicas ?? "1") !== "1" && "deploy.replicas") ||
    (devices.some(({ capabilities }) => !capabilities.includes("gpu")) && "devices") ||
    Object.keys(build ?? {})
      .find((key) => !(key in buildFields.shape))
      ?.replace(/^/, "build.");
  if (refused) throw new Unsupported(`its Compose service "${name}" uses ${refused}, which no sandbox is given`);

  const argv = (command: ServiceFields["command"]) =>
    typeof command === "string" ? split(fill(command)) : command?.map(fill);
  const filled = (all: ServiceFields["environment"]) =>
    Object.fromEntries(all.map(([key, value]) => [key, fill(value ?? `$${key}`)]));
  const aliases = [fields.hostname, container_name, ...Object.values(fields.networks).flatMap((each) => each?.aliases)];
  const imageName = image && fill(image);
  // How many "all" are depends on the host, and a task must be the same everywhere.
  const counts = devices.map(({ count, device_ids }) => device_ids?.length ?? (Number(count) >= 0 ? Number(count) : 1));
  const gpus = counts.reduce((sum, count) => sum + count, 0);
  return {
    name,
    aliases: aliases.filter((alias): alias is string => typeof alias === "string" && HOST_NAME.test(alias)),
    image: build
      ? builtImage(files, fill(build.context), fill(build.dockerfile), filled(build.args))
      : imageName
        ? { name: imageName }
        : undefined,
    entrypoint: argv(fields.entrypoint),
    command: argv(fields.command),
    workdir: fields.working_dir && fill(fields.working_dir),
    user: fields.user && fill(fields.user),
    env: filled(fields.environment),
    healthCheck: healthCheckOf(fields.healthcheck, fill),
    ...(gpus > 0 && { gpus }),
  };
}

/** The variables whose whole value is one of the host's. */
function askedOfHost(environment: ServiceFields["environment"], known: Record<string, string>): HostVariable[] {
  return environment.flatMap(([as = "", value]) => {
    const text = value ?? `$${as}`;
    const [whole, bare, braced, operator] = text.matchAll(VARIABLE).next().value ?? [];
    const name = bare ?? braced;
    return whole === text && name && operator !== "+" && !known[name] ? { name, as, required: operator !== "-" } : [];
  });
}

/** The names by which a service expects to reach others or itself. All are on the one loopback. */
function extraNamesOf({ links, extra_hosts }: ServiceFields): string[] {
  const names = [...links.map((link) => link.split(":")[1]), ...extra_hosts.map(([name]) => name)];
  return names.filter((name): name is string => HOST_NAME.test(name ?? ""));
}

function healthCheckOf(check: ServiceFields["healthcheck"], fill: (text: string) => string): HealthCheck | undefined {
  const [form, ...rest] = (typeof check?.test === "string" ? ["CMD-SHELL", check.test] : (check?.test ?? [])).map(fill);
  if (!check || check.disable || rest.length === 0) return undefined;
  return {
    argv: form === "CMD" ? rest : ["/bin/sh", "-c", rest.join(" ")],
    timeoutSeconds: check.timeout || 30,
    patienceSeconds: check.start_period + check.interval * check.retries,
  };
}

function builtImage(
  files: readonly FileEntry[],
  context: string,
  dockerfile: string,
  args: Record<string, string>,
): TaskImage {
  const definition = regularFile(files, posix.join(context, dockerfile));
  const prefix = posix.join(context, "/").replace(/^\.\/$/, "");
  if (!definition || /^(\/|\.\.\/)/.test(prefix)) {
    throw new Unsupported(
      `its Compose file builds ${posix.join(context, dockerfile)}, which is not in that file's folder`,
    );
  }
  // A build argument becomes the default of its ARG line, so that it counts in the image's name.
  const text = `${contentOf(definition)}`.replace(/^([ \t]*ARG[ \t]+(\w+))(=.*)?\r?$/gim, (line, start, name) =>
    Object.hasOwn(args, name) ? `${start}="${args[name]?.replace(/["\\$]/g, "\\$&").replaceAll("\n", " ")}"` : line,
  );
  const within = files.flatMap((file) =>
    file.path.startsWith(prefix) ? { ...file, path: file.path.slice(prefix.length) } : [],
  );
  return { context: [...within.filter(({ path }) => path !== "Dockerfile"), inlineFile("Dockerfile", text)] };
}

function interpolate(text: string, known: Record<string, string>, unset: Set<string>): string {
  return text.replace(VARIABLE, (whole, bare, braced, operator, operand) => {
    if (whole === "$$") return "$";
    const name: string = bare ?? braced;
    const value = Object.hasOwn(known, name) ? known[name] : undefined;
    if (operator === "+") return value ? operand : "";
    if (operator === "-") return value || operand;
    if (value === undefined && operator) throw new Unsupported(`its Compose file needs the host's ${name}`);
    if (value === undefined) unset.add(name);
    return value ?? "";
  });
}

function requireOneLoopback(services: Record<string, ServiceFields>): void {
  const memberships = Object.values(services).map(({ networks }) => Object.keys(networks).sort().join() || "default");
  if (new Set(memberships).size > 1) {
    throw new Unsupported("its Compose services are kept apart by networks, but here they share one loopback");
  }
  const owners = new Map<string, string>();
  // A service need not declare a port, but others then have it in an address.
  const settings = JSON.stringify(Object.values(services).map(({ command, environment }) => [command, environment]));
  const addresses = [...settings.matchAll(/[/@]([\w.-]+):(\d+)\b/g)];
  for (const [name, { expose, ports }] of Object.entries(services)) {
    const addressed = addresses.flatMap(([, host, port = ""]) => (host === name ? port : []));
    for (const port of [...expose, ...ports, ...addressed].map((text) => text.replace(/^.*:|\/tcp$/g, ""))) {
      const owner = owners.get(port) ?? name;
      if (owner !== name) {
        throw new Unsupported(`its Compose services "${owner}" and "${name}" both use port ${port} of one loopback`);
      }
      owners.set(port, name);
    }
  }
}

function startOrder(services: Record<string, ServiceFields>): string[] {
  const seen = new Set<string>();
  const after = (name: string): string[] => {
    if (seen.has(name) || !Object.hasOwn(services, name)) return [];
    seen.add(name);
    const { depends_on, links } = services[name] as ServiceFields;
    return [...[...Object.keys(depends_on), ...links.map((link) => link.replace(/:.*/, ""))].flatMap(after), name];
  };
  return Object.keys(services).flatMap(after);
}
