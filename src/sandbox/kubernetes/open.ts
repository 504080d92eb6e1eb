import { addAbortListener } from "node:events";
import { InputError, UnitError } from "../../support/errors.ts";
import { readPreparedImages } from "../images/prepared.ts";
import type { ImageSource, SandboxEvent } from "../sandbox.ts";
import type { SandboxSettings } from "../settings.ts";
import { requireAccess } from "./access.ts";
import { KubernetesBackend } from "./backend.ts";
import { connectToCluster } from "./cluster.ts";
import { placementOf } from "./placement.ts";
import { Pods } from "./pods.ts";

/** Starts one small Pod as a trial, so that whatever would stop every unit is refused before any starts. */
export async function openKubernetes(
  owner: string,
  settings: SandboxSettings,
  onEvent: (event: SandboxEvent) => void = () => {},
  signal = new AbortController().signal,
): Promise<KubernetesBackend> {
  const placement = placementOf(settings);
  const cluster = await connectToCluster(settings);
  await requireAccess(cluster);
  const images = await imagesOf(owner, settings, onEvent);
  const pods = new Pods(cluster, owner, (reason) => onEvent({ type: "waiting", reason }));
  await using held = new AsyncDisposableStack();
  const backend = held.use(new KubernetesBackend(cluster, images, pods, placement));
  // They may be holding the room that the trial needs.
  await backend.removeLeftovers();

  const stopped = Promise.withResolvers<void>();
  using _listener = addAbortListener(signal, () => stopped.resolve());
  await Promise.race([backend.sealing(), stopped.promise]).catch((error) => {
    if (!(error instanceof UnitError)) throw error;
    throw new InputError(`No sandbox can start in the namespace "${cluster.namespace}": ${error.message}`);
  });
  held.move();
  return backend;
}

async function imagesOf(
  owner: string,
  settings: SandboxSettings,
  onEvent: (event: SandboxEvent) => void,
): Promise<ImageSource> {
  if (settings.preparedImages) return readPreparedImages(settings.preparedImages);
  const { openClusterImages } = await import("../images/cluster-images.ts");
  return openClusterImages(owner, settings, onEvent);
}
