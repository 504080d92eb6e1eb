import type { V1Container, V1PodSpec, V1SecurityContext, V1VolumeMount } from "@kubernetes/client-node";
import { quote } from "shlex";
import { digestOf } from "../../support/digest.ts";
import { CAPABILITIES, sharedMemoryBytes } from "../confinement.ts";
import { type ContainerSpec, containersOf, type SharedFolder, seedingMounts, sharedFoldersOf } from "../containers.ts";
import { BUSYBOX, START_GUEST, VOLUMES_DIR } from "../layout.ts";
import type { ImageReference, SandboxImage, SandboxSpec } from "../sandbox.ts";
import type { Role } from "./labels.ts";
import type { Placement } from "./placement.ts";

export const HOSTNAME = "sandbox";
export const RELAY = "relay";
export const SEAL = "seal";
export const GPU_RESOURCE = "nvidia.com/gpu";

/** Agents mostly wait for their model. Memory is requested in full, so that a crowded node cannot change a score. */
const REQUESTED_SHARE_OF_CPUS = 0.25;
/** How far past its memory a command may get between two looks by the guest. */
const GUARD_HEADROOM_MB = 512;
const NOBODY = 65534;

/** How a cluster's Pods are confined, as a probe found that they can be. */
export interface Confinement {
  role: Role;
  /** An init container's script, which fails unless the Pod has no network. */
  seal?: { script: string; capabilities?: string[] };
  /** The kernel would end the guest together with a command that ran out of memory, so the guest must act first. */
  guardsMemory?: boolean;
}

/** How Pods get the guest and a prefix: mounted from their images, or copied out of them by init containers. */
export type Delivery = "image volumes" | "copies";

export function guestName(index: number): string {
  return index === 0 ? "sandbox" : `service-${index}`;
}

/** Joins an exec's stdio to a guest. The first guest's relay takes its container with it, which lets the Pod end. */
export function relayCommand(index: number): string[] {
  return shell(`${START_GUEST} relay ${guestName(index)}${index === 0 ? "; kill 1" : ""}`);
}

/** Holds nothing of the task but its images, resources and mounts: prompts, files and variables go over the channel. */
export function podSpec(
  spec: SandboxSpec,
  confinement: Confinement,
  placement: Placement,
  delivery: Delivery,
): V1PodSpec {
  const { image, resources } = spec;
  const [own, ...sidecars] = containersOf(spec);
  const guests = [own, ...sidecars];
  const { seal } = confinement;
  const shared = new Map(guests.flatMap((each) => sharedFoldersOf(each.image)).map((each) => [sharedName(each), each]));
  const isCopied = delivery === "copies";
  const initContainers = [
    ...(seal ? [helper(SEAL, image.guest, seal.script, securityOf(0, seal.capabilities))] : []),
    ...(isCopied ? shared.values().map(copier) : []),
    ...[...sidecars, own].flatMap((each, turn) => seeder(each, turn, delivery)),
  ];
  const [os = "", arch = ""] = image.platform.split("/");
  return {
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    hostname: HOSTNAME,
    // A look-up then fails at once, where a policy would drop it in silence.
    dnsPolicy: "None",
    dnsConfig: { nameservers: ["127.0.0.1"] },
    securityContext: { seccompProfile: { type: "RuntimeDefault" } },
    ...placement,
    nodeSelector: { "kubernetes.io/os": os, "kubernetes.io/arch": arch, ...placement.nodeSelector },
    initContainers: initContainers.length > 0 ? initContainers : undefined,
    containers: [
      ...guests.map((each, index) => guest(guestName(index), each, confinement, delivery)),
      // An exec is never PID 1. In a container of its own it is out of the agent's sight, and outside its memory limit.
      helper(RELAY, image.guest, "trap 'exit 0' TERM; sleep infinity & wait", securityOf(NOBODY), guests.length),
    ],
    volumes: [
      ...shared.entries().map(([name, { source }]) => (isCopied ? emptyDir(name) : imageVolume(name, source))),
      ...guests.map((_, index) => emptyDir(guestName(index), sharedMemoryBytes(resources))),
      ...(spec.volumes ?? []).map(({ memoryBytes }, index) => emptyDir(volumeName(index), memoryBytes)),
    ],
  };
}

function volumeName(index: number): string {
  return `volume-${index}`;
}

function emptyDir(name: string, memoryBytes?: number) {
  return { name, emptyDir: memoryBytes ? { medium: "Memory", sizeLimit: String(Math.floor(memoryBytes)) } : {} };
}

function imageVolume(name: string, source: ImageReference) {
  return { name, image: { reference: source.name, pullPolicy: pullPolicyOf(source) } };
}

function sharedName({ name, source }: SharedFolder): string {
  return `${name}-${digestOf(source.name)}`;
}

function sharedMounts(image: SandboxImage, delivery: Delivery): V1VolumeMount[] {
  return sharedFoldersOf(image).map((folder) => ({
    name: sharedName(folder),
    mountPath: folder.path,
    subPath: delivery === "copies" ? undefined : folder.path.slice(1),
    readOnly: true,
  }));
}

function copier(folder: SharedFolder): V1Container {
  const name = sharedName(folder);
  const script = `cp -a ${folder.path}/. ${VOLUMES_DIR}`;
  const volumeMounts = [{ name, mountPath: VOLUMES_DIR }];
  return { ...helper(`copy-${name}`, folder.source, script, securityOf(0, CAPABILITIES)), volumeMounts };
}

/** Docker fills an empty volume with what the image has at its path. Here an init container does. */
function seeder(spec: ContainerSpec, turn: number, delivery: Delivery): V1Container[] {
  const mounts = seedingMounts(spec);
  if (mounts.length === 0) return [];
  const seeded = mounts.map(({ volume }, index) => ({
    name: volumeName(volume),
    mountPath: `${VOLUMES_DIR}/${index}`,
  }));
  const copies = mounts.map(({ path }, index) => {
    const [from, to] = [quote(path), `${VOLUMES_DIR}/${index}`];
    return `if [ -d ${from} ] && ! ls -A ${to} | grep -q .; then cp -a ${from}/. ${to}; fi`;
  });
  const volumeMounts = [...sharedMounts(spec.image, delivery), ...seeded];
  return [{ ...helper(`seed-${turn}`, spec.image, copies.join(" && "), securityOf(0, CAPABILITIES)), volumeMounts }];
}

function guest(
  name: string,
  { image, resources, mounts }: ContainerSpec,
  { guardsMemory }: Confinement,
  delivery: Delivery,
) {
  const { cpus, memoryMb, gpus } = resources;
  const guard = guardsMemory ? ` ${memoryMb * 2 ** 20}` : "";
  return {
    ...container(name, image, `exec ${START_GUEST} await-relay ${name}${guard} >/dev/null`),
    securityContext: securityOf(0, CAPABILITIES),
    resources: {
      requests: amounts(cpus * REQUESTED_SHARE_OF_CPUS, memoryMb),
      limits: {
        ...amounts(cpus, memoryMb + (guardsMemory ? GUARD_HEADROOM_MB : 0)),
        ...(gpus && { [GPU_RESOURCE]: String(gpus) }),
      },
    },
    volumeMounts: [
      { name, mountPath: "/dev/shm" },
      ...sharedMounts(image, delivery),
      ...mounts.map(({ volume, path, readOnly }) => ({ name: volumeName(volume), mountPath: path, readOnly })),
    ],
  };
}

function helper(name: string, image: ImageReference, script: string, securityContext: V1SecurityContext, count = 1) {
  const resources = { requests: amounts(0.01, 32 * count), limits: amounts(1, 192 * count) };
  return { ...container(name, image, script), securityContext, resources };
}

function container(name: string, image: ImageReference, script: string): V1Container {
  return {
    name,
    image: image.name,
    imagePullPolicy: pullPolicyOf(image),
    command: shell(script),
    workingDir: "/",
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

/** A name with no registry would be looked up on Docker Hub, where `matrix/` is not ours. */
function pullPolicyOf({ name }: ImageReference): string {
  return name.startsWith("matrix/") ? "Never" : "IfNotPresent";
}

/** The shell has its own applets, and is kept from the image's programs and variables. */
function shell(script: string): string[] {
  return [BUSYBOX, "env", "-i", "PATH=/dev/null", BUSYBOX, "sh", "-c", script];
}

function securityOf(user: number, add?: string[]): V1SecurityContext {
  return { runAsUser: user, runAsGroup: user, allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"], add } };
}

function amounts(cpus: number, memoryMb: number): Record<string, string> {
  return { cpu: `${Math.ceil(cpus * 1000)}m`, memory: `${Math.ceil(memoryMb)}Mi` };
}
