import { randomUUID } from "node:crypto";
import type { SandboxEvent } from "../sandbox.ts";
import type { SandboxSettings } from "../settings.ts";
import { requireAccess } from "./access.ts";
import { connectToCluster } from "./cluster.ts";
import { openKubernetes } from "./open.ts";

/** What `matrix doctor` asks of a cluster. Each says what it found, or throws an `InputError`. */
export function clusterCheckups(settings: SandboxSettings, onEvent: (event: SandboxEvent) => void) {
  return {
    async Cluster() {
      const { description, address } = await connectToCluster(settings);
      return `${description} at ${address}`;
    },

    async Access() {
      const cluster = await connectToCluster(settings);
      await requireAccess(cluster);
      return `you may make Pods in the namespace "${cluster.namespace}" and exec into them`;
    },

    async Sealing() {
      await using backend = await openKubernetes(randomUUID(), settings, onEvent);
      const { description } = await backend.sealing();
      return `${description}. Pods get the guest and harnesses as ${backend.launcher.delivery}`;
    },
  };
}
