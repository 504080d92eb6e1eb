import type { V1Pod } from "@kubernetes/client-node";
import { connectToCluster, refusalOf } from "../../sandbox/kubernetes/cluster.ts";
import { OWNER_LABEL } from "../../sandbox/kubernetes/labels.ts";
import { holderIn } from "../../sandbox/lease-holder.ts";
import type { ClusterSettings } from "../../sandbox/settings.ts";
import { InputError } from "../../support/errors.ts";

/** Deletes the namespace's Pods that no run can be using, without waiting for their leases to lapse, and names them. */
export async function cleanCluster(settings: ClusterSettings, dryRun = false): Promise<string[]> {
  const { core, namespace } = await connectToCluster(settings);
  const refuse = (error: unknown) => {
    throw new InputError(`${refusalOf(error).message}. Try \`matrix doctor --sandbox kubernetes\`.`);
  };
  const labelSelector = `app.kubernetes.io/managed-by=matrix,${OWNER_LABEL}`;
  const { items } = await core.listNamespacedPod({ namespace, labelSelector }).catch(refuse);
  const names = items.filter(isLeftOver).map(({ metadata }) => metadata?.name ?? "");
  for (const name of dryRun ? [] : names)
    await core
      .deleteNamespacedPod({ namespace, name })
      .catch((error) => refusalOf(error).code === 404 || refuse(error));
  return names;
}

/**
 * Even a Pod that has ended is its run's, which reads from it why. So one from another machine is left to its lease, and
 * is taken only once it has ended with no lease to remove it.
 */
function isLeftOver({ metadata, status }: V1Pod): boolean {
  const holder = holderIn(metadata?.labels);
  if (holder) return holder === "dead";
  return ["Succeeded", "Failed"].includes(status?.phase ?? "") && !metadata?.ownerReferences;
}
