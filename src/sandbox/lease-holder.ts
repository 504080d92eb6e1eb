/** The process that holds a lease, as labels on it. Only on its own machine can it be known to have died. */
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { digestOf } from "../support/digest.ts";

const MACHINE = "matrix.lease.machine";
const PID = "matrix.lease.pid";

export function holderLabels(): Record<string, string> {
  return { [MACHINE]: thisMachine(), [PID]: String(process.pid) };
}

/** Nothing if it is on another machine. */
export function holderIn(labels: Record<string, string> = {}): "alive" | "dead" | undefined {
  if (labels[MACHINE] !== thisMachine()) return undefined;
  return isRunning(Number(labels[PID])) ? "alive" : "dead";
}

/** Two containers may share a host's name, but not their process ids. */
function thisMachine(): string {
  const [boot, processes] = ["/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid"];
  const isLinux = existsSync(boot) && existsSync(processes);
  return digestOf([hostname(), isLinux && [readFileSync(boot, "utf8"), readlinkSync(processes)]]);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
