import type { CommandResult } from "./sandbox.ts";

/** What to say of a command that the engine's disk was too small for. One that passed its own limit lacked nothing. */
export function lackOfDisk({ diskFull, diskStop }: CommandResult): string | undefined {
  if (!diskStop) return diskFull ? "the engine's disk is full. Free some of it, and resume" : undefined;
  if (diskStop.reason === "limit") return undefined;
  const written = `${Math.round(diskStop.bytes / 2 ** 20)} MB`;
  return `it was filling the engine's disk, and was stopped at ${written}, within its own limit. Free some of the disk and resume, or give the task a lower disk_mb`;
}
