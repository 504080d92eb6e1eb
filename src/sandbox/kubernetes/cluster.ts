import type { Agent } from "node:https";
import type * as Client from "@kubernetes/client-node";
import { InputError, messageOf } from "../../support/errors.ts";
import type { ClusterSettings } from "../settings.ts";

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

const CALL_LIMIT_MS = 30_000;

/** The context that the client makes up, for a server on localhost, when it finds no settings at all. */
const INVENTED_CONTEXT = "loaded-context";

/** The settings that `kubectl` would use or, inside a Pod, its account's. They follow a login that is renewed meanwhile. */
function loadKubeconfig(client: typeof Client, context: string | undefined): Client.KubeConfig {
  const config = new (class extends client.KubeConfig {
    override async applySecurityAuthentication(request: Client.RequestContext): Promise<void> {
      renewLogin(this, new client.KubeConfig());
      await super.applySecurityAuthentication(request);
      request.setSignal(AbortSignal.timeout(CALL_LIMIT_MS));
    }

    override async applyToHTTPSOptions(options: Parameters<Client.KubeConfig["applyToHTTPSOptions"]>[0]) {
      await super.applyToHTTPSOptions(options);
      // The client keeps its first agent for ever, and an agent's certificate overrides a request's.
      Object.assign((options.agent as Agent).options, { cert: options.cert, key: options.key });
    }
  })();
  try {
    config.loadFromDefault();
  } catch (error) {
    // A YAML error goes on to quote the file, which holds credentials.
    throw new InputError(`The kubeconfig cannot be read: ${messageOf(error).split("\n")[0]}. Check KUBECONFIG.`);
  }
  if (config.currentContext === INVENTED_CONTEXT)
    throw new InputError("There is no kubeconfig. Set KUBECONFIG to one, or put it at ~/.kube/config.");
  if (context) config.setCurrentContext(context);
  return config;
}

/** Takes only the credentials, and only while the context still names the same server. */
function renewLogin(config: Client.KubeConfig, latest: Client.KubeConfig): void {
  try {
    latest.loadFromDefault();
  } catch {
    // It may be half written.
    return;
  }
  latest.setCurrentContext(config.currentContext);
  const [user, renewed] = [config.getCurrentUser(), latest.getCurrentUser()];
  if (user && renewed && latest.getCurrentCluster()?.server === config.getCurrentCluster()?.server)
    config.users = [{ ...renewed, name: user.name }];
}
