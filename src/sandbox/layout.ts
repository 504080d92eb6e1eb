/** Where things are inside every sandbox. */

/** All that is ours. It is no part of a workspace, even of one at `/opt`. */
export const OWN_DIR = "/opt/matrix";

/** The guest's runtime: `bin/matrix-guest` (Node.js), `bin/tini`, `bin/busybox`, `guest.cjs` and its snapshot. Read-only. */
export const GUEST_DIR = `${OWN_DIR}/guest`;

/** Linked statically, so that it runs in any image. */
export const BUSYBOX = `${GUEST_DIR}/bin/busybox`;

export const TINI = `${GUEST_DIR}/bin/tini`;

/** Page faults are half of what starting Node.js costs. With these it reuses its memory, and takes it in large pages. */
const FEW_FAULTS = ["hugetlb=1", "top_pad=4194304", "mmap_threshold=33554432", "arena_max=1"]
  .map((setting) => `glibc.malloc.${setting}`)
  .join(":");
/** QEMU and older versions of gVisor have no subreapers, and tini then refuses to start. A shell tries that most cheaply. */
const CAN_REAP = `"$(${TINI} -s -- ${BUSYBOX} echo 1 2>/dev/null)"`;

/**
 * The task image's variables, such as NODE_OPTIONS, are kept from the guest. It runs too little code to gain from V8's
 * baseline compiler, and needs no hash seed of its own, since an agent has easier ways to slow its own sandbox.
 */
export const START_GUEST = [
  `env -i GLIBC_TUNABLES=${FEW_FAULTS} CAN_REAP=${CAN_REAP} ${GUEST_DIR}/bin/matrix-guest`,
  "--disable-sigusr1 --v8-pool-size=1 --no-sparkplug --no-rehash-snapshot",
  `--snapshot-blob ${GUEST_DIR}/guest.snapshot`,
].join(" ");

/** The harness's interpreter and packages, with its commands in `bin/`. Read-only, and never on the agent's PATH. */
export const PREFIX_DIR = `${OWN_DIR}/harness`;

/**
 * What a harness brings to each unit, and what joins that to its prefix, which cannot be written to. The Python driver
 * takes a path that starts as the prefix's does for the agent's own code, and a change to it would change agents' digests.
 */
export const CODE_DIR = `${PREFIX_DIR}-code`;

export const HARNESS_DIR = `${CODE_DIR}/harness`;

/** The prefix's Python takes it for one of its own. */
export const SITE_PACKAGES_DIR = `${CODE_DIR}/site-packages`;

/** Files of one unit: its prompt, its answer and, for the oracle, the solution. */
export const UNIT_DIR = `${OWN_DIR}/unit`;

/** Where a back end or the runner mounts a volume for its own use. */
export const VOLUMES_DIR = `${OWN_DIR}/volumes`;

/** Files that a task binds inside a volume, which holds only links to them. */
export const BOUND_FILES_DIR = `${OWN_DIR}/bound`;

/** Below the ephemeral range and assigned to nothing, so that no task's own server wants it. */
export const GATEWAY_PORT = 29170;
export const GATEWAY_ORIGIN = `http://127.0.0.1:${GATEWAY_PORT}`;

/** Where a task's verifier and side services reach the judge. */
export const JUDGE_PORT = 29172;
