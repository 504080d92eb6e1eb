import { InputError, messageOf } from "../../errors.ts";
import type { ClusterSettings } from "../settings.ts";
import { loadKubeconfig } from "./kubeconfig.ts";

export type Cluster = Awaited<ReturnType<typeof connectToCluster>>;

export async function connectToCluster(settings: ClusterSettings) {
  const client = await import("@kubernetes/client-node");
  const config = loadKubeconfig(client, settings.kubeContext);
  const address = config.getCurrentCluster()?.server;
  if (!address) {
    const names = config.contexts.map(({ name }) => name).join(", ");
    throw new InputError(
      `The kubeconfig has no cluster for the context "${config.currentContext ?? ""}". Give --kube-context one of: ${names}.`,
    );
  }

  const version = config.makeApiClient(client.VersionApi);
  const { gitVersion } = await version.getCode().catch((error) => {
    throw new InputError(
      `The cluster at ${address} cannot be used (${refusalOf(error).message}). Check that \`kubectl version\` works.`,
    );
  });
  return {
    client,
    config,
    address,
    description: `Kubernetes ${gitVersion}`,
    namespace: settings.namespace ?? (config.getContextObject(config.currentContext)?.namespace || "default"),
    core: config.makeApiClient(client.CoreV1Api),
    batch: config.makeApiClient(client.BatchV1Api),
    networking: config.makeApiClient(client.NetworkingV1Api),
    authorization: config.makeApiClient(client.AuthorizationV1Api),
  };
}

export interface Refusal {
  /** The HTTP status. There is none if the API server did not answer. */
  code?: number;
  /** Such as `AlreadyExists`. */
  reason?: string;
  message: string;
}

/** What the API server said to a call that failed, without the client's dump of the response. */
export function refusalOf(error: unknown): Refusal {
  const { code, body, cause } = error as { code?: unknown; body?: string; cause?: unknown };
  if (typeof code !== "number" || body === undefined) return { message: messageOf(cause ?? error) };
  try {
    const { reason, message } = JSON.parse(body);
    return { code, reason, message };
  } catch {
    return { code, message: `HTTP status ${code}` };
  }
}
