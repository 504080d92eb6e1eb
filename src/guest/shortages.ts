/** What the sandbox lacked through no fault of its own, because it shares a host: memory or processor time. */
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { guardKills } from "./memory-guard.ts";
import { countBusyThreads } from "./processes.ts";

const SAMPLE_MS = 200;
/** The kernel charges memory in batches, so a peak can stop just short of the limit. */
const NEAR_LIMIT = 0.97;

/** How many processes have been killed for want of memory, whoever's limit it was. */
export function countMemoryKills(): number {
  return guardKills + countKernelKills();
}

/** Whether the kernel has killed a process for memory although this container never reached its own limit. */
export function isHostOutOfMemory(): boolean {
  if (countKernelKills() === 0) return false;
  const timesAtLimit = counter("memory.events", "oom");
  if (timesAtLimit !== undefined) return timesAtLimit === 0;
  return (
    (counter("memory/memory.max_usage_in_bytes") ?? 0) < (counter("memory/memory.limit_in_bytes") ?? 1) * NEAR_LIMIT
  );
}

/** Samples while a command runs. */
export class ShortageWatch implements Disposable {
  readonly #timer: NodeJS.Timeout;
  readonly #usedBeforeMs = processorMs();
  #sampledAt = performance.now();
  #wantedMs = 0;

  /** `onShortage` is called once going on would be unfair to the command. */
  constructor(cpus: number, onShortage: () => void) {
    const cores = Math.min(cpus, availableParallelism());
    this.#timer = setInterval(() => {
      const now = performance.now();
      this.#wantedMs += (now - this.#sampledAt) * Math.min(cores, countBusyThreads());
      this.#sampledAt = now;
      if (isHostOutOfMemory()) onShortage();
    }, SAMPLE_MS);
  }

  /** The processor time that the container's threads were ready to use, within its share, and did not get. */
  get starvedMs(): number {
    return Math.max(0, Math.round(this.#wantedMs - (processorMs() - this.#usedBeforeMs)));
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }
}

function countKernelKills(): number {
  return counter("memory.events", "oom_kill") ?? counter("memory/memory.oom_control", "oom_kill") ?? 0;
}

/** Where the runtime keeps no count, all that was wanted counts as withheld. */
function processorMs(): number {
  return (counter("cpu.stat", "usage_usec") ?? (counter("cpuacct/cpuacct.usage") ?? 0) / 1000) / 1000;
}

/** A number from the container's control group. Files in a subfolder are those of cgroup v1. */
function counter(file: string, name?: string): number | undefined {
  const path = `/sys/fs/cgroup/${file}`;
  if (!existsSync(path)) return undefined;
  return Number(new RegExp(`^${name ? `${name} ` : ""}(\\d+)`, "m").exec(readFileSync(path, "utf8"))?.[1] ?? 0);
}
