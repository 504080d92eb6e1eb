import { spawnSync } from "node:child_process";
import { release } from "node:os";
import { GUEST_DIR } from "../sandbox/layout.ts";

const TINI = `${GUEST_DIR}/bin/tini`;
/** What gVisor calls its kernel. Its older versions have no subreapers, and tini then refuses to start. */
const GVISOR_RELEASE = "4.4.0";

const canReap =
  release() !== GVISOR_RELEASE || spawnSync(TINI, ["-s", "--", `${GUEST_DIR}/bin/busybox`, "true"]).status === 0;

/** What to start a command under. tini adopts and reaps its orphans, which Node.js cannot. */
export const REAPER = canReap ? [TINI, "-s", "--"] : [];
