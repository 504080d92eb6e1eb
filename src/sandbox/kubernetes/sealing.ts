import type { V1LabelSelector, V1NetworkPolicy } from "@kubernetes/client-node";
import { InputError, messageOf } from "../../support/errors.ts";
import { BUSYBOX } from "../layout.ts";
import type { Sandbox, SandboxSpec } from "../sandbox.ts";
import { type Cluster, refusalOf } from "./cluster.ts";
import { labelsOf, OWNER_LABEL, ROLE_LABEL } from "./labels.ts";
import type { Launch } from "./launcher.ts";
import { type Confinement, HOSTNAME } from "./pod-spec.ts";
import { PodError } from "./pod-status.ts";

const LISTENER_PORT = 29171;
/** Some network plug-ins let a new Pod's traffic through until they have programmed its policy. */
const POLICY_DELAY_SECONDS = 15;

/** The first line spares the node's own interfaces, should admission ever put the Pod on them. */
const INTERFACES_DOWN = `set -e
[ "$(hostname)" = ${HOSTNAME} ] || { echo "it shares its node's network"; exit 1; }
up() { echo "$1" | awk -F '[:@ ]+' '/[<,]UP[,>]/ { print $2 }'; }
for name in $(up "$(ip -o link)"); do [ "$name" = lo ] || ip link set "$name" down || exit 1; done
[ "$(up "$(ip -o link)")" = lo ] || { echo "its interfaces stay up"; exit 1; }`;

/** A way of sealing Pods that was seen to work on this cluster. */
export interface Sealing extends AsyncDisposable {
  readonly description: string;
  readonly confinement: Confinement;
  /** Whether the proof no longer stands, and must be made again. */
  hasLapsed(): Promise<boolean>;
}

/** Starts small sandboxes to find how Pods can be sealed here. If they cannot, it says why in an `InputError`. */
export async function proveSealing(cluster: Cluster, launch: Launch, probe: SandboxSpec): Promise<Sealing> {
  try {
    const confinement = await tried(launch, probe, { script: INTERFACES_DOWN, capabilities: ["NET_ADMIN"] });
    const description = "an init container takes each Pod's interfaces down";
    return { description, confinement, hasLapsed: async () => false, async [Symbol.asyncDispose]() {} };
  } catch (error) {
    if (!(error instanceof PodError) || (error.kind !== "forbidden" && error.kind !== "unsealed")) throw error;
    return await byPolicy(cluster, launch, probe, error);
  }
}

async function byPolicy(cluster: Cluster, launch: Launch, probe: SandboxSpec, obstacle: PodError): Promise<Sealing> {
  await using held = new AsyncDisposableStack();
  // If even this Pod is refused, the obstacle has nothing to do with sealing.
  const listener = held.use(await launch(probe, { role: "probe" }));
  try {
    await installPolicies(cluster);
    const [address] = (await sh(listener, "hostname -i")).stdout.text.split(/\s/);
    let hasEnded = false;
    const end = () => (hasEnded = true);
    sh(listener, `nc -ll -p ${LISTENER_PORT} -e ${BUSYBOX} true`).then(end, end);
    // It is asked, because the loss of its node would not be heard of for minutes.
    const hasLapsed = async () => !(await listener.hasProcesses().catch(() => false)) || hasEnded;

    const reach = `nc -w 1 ${address} ${LISTENER_PORT} </dev/null 2>/dev/null`;
    const repeatedly = (step: string) => `for _ in $(seq ${POLICY_DELAY_SECONDS}); do ${step}; sleep 1; done`;
    {
      await using control = await launch(probe, { role: "probe" });
      const { exitCode } = await sh(control, `${repeatedly(`${reach} && exit`)}; exit 1`);
      if (exitCode !== 0) throw new Error("even an unsealed Pod cannot reach our listener, so nothing can be proved");
    }
    const script = `${repeatedly(`${reach} || ${reach} || exit 0`)}; echo "it reached our listener, so the policy is not enforced"; exit 1`;
    const confinement = await tried(launch, probe, { script });
    if (await hasLapsed()) throw new Error("our listener ended during the probe");
    const kept = held.move();
    return {
      description: "a NetworkPolicy, which each Pod proves against a listener before it starts",
      confinement,
      hasLapsed,
      [Symbol.asyncDispose]: () => kept.disposeAsync(),
    };
  } catch (error) {
    throw new InputError(
      `Pods in the namespace "${cluster.namespace}" cannot be kept off the network, so no agent will run there.\n` +
        `Taking their interfaces down failed: ${obstacle.message}\nA NetworkPolicy failed: ${messageOf(error)}\n` +
        "Use a namespace that allows NET_ADMIN (the label pod-security.kubernetes.io/enforce=privileged), " +
        "or a network plug-in that enforces policies.",
    );
  }
}

async function tried(launch: Launch, probe: SandboxSpec, seal: Confinement["seal"]): Promise<Confinement> {
  await using sandbox = await launch(probe, { role: "sandbox", seal });
  const killsAllAtOnce = (await sh(sandbox, "cat /sys/fs/cgroup/memory.oom.group")).stdout.text.trim() === "1";
  return { role: "sandbox", seal, guardsMemory: killsAllAtOnce };
}

function sh(sandbox: Sandbox, script: string) {
  return sandbox.run({ argv: [BUSYBOX, "sh", "-c", script], cwd: "/", user: "0" });
}

const probes = { matchLabels: { [ROLE_LABEL]: "probe" } };

/** They are shared by every run in the namespace, and so are never removed. */
export const POLICIES: V1NetworkPolicy[] = [
  {
    metadata: { name: "matrix-sandboxes" },
    spec: { podSelector: { matchLabels: { [ROLE_LABEL]: "sandbox" } }, policyTypes: ["Ingress", "Egress"] },
  },
  {
    // The listener takes calls from sandboxes too, so that only their own policy can be what stops them.
    metadata: { name: "matrix-probes" },
    spec: {
      podSelector: probes,
      policyTypes: ["Ingress", "Egress"],
      ingress: [{ _from: [{ podSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: "Exists" }] } }] }],
      egress: [{ to: [{ podSelector: probes }] }],
    },
  },
];

/** Policies add up, and a probe cannot notice one that opens a way to somewhere else. So none may allow anything. */
export async function installPolicies({ networking, namespace }: Cluster): Promise<void> {
  const explain = (error: unknown) => Promise.reject(new Error(refusalOf(error).message));
  const { items } = await networking.listNamespacedNetworkPolicy({ namespace }).catch(explain);
  const opening = items.find(
    ({ spec }) => (spec?.egress?.length || spec?.ingress?.length) && maySelectSandboxes(spec.podSelector),
  );
  if (opening) throw new Error(`the policy "${opening.metadata?.name}" allows some traffic to or from our Pods`);

  const present = new Set(items.map(({ metadata }) => metadata?.name));
  for (const body of POLICIES.filter(({ metadata }) => !present.has(metadata?.name))) {
    await networking
      .createNamespacedNetworkPolicy({ namespace, body })
      .catch((error) => refusalOf(error).reason === "AlreadyExists" || explain(error));
  }
}

function maySelectSandboxes({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}): boolean {
  const labels = labelsOf("", "sandbox");
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  return [...equalities, ...matchExpressions].every(({ key, operator, values = [] }) => {
    const value = labels[key];
    if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
    // An owner may have any name.
    return key === OWNER_LABEL || (value !== undefined && values.includes(value)) === (operator === "In");
  });
}
