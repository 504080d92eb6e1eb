import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { BUSYBOX } from "../sandbox/layout.ts";

export function startApplet(applet: string, args: string[]): ChildProcessWithoutNullStreams {
  return spawn(BUSYBOX, args, { argv0: applet, cwd: "/", env: {} });
}

/** Rejects, with what the applet printed, unless its exit code is among `accepted`. */
export async function finished(applet: ChildProcessWithoutNullStreams, accepted = [0]): Promise<void> {
  let complaint = "";
  applet.stderr?.on("data", (chunk) => (complaint = `${complaint}${chunk}`.slice(-2000)));
  const [code, signal] = await once(applet, "close");
  if (!accepted.includes(code))
    throw new Error(complaint.trim() || `${applet.spawnargs[0]} ended with ${signal ?? code}`);
}
