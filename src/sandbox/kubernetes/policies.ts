import type { V1LabelSelector, V1NetworkPolicy } from "@kubernetes/client-node";
import { type Cluster, refusalOf } from "./cluster.ts";
import { labelsOf, OWNER_LABEL, ROLE_LABEL } from "./labels.ts";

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
