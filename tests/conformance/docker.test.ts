import assert from "node:assert/strict";
import { test } from "node:test";
import { OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { docker } from "../support/containers.ts";
import { dockerTarget } from "./docker-target.ts";
import { subjectOf } from "./subject.ts";
import { conformance } from "./suite.ts";

const target = await dockerTarget();
const { owner, image, start } = await subjectOf(target);
await conformance(target);

test("a container has limits, no log and no mount but the guest's, and may ask for more cores than the host has", async () => {
  await using _sandbox = await start({ resources: { cpus: 64, memoryMb: 256, processes: 99 } });
  const [listed] = await docker.listContainers({ filters: { label: [`${OWNER_LABEL}=${owner}`] } });
  const { HostConfig: host, Mounts } = await docker.getContainer(listed.Id).inspect();
  assert.deepEqual(
    [
      host.NetworkMode,
      host.Memory,
      host.PidsLimit,
      host.LogConfig.Type,
      Mounts.map(({ Type, Destination, RW }) => [Type, Destination, RW]),
    ],
    ["none", 2 ** 28, 99, "none", [["volume", "/opt/matrix/guest", false]]],
  );
});

test("the engine is asked for the GPUs of the sandbox and of a sidecar", async () => {
  const refusal = { cause: "sandbox", message: /could not select device driver|nvidia/ };
  await assert.rejects(start({ resources: { gpus: 99 } }), refusal);
  await assert.rejects(start({ sidecars: [image], sidecarGpus: [99] }), refusal);
  assert.equal(await target.count(owner), 0);
});
