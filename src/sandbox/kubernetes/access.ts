import { InputError } from "../../support/errors.ts";
import { type Cluster, refusalOf } from "./cluster.ts";

/** What every run does. deploy/kubernetes grants it. An exec over a WebSocket is both a `get` and a `create`. */
const NEEDED = [
  { resource: "pods", verbs: ["create", "list", "watch", "delete"] },
  { resource: "pods", subresource: "exec", verbs: ["create", "get"] },
  { group: "batch", resource: "jobs", verbs: ["create", "patch", "delete"] },
];

export async function requireAccess({ authorization, namespace, address }: Cluster): Promise<void> {
  const ask = async ({ verbs, ...what }: (typeof NEEDED)[number], verb: string) => {
    const body = { spec: { resourceAttributes: { ...what, verb, namespace } } };
    const { status } = await authorization.createSelfSubjectAccessReview({ body });
    return status?.allowed ? [] : `${verb} ${[what.resource, what.subresource].filter(Boolean).join("/")}`;
  };
  const answers = await Promise.all(NEEDED.flatMap((rule) => rule.verbs.map((verb) => ask(rule, verb)))).catch(
    (error) => {
      throw new InputError(`The cluster at ${address} did not let you in (${refusalOf(error).message}). Log in again.`);
    },
  );
  const denied = answers.flat();
  if (denied.length === 0) return;
  throw new InputError(
    `In the namespace "${namespace}" you may not: ${denied.join(", ")}. ` +
      "Choose another with --namespace, or ask for the Role in deploy/kubernetes/access.yaml.",
  );
}
