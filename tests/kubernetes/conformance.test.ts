import { after } from "node:test";
import { OWNER_LABEL } from "../../src/sandbox/kubernetes/labels.ts";
import { BUSYBOX } from "../../src/sandbox/layout.ts";
import { openBackend } from "../../src/sandbox/open.ts";
import { conformance } from "../conformance/suite.ts";
import { kubectl, loadDefaultImage, newNamespace, podsIn } from "./cluster.ts";

await loadDefaultImage();
const namespace = await newNamespace();
const backends = new AsyncDisposableStack();
after(() => backends.disposeAsync());

await conformance({
  open: async (owner) => backends.use(await openBackend(owner, { kind: "kubernetes", namespace })),
  count: async (owner) => (await podsIn(namespace, `${OWNER_LABEL}=${owner}`)).length,
  async kill(owner) {
    await kubectl("delete", "pods", "--namespace", namespace, "--selector", `${OWNER_LABEL}=${owner}`);
  },
  async abandon(owner, image) {
    const flags = [`--namespace=${namespace}`, `--labels=${OWNER_LABEL}=${owner}`, `--image=${image.name}`];
    await kubectl("run", "abandoned", ...flags, "--image-pull-policy=Never", "--command", "--", BUSYBOX, "true");
  },
  cli: { args: ["--sandbox", "kubernetes", "--namespace", namespace] },
  cannotLimit: { processes: "only the kubelet's podPidsLimit does, for every Pod of a node alike" },
});
