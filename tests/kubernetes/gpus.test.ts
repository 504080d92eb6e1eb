import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { DEFAULT_RESOURCES } from "../../src/catalog/tasks/task.ts";
import { openKubernetes } from "../../src/sandbox/kubernetes/open.ts";
import { eventually, loadDefaultImage, newNamespace, podsIn } from "./cluster.ts";

await loadDefaultImage();

test("the scheduler is asked for each container's GPUs, and a named pool is waited for", async () => {
  const namespace = await newNamespace();
  const waits: string[] = [];
  await using backend = await openKubernetes(
    randomUUID(),
    { namespace, nodeSelector: ["kubernetes.io/hostname=node"] },
    (event) => event.type === "waiting" && waits.push(event.reason),
  );
  assert.equal(await backend.whyNoGpus([2, 1]), undefined);

  const image = await backend.images.sandboxImage(undefined);
  const abort = new AbortController();
  const resources = { ...DEFAULT_RESOURCES, cpus: 0.5, memoryMb: 256, gpus: 2 };
  const refused = assert.rejects(
    backend.start({ image, resources, sidecars: [image], sidecarGpus: [1], signal: abort.signal }),
  );
  await eventually("the Pod waits", () => waits.length > 0);
  assert.match(waits[0], /Insufficient nvidia\.com\/gpu/);
  const asked = (await podsIn(namespace)).flatMap(({ spec }) =>
    spec?.containers.flatMap(({ resources }) => resources?.requests?.["nvidia.com/gpu"] ?? []),
  );
  assert.deepEqual(asked, ["2", "1"]);
  abort.abort();
  await refused;
});
