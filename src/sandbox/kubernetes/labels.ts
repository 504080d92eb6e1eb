export const OWNER_LABEL = "matrix.owner";

/** NetworkPolicies select Pods by it. */
export const ROLE_LABEL = "matrix.role";

/** `probe` Pods are ours alone, and run no agent. */
export type Role = "sandbox" | "probe";

export function labelsOf(owner: string, role?: Role): Record<string, string> {
  return { "app.kubernetes.io/managed-by": "matrix", [OWNER_LABEL]: owner, ...(role && { [ROLE_LABEL]: role }) };
}
