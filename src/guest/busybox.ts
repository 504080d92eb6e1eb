import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { GUEST_DIR } from "../sandbox/layout.ts";

/** By an open descriptor, so that the workspace can be collected even after an agent deletes the guest's files. */
export const BUSYBOX = `/proc/${process.pid}/fd/${openSync(`${GUEST_DIR}/bin/busybox`, "r")}`;

export function startApplet(applet: string, args: string[]): ChildProcessWithoutNullStreams {
  return spawn(BUSYBOX, args, { argv0: applet, cwd: "/" });
}

/** Rejects, with what the applet printed, unless its exit code is among `accepted`. */
export async function finished(applet: ChildProcessWithoutNullStreams, accepted = [0]): Promise<void> {
  let complaint = "";
  applet.stderr?.on("data", (chunk) => (complaint = `${complaint}${chunk}`.slice(-2000)));
  const [code, signal] = await once(applet, "close");
  if (!accepted.includes(code))
    throw new Error(complaint.trim() || `${applet.spawnargs[0]} ended with ${signal ?? code}`);
}
