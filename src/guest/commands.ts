import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { BUSYBOX, TINI } from "../sandbox/layout.ts";
import { DiskWatch } from "./disk-watch.ts";
import { familyOf, foregroundOf, killChosen, livingProcesses } from "./processes.ts";
import { type Command, type CommandResult, KEPT_OUTPUT_BYTES, type Output } from "./protocol.ts";
import { countMemoryKills, isHostOutOfMemory, ShortageWatch } from "./shortages.ts";
import { findAccount, spawnAs } from "./users.ts";

/** How long output may trail a command's exit. A background child can hold it open for ever. */
const DRAIN_MS = 1000;

/**
 * The raised OOM score makes the kernel kill the command's processes before the guest. Output goes through real pipes,
 * because `> /dev/stderr` cannot open the sockets that Node.js gives a child.
 */
const PRELUDE = `echo 1000 > /proc/self/oom_score_adj; exec "$@" > >(cat) 2> >(cat >&2)`;

const children = new Set<ChildProcess>();

export async function runCommand(command: Command, cpus: number, stop: AbortSignal): Promise<CommandResult> {
  const account = findAccount(command.user);
  const memoryKillsBefore = countMemoryKills();
  const argv = [BUSYBOX, "sh", "-c", PRELUDE, "sh", ...REAPER, ...command.argv];
  const child = spawnAs(account, argv, command.cwd, { HOME: account.home, ...command.env });
  track(child);
  const stdout = captureOutput(child.stdout);
  const stderr = captureOutput(child.stderr);
  const drained = new Promise((resolve) => child.once("close", resolve));
  const kill = (choose: typeof familyOf) => {
    const isDone = command.stopsAlone && killChosen((processes) => choose(idsOf([child]), processes));
    if (!isDone) void killProcesses();
  };
  const onStop = () => kill(command.sparesBackground ? foregroundOf : familyOf);
  if (stop.aborted) onStop();
  stop.addEventListener("abort", onStop);
  const onShortage = () => child.exitCode === null && kill(familyOf);
  using watch = new ShortageWatch(cpus, onShortage);
  const disk = new DiskWatch(command.diskLimitBytes, onShortage);

  const [code, signal] = await once(child, "exit").finally(() => disk.stopLooking());
  const stopped = stop.aborted;
  stop.removeEventListener("abort", onStop);
  const ofDisk = await disk.report();
  await Promise.race([drained, sleep(DRAIN_MS)]);
  return {
    exitCode: code ?? 128 + constants.signals[signal as NodeJS.Signals],
    stopped,
    outOfMemory: countMemoryKills() > memoryKillsBefore,
    ...ofDisk,
    hostOutOfMemory: isHostOutOfMemory(),
    starvedMs: watch.starvedMs,
    stdout: stdout(),
    stderr: stderr(),
  };
}

/** As PID 1, the guest is the one process that this signal spares. */
export async function killProcesses(): Promise<void> {
  const exits = [...children].map((child) => once(child, "exit"));
  try {
    process.kill(-1, "SIGKILL");
  } catch {
    // No other process was left.
  }
  await Promise.all(exits);
}

export async function killStrays(): Promise<void> {
  const isDone = killChosen((processes) => {
    const spared = familyOf(idsOf(children), processes);
    return processes.flatMap(({ id }) => (spared.has(id) ? [] : id));
  });
  if (!isDone) await killProcesses();
}

export function countProcesses(): number {
  return livingProcesses().length;
}

function idsOf(processes: Iterable<ChildProcess>): number[] {
  return [...processes].flatMap(({ pid }) => pid ?? []);
}

function track(child: ChildProcess): void {
  children.add(child);
  for (const event of ["exit", "error"]) child.once(event, () => children.delete(child));
}

const HALF = KEPT_OUTPUT_BYTES / 2;

/** Drains a stream of any length in constant memory. The returned function gives what has been kept so far. */
function captureOutput(stream: Readable): () => Output {
  let head = Buffer.alloc(0);
  let tail = Buffer.alloc(0);
  let bytes = 0;
  stream.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    const room = HALF - head.length;
    if (room > 0) head = Buffer.concat([head, chunk.subarray(0, room)]);
    if (chunk.length > room) tail = Buffer.concat([tail, chunk.subarray(room).subarray(-HALF)]).subarray(-HALF);
  });
  return () => {
    const omitted = bytes - head.length - tail.length;
    const text = omitted > 0 ? `${head}\n[${omitted} bytes left out]\n${tail}` : Buffer.concat([head, tail]).toString();
    return { text, bytes, truncated: omitted > 0 };
  };
}

/** What to start a command under. tini adopts and reaps its orphans, which Node.js cannot. */
const REAPER = process.env.CAN_REAP ? [TINI, "-s", "--"] : [];
