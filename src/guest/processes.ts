import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SAMPLE_MS = 40;
const QUIET_SAMPLES = 3;
const MAX_SAMPLES = 500;
const MAX_SWEEPS = 100;

interface Process {
  id: number;
  parent: number;
  isBusy: boolean;
}

/** All but the guest itself and the dead. */
export function livingProcesses(): Process[] {
  return readdirSync("/proc").flatMap((name) => {
    if (!/^\d+$/.test(name) || Number(name) === process.pid) return [];
    try {
      const stat = readFileSync(`/proc/${name}/stat`, "utf8");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      // A process whose first thread has ended looks dead, but still counts its other threads.
      if (fields[0] === "Z" && fields[17] === "1") return [];
      return { id: Number(name), parent: Number(fields[1]), isBusy: fields[0] === "R" || fields[0] === "D" };
    } catch {
      return [];
    }
  });
}

/** These processes and all that descend from them. */
export function familyOf(roots: readonly number[], processes: readonly Process[]): Set<number> {
  const children = Map.groupBy(processes, ({ parent }) => parent);
  const family = new Set(roots);
  for (const member of family) for (const { id } of children.get(member) ?? []) family.add(id);
  return family;
}

/** Stops them all before it kills any, so that none can fork out of reach. False if they kept multiplying. */
export function killChosen(choose: (processes: Process[]) => Iterable<number>): boolean {
  const stopped = new Set<number>();
  for (let sweep = 0; sweep < MAX_SWEEPS; sweep++) {
    const found = new Set(choose(livingProcesses())).difference(stopped);
    for (const id of found) {
      signal(id, "SIGSTOP");
      stopped.add(id);
    }
    if (found.size > 0) continue;
    for (const id of stopped) signal(id, "SIGKILL");
    return true;
  }
  return false;
}

/** Waits, though not for ever, until every process is waiting for something, as a server is once it has started. */
export async function settle(): Promise<void> {
  for (let samples = 0, quiet = 0; samples < MAX_SAMPLES && quiet < QUIET_SAMPLES; samples++) {
    await sleep(SAMPLE_MS);
    quiet = livingProcesses().some(({ isBusy }) => isBusy) ? 0 : quiet + 1;
  }
}

function signal(id: number, name: NodeJS.Signals): void {
  try {
    process.kill(id, name);
  } catch {
    // It has just ended.
  }
}
