import { existsSync, readFileSync } from "node:fs";
import { livingProcesses } from "./processes.ts";

const LOOK_MS = 25;
const STATISTICS = ["/sys/fs/cgroup/memory.stat", "/sys/fs/cgroup/memory/memory.stat"];

/** How many processes the guard has killed. */
export let guardKills = 0;

/**
 * Kills the largest process whenever the sandbox holds more than its memory, as the kernel would. It is for nodes whose
 * kernel is told to kill the whole container instead, guest and all, and where the container's limit is set higher.
 */
export function guardMemory(limitBytes: number): void {
  let victim: number | undefined;
  setInterval(() => {
    if (heldBytes() <= limitBytes) return;
    const ids = livingProcesses().map(({ id }) => id);
    // A dying process takes a while to give its memory back.
    if (victim !== undefined && ids.includes(victim)) return;
    victim = ids.map((id) => ({ id, pages: residentPages(id) })).sort((a, b) => b.pages - a.pages)[0]?.id;
    try {
      if (victim !== undefined && process.kill(victim, "SIGKILL")) guardKills++;
    } catch {
      // It has just ended.
    }
  }, LOOK_MS).unref();
}

/** Cached files do not count, since the kernel can drop them. */
export function heldBytes(): number {
  const statistics = STATISTICS.find((path) => existsSync(path));
  if (!statistics) return 0;
  const lines = readFileSync(statistics, "utf8").matchAll(/^(?:anon|rss|shmem) (\d+)$/gm);
  return lines.reduce((sum, [, bytes]) => sum + Number(bytes), 0);
}

function residentPages(id: number): number {
  try {
    return Number(readFileSync(`/proc/${id}/statm`, "utf8").split(" ")[1]);
  } catch {
    return 0;
  }
}
