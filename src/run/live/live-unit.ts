import type { FileEntry } from "../../catalog/files/files.ts";
import type { Environment } from "../../catalog/tasks/task.ts";
import { stepsOf } from "../../catalog/tasks/task.ts";
import type { ProxySession } from "../../gateway/network/proxy-session.ts";
import type { NetworkRules } from "../../plan/grants.ts";
import type { Unit } from "../../plan/plan.ts";
import type { ImageSource, Sandbox, SandboxSpec } from "../../sandbox/sandbox.ts";
import { egressOptionsOf } from "../attempt/egress-options.ts";
import { withSettledWorkspace } from "../attempt/workspace.ts";
import type { RunServices } from "../services.ts";
import { GatewayPort } from "./gateway-port.ts";
import { JudgePort } from "./judge-port.ts";
import { needsFiller, sandboxVolumesOf } from "./volumes.ts";

/** Builds every image that a unit will need, so that none can fail once its agent has been paid for. */
export async function specOf({ task, harness }: Unit, images: ImageSource): Promise<SandboxSpec> {
  const { image: own, services = [], resources, user } = task.environment;
  const beside = [...services.map(({ image }) => image), ...(needsFiller(task.environment) ? [undefined] : [])];
  const [image, sidecars] = await Promise.all([
    images.sandboxImage(own, harness),
    Promise.all(beside.map((each) => images.sandboxImage(each))),
    ...stepsOf(task).map(({ inspection }) => inspection?.apart && images.sandboxImage(inspection.apart.image ?? own)),
  ]);
  const sidecarGpus = services.map(({ gpus }) => gpus);
  return { image, sidecars, sidecarGpus, volumes: sandboxVolumesOf(task.environment), resources, user };
}

/** One attempt's sandbox, and what is learnt of it while it runs. */
export class LiveUnit {
  readonly gatewayPort = new GatewayPort();
  readonly judgePort: JudgePort;
  readonly sandbox: Sandbox;
  readonly services: RunServices;
  /** Runs all but the agent, whose user the task may choose. */
  readonly imageUser: string;
  /** With its workspace settled and, once they are known, the tools of its MCP servers. */
  unit: Unit;
  /** Names that resolve to loopback. */
  localNames: string[] = [];
  /** What the next inspection's folder held before any agent ran. */
  imageTests: FileEntry[] = [];
  /** Of the task's own commands. */
  readonly proxies: ProxySession[] = [];
  /** By the set-up or the agent, each of which must see what the other changed. */
  readonly changedOrigins = new Set<string>();

  constructor(unit: Unit, sandbox: Sandbox, services: RunServices) {
    const { image } = sandbox;
    this.unit = withSettledWorkspace(unit, image);
    this.imageUser = unit.task.environment.start?.user ?? image.user ?? "0";
    this.judgePort = new JudgePort(unit, services);
    this.sandbox = sandbox;
    this.services = services;
  }

  get environment(): Environment {
    return this.unit.task.environment;
  }

  openProxy(network: NetworkRules | undefined, purpose: "set-up" | "inspection"): ProxySession {
    const { unit, services, changedOrigins } = this;
    const proxy = services.gateway.openProxy(network, { ...egressOptionsOf(unit, purpose, services), changedOrigins });
    this.proxies.push(proxy);
    return proxy;
  }

  /** A side service's container, or with no name the agent's. */
  containerOf(service: string | undefined): Sandbox {
    const index = this.environment.services?.findIndex(({ name }) => name === service) ?? -1;
    return this.sandbox.sidecars[index] ?? this.sandbox;
  }

  /** The gateway's variables, changed so that clients do not ask the proxy for a name that is local. */
  withLocalNames(env: Record<string, string>): Record<string, string> {
    if (!env.NO_PROXY || this.localNames.length === 0) return env;
    const names = [env.NO_PROXY, ...this.localNames].join();
    return { ...env, NO_PROXY: names, no_proxy: names };
  }
}
