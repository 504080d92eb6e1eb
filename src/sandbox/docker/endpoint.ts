import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { DockerOptions } from "dockerode";
import { InputError, messageOf } from "../../support/errors.ts";

export interface DockerEndpoint {
  /** Such as `unix:///var/run/docker.sock`. */
  address: string;
  /** The folder of `ca.pem`, `cert.pem` and `key.pem`, if the engine wants TLS. */
  certificates?: string;
}

const SYSTEM_SOCKET = "/var/run/docker.sock";
const PODMAN_SOCKET = "podman/podman.sock";

/** The engine that the `docker` command would use. With no setting and no system socket, a per-user engine or Podman. */
export function findDockerEndpoint(env: NodeJS.ProcessEnv = process.env): DockerEndpoint {
  const configFolder = configFolderOf(env);
  if (env.DOCKER_HOST) {
    const usesTls = env.DOCKER_TLS_VERIFY || env.DOCKER_TLS;
    return { address: env.DOCKER_HOST, certificates: usesTls ? env.DOCKER_CERT_PATH || configFolder : undefined };
  }
  const context = env.DOCKER_CONTEXT || readDockerConfig<{ currentContext?: string }>(env)?.currentContext;
  if (context && context !== "default") return readContext(configFolder, context);
  if (process.platform === "win32") return { address: "npipe:////./pipe/docker_engine" };

  const rootless = (name: string) => (env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, name)] : []);
  const sockets = [
    SYSTEM_SOCKET,
    ...rootless("docker.sock"),
    join(configFolder, "run", "docker.sock"),
    ...rootless(PODMAN_SOCKET),
    join("/run", PODMAN_SOCKET),
  ];
  return { address: `unix://${sockets.find((socket) => existsSync(socket)) ?? SYSTEM_SOCKET}` };
}

/** Every option is set, because dockerode fills those left out from its own reading of the environment. */
export function clientOptions({ address, certificates }: DockerEndpoint): DockerOptions {
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  if (socketPath) return { socketPath, host: undefined, protocol: "http" };

  const url = URL.parse(address.includes("://") ? address : `tcp://${address}`);
  // With no host, as in a socket's bare path, the client would call whatever listens on this machine's port 80.
  if (!url?.hostname || /^(unix|npipe):/.test(address)) {
    const path = /^(?:unix:)?(\/.+)/.exec(address)?.[1];
    const remedy = path ? `unix://${path}` : "one such as tcp://host:2376";
    throw new InputError(`"${address}" is not a Docker address. Set DOCKER_HOST to ${remedy}.`);
  }
  const host = url.hostname;
  if (url.protocol === "ssh:") {
    const sshOptions = { agent: process.env.SSH_AUTH_SOCK };
    return { protocol: "ssh", host, port: url.port || 22, username: url.username, sshOptions };
  }
  if (!certificates) return { protocol: "http", host, port: url.port || 2375 };
  const [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"]
    .map((name) => join(certificates, name))
    .map((path) => (existsSync(path) ? readFileSync(path) : undefined));
  return { protocol: "https", host, port: url.port || 2376, ca, cert, key };
}

export function readDockerConfig<Shape>(env: NodeJS.ProcessEnv = process.env): Shape | undefined {
  return readJson(join(configFolderOf(env), "config.json"));
}

function configFolderOf(env: NodeJS.ProcessEnv): string {
  return env.DOCKER_CONFIG || join(homedir(), ".docker");
}

function readContext(configFolder: string, name: string): DockerEndpoint {
  const id = hash("sha256", name);
  const metadata = join(configFolder, "contexts", "meta", id, "meta.json");
  const address = readJson<{ Endpoints?: { docker?: { Host?: string } } }>(metadata)?.Endpoints?.docker?.Host;
  if (!address)
    throw new InputError(`The Docker context "${name}" does not exist. Choose one with \`docker context use\`.`);
  const certificates = join(configFolder, "contexts", "tls", id, "docker");
  return { address, certificates: existsSync(certificates) ? certificates : undefined };
}

function readJson<Shape>(path: string): Shape | undefined {
  try {
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8").trim() || "{}") : undefined;
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}. Repair it, or set DOCKER_HOST.`);
  }
}
