import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const SAMPLE_MS = 40;
const QUIET_SAMPLES = 3;
const MAX_SAMPLES = 500;
const MAX_SWEEPS = 100;
const SIGINT_BIT = 2;

interface Process {
  id: number;
  parent: number;
  group: number;
  session: number;
  ignoresInterrupt: boolean;
  threads: number;
  isBusy: boolean;
}

/** All but the guest itself and the dead. */
export function livingProcesses(): Process[] {
  return readdirSync("/proc").flatMap((name) => {
    const found = /^\d+$/.test(name) && Number(name) !== process.pid && statusOf(`/proc/${name}`);
    return found ? { id: Number(name), ...found } : [];
  });
}

/** Threads that are running, or are waiting for a processor or the disk. */
export function countBusyThreads(): number {
  const inProcess = ({ id, threads, isBusy }: Process) => {
    if (threads === 1) return Number(isBusy);
    try {
      return readdirSync(`/proc/${id}/task`).filter((thread) => statusOf(`/proc/${id}/task/${thread}`)?.isBusy).length;
    } catch {
      return 0;
    }
  };
  return livingProcesses().reduce((sum, each) => sum + inProcess(each), 0);
}

/** Of a process or a thread. Nothing if it has ended. */
function statusOf(folder: string): Omit<Process, "id"> | undefined {
  try {
    const stat = readFileSync(`${folder}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const [state, threads] = [fields[0], Number(fields[17])];
    // A process whose first thread has ended looks dead, but still counts its other threads.
    if (state === "Z" && threads === 1) return undefined;
    const [parent, group, session] = [Number(fields[1]), Number(fields[2]), Number(fields[3])];
    const ignoresInterrupt = (Number(fields[30]) & SIGINT_BIT) !== 0;
    return { parent, group, session, ignoresInterrupt, threads, isBusy: state === "R" || state === "D" };
  } catch {
    return undefined;
  }
}

/** These processes and all that descend from them. */
export function familyOf(roots: readonly number[], processes: readonly Process[]): Set<number> {
  const children = Map.groupBy(processes, ({ parent }) => parent);
  const family = new Set(roots);
  for (const member of family) for (const { id } of children.get(member) ?? []) family.add(id);
  return family;
}

/**
 * The command that a reaper started, and those of its descendants that Ctrl-C would reach. That leaves out orphans, other
 * process groups, and a script's `&` jobs, which a shell starts with that signal ignored.
 */
export function foregroundOf([reaper]: readonly number[], processes: readonly Process[]): Set<number> {
  if (reaper === undefined) return new Set();
  const session = processes.find(({ id }) => id === reaper)?.session;
  const leaders = processes.filter(
    (each) => each.parent === reaper && each.group === each.id && each.session === session,
  );
  // Any later leader is an orphan. With none, the command runs without a reaper.
  const command = leaders.length > 0 ? Math.min(...leaders.map(({ id }) => id)) : reaper;
  const group = processes.find(({ id }) => id === command)?.group;
  const reached = processes.filter((each) => each.group === group && !each.ignoresInterrupt);
  return familyOf([command], reached).add(reaper);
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
