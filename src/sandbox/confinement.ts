/** What a sandbox is allowed, on every back end. */
import type { Resources } from "../catalog/tasks/task.ts";

/** What package managers need in order to unpack files, drop privileges and manage services. */
export const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"];

const USUAL_SHARED_MEMORY_MB = 64;

/** No kill frees what an agent leaves in /dev/shm, so it must never be enough to starve the guest. */
export function sharedMemoryBytes({ memoryMb }: Resources): number {
  return Math.min(USUAL_SHARED_MEMORY_MB, memoryMb / 4) * 2 ** 20;
}
