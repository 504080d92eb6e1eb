import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { openKubernetes } from "../../src/sandbox/kubernetes/open.ts";
import { GUEST_DIR, PREFIX_DIR } from "../../src/sandbox/layout.ts";
import { assetPath } from "../../src/support/paths.ts";
import { tamperingWith } from "../support/agents.ts";
import { kubectl, loadDefaultImage, loadOntoNode, newNamespace, podsIn } from "./cluster.ts";

const BASE = process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim";

await loadDefaultImage();
const namespace = await newNamespace();
const backend = await openKubernetes(randomUUID(), { namespace });
after(() => backend[Symbol.asyncDispose]());
const runtime = await kubectl("get", "node", "node", "-o", "jsonpath={.status.nodeInfo.containerRuntimeVersion}");
const found = backend.launcher.delivery;

test(`with ${runtime}, the trial chooses ${found}`, () => {
  assert.equal(found, /^containerd:\/\/(1|2\.[01])\./.test(runtime) ? "copies" : "image volumes");
});

// Where the node has no image volumes, asking for them is what a cluster of unlike nodes would do.
for (const asked of ["image volumes", "copies"] as const) {
  const used = asked === "copies" ? asked : found;
  test(`a Pod that asks for ${asked} gets ${used}, on an image with nothing of ours, and root cannot change them`, async () => {
    const [minimal] = loadHarnesses(assetPath(), ["minimal"]);
    const image = await backend.images.sandboxImage({ name: BASE }, minimal);
    await loadOntoNode(image.name, image.prefix?.name ?? "");
    backend.launcher.delivery = asked;
    await using sandbox = await backend.start({ image, resources: { cpus: 1, memoryMb: 256, processes: 64 } });
    const printed = async (script: string) =>
      (await sandbox.run({ argv: ["/bin/sh", "-c", script], cwd: "/" })).stdout.text.trim();

    const [{ spec }] = await podsIn(namespace);
    assert.equal(spec?.volumes?.filter((volume) => volume.image).length, used === "copies" ? 0 : 2);
    assert.equal(await printed(tamperingWith(GUEST_DIR, "guest.cjs")), "0 changed nothing");
    assert.equal(await printed(tamperingWith(PREFIX_DIR, "package.json")), "0 changed nothing");
    assert.equal(await printed(`cd ${PREFIX_DIR}; bin/node -p 'require("openai").OpenAI.name'`), "OpenAI");
  });
}
