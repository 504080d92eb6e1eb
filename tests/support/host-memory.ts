import { readFileSync } from "node:fs";
import { freemem } from "node:os";

export interface MemoryReport {
  kills: number;
  swappedPages: number;
  leastFreeBytes: number;
}

/** What this machine's kernel did for want of memory during some work. It is about the engine's only if that is local. */
export async function watchMemory(work: () => Promise<unknown>): Promise<MemoryReport> {
  const counter = (name: string) =>
    Number(new RegExp(`^${name} (\\d+)`, "m").exec(readFileSync("/proc/vmstat", "utf8"))?.[1] ?? 0);
  const [kills, swapped] = [counter("oom_kill"), counter("pswpout")];
  let leastFreeBytes = freemem();
  using _looking = setInterval(() => {
    leastFreeBytes = Math.min(leastFreeBytes, freemem());
  }, 50);
  await work();
  return { kills: counter("oom_kill") - kills, swappedPages: counter("pswpout") - swapped, leastFreeBytes };
}
