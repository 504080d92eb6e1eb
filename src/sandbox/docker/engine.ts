import { Agent, globalAgent } from "node:https";
import { createSecureContext } from "node:tls";
import { inspect } from "node:util";
import Docker from "dockerode";
import { InputError, messageOf } from "../../support/errors.ts";
import { clientOptions, type DockerEndpoint, findDockerEndpoint } from "./endpoint.ts";

export interface DockerEngine {
  docker: Docker;
  address: string;
  /** Such as `Docker 26.1.5 linux/amd64`. */
  description: string;
  isPodman: boolean;
}

const ANSWER_WITHIN_MS = 15_000;

export async function connectToDocker(): Promise<DockerEngine> {
  const endpoint = findDockerEndpoint();
  const { address } = endpoint;
  const options = clientOptions(endpoint);
  const version = await Promise.try(() => new Docker({ ...options, timeout: ANSWER_WITHIN_MS }).version()).catch(
    (error) => {
      const remedy = remedyFor(error, endpoint);
      throw new InputError(`No Docker engine answers at ${address} (${messageOf(error)}). ${remedy}`);
    },
  );
  const { Version, Os, Arch } = version;
  if (Os !== "linux")
    throw new InputError(`The engine at ${address} runs ${Os} containers. Switch it to Linux containers.`);
  return {
    docker: new Docker({ ...options, ...sharedTls(options) }),
    address,
    description: `${isPodman(version) ? "Podman" : "Docker"} ${Version} ${Os}/${Arch}`,
    isPodman: isPodman(version),
  };
}

/** Each connection would otherwise parse the certificates again, and hold its own copy. */
function sharedTls({ protocol, ca, cert, key }: Docker.DockerOptions): { agent?: Agent } {
  if (protocol !== "https") return {};
  const agent = new Agent({ ...globalAgent.options, secureContext: createSecureContext({ ca, cert, key }) });
  // dockerode formats each request's options for a debug log even when that is off, and would walk every open socket.
  return { agent: Object.assign(agent, { [inspect.custom]: () => "Agent" }) };
}

function remedyFor(error: NodeJS.ErrnoException, { certificates }: DockerEndpoint): string {
  if (error.code === "EACCES") return 'Join the docker group (sudo usermod -aG docker "$USER") and log in again.';
  if (/HTTP request to an HTTPS server/.test(error.message))
    return "Set DOCKER_TLS_VERIFY=1, and DOCKER_CERT_PATH to the folder of its certificates.";
  // An engine that refuses a client's certificate may just hang up.
  if (certificates && /CERT|SSL|TLS|SIGNATURE|ENOENT|EPROTO|ECONNRESET|EPIPE/.test(error.code ?? ""))
    return `Check ca.pem, cert.pem and key.pem in ${certificates}, and that the engine's certificate names this host.`;
  return "Start Docker, or point DOCKER_HOST at an engine.";
}

/** Such as `linux/amd64`. An image for any other platform is emulated. */
export async function nativePlatformOf(docker: Docker): Promise<string> {
  const { Os, Arch } = await docker.version();
  return `${Os}/${Arch}`;
}

export function hasContainerdStore({ DriverStatus }: { DriverStatus?: string[][] | null }): boolean {
  return DriverStatus?.some(([, type]) => type === "io.containerd.snapshotter.v1") ?? false;
}

export function isPodman({ Components }: Docker.DockerVersion): boolean {
  return Components?.some(({ Name }) => Name === "Podman Engine") ?? false;
}
