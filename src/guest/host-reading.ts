import { readFileSync, statfsSync } from "node:fs";
import type { HostReading } from "./protocol.ts";

/** A container's `/proc` shows the whole machine, and its root folder is on the engine's disk. */
export function readHost(): HostReading {
  const [processors, memory] = [readFileSync("/proc/stat", "utf8"), readFileSync("/proc/meminfo", "utf8")];
  const { blocks, bavail, bsize } = statfsSync("/");
  return {
    cores: processors.match(/^cpu\d/gm)?.length ?? 0,
    // Less the one that is reading.
    readyThreads: numberAfter("procs_running", processors) - 1,
    memoryBytes: numberAfter("MemTotal:", memory) * 1024,
    freeMemoryBytes: numberAfter("MemAvailable:", memory) * 1024,
    diskBytes: blocks * bsize,
    freeDiskBytes: bavail * bsize,
  };
}

function numberAfter(name: string, text: string): number {
  return Number(new RegExp(`^${name} +(\\d+)`, "m").exec(text)?.[1]);
}
