import { posix } from "node:path";
import { split } from "shlex";
import { contentOf, type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import type { HealthCheck, Service, TaskImage } from "../../catalog/tasks/task.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { regularFile, Unsupported } from "./common.ts";
import { buildFields, composeFile, type ServiceFields, serviceFields } from "./compose-schema.ts";

const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"];
const MAX_SERVICES = 32;

/** Keys that change nothing which a task can see on one loopback. Any other that is not read below is refused. */
const HARMLESS =
  /^(x-.*|container_name|restart|stop_(signal|grace_period)|init|tty|stdin_open|labels|logging|pull_policy|platform|cpus|mem_(limit|reservation)|cap_drop)$/;
/** The folders that Harbor and Terminal-Bench themselves mount in the agent's container. */
const LOG_MOUNT = /^\$\{?(HOST|T_BENCH)_\w*(LOGS|ARTIFACTS)\w*\}?:/;
const VARIABLE = /\$(?:\$|(\w+)|\{(\w+)(?::?([-?+])([^}]*))?\})/g;

export interface Composition {
  /** What it says of the agent's own container. */
  main: Partial<Service>;
  isOffline: boolean;
  services: Service[];
  defects: string[];
}

/** `files` are those of `folder`, and all that a build can see. `known` are the only variables that have a value. */
export function readCompose(
  folder: string,
  files: readonly FileEntry[],
  mainName: string,
  known: Record<string, string>,
): Composition {
  const name = COMPOSE_FILES.find((candidate) => regularFile(files, candidate));
  if (!name) return { main: {}, isOffline: false, services: [], defects: [] };
  const file = YamlFile.read(`${folder}/${name}`);
  const { services, networks, include } = file.parse(composeFile);
  if (include) throw new Unsupported("its Compose file includes others");
  if (Object.keys(services).length > MAX_SERVICES)
    throw new Unsupported(`it has over ${MAX_SERVICES} Compose services`);
  requireOneLoopback(services);

  const unset = new Set<string>();
  const fill = (text: string) => interpolate(text, known, unset);
  const read = (name: string) => serviceOf(name, services[name] as ServiceFields, files, fill);
  const awaited = Object.values(services).flatMap(({ depends_on }) => Object.entries(depends_on));
  const isJob = (name: string) =>
    awaited.some(([other, need]) => other === name && need?.condition === "service_completed_successfully");

  const own = services[mainName];
  const ownNetworks = Object.keys(own?.networks ?? {});
  return {
    main: own ? read(mainName) : {},
    isOffline: own?.network_mode === "none" || ownNetworks.some((network) => networks?.[network]?.internal),
    services: startOrder(services)
      .filter((name) => name !== mainName)
      .map((name) => {
        const { image, ...service } = read(name);
        if (!image) throw file.errorAt(["services", name], "has no image. Add image or build.");
        return { ...service, image, runsOnce: isJob(name) };
      }),
    defects: [...unset].map((variable) => `${name} asks for the host's ${variable}, which is left empty`),
  };
}

function serviceOf(name: string, fields: ServiceFields, files: readonly FileEntry[], fill: (text: string) => string) {
  const { image, build, container_name } = fields;
  const unknown = Object.keys(fields).find(
    (key) => !(key in serviceFields.shape || HARMLESS.test(key) || !fields[key]),
  );
  const refused =
    unknown ||
    (fields.volumes.some((volume) => !LOG_MOUNT.test(String(volume))) && "volumes") ||
    (!/^(none|bridge|service:.*)$/.test(fields.network_mode ?? "none") && "network_mode") ||
    (/"(devices|replicas)"/.test(JSON.stringify(fields.deploy ?? {})) && "deploy") ||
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
  return {
    name,
    aliases: aliases.filter((alias): alias is string => typeof alias === "string" && /^[\w.-]+$/.test(alias)),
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
  };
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
  for (const [name, { expose, ports }] of Object.entries(services)) {
    for (const port of [...expose, ...ports].map((text) => text.replace(/^.*:|\/tcp$/g, ""))) {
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
    return [...Object.keys(services[name]?.depends_on ?? {}).flatMap(after), name];
  };
  return Object.keys(services).flatMap(after);
}
