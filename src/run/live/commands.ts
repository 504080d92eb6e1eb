import { setTimeout as sleep } from "node:timers/promises";
import type { HealthCheck } from "../../catalog/tasks/task.ts";
import { BUSYBOX } from "../../sandbox/layout.ts";
import type { Command, CommandResult, Sandbox } from "../../sandbox/sandbox.ts";
import { awakeMs, Deadline } from "../../support/clock.ts";

const CHORE_SECONDS = 300;
const HEALTH_INTERVAL_MS = 200;
const MAX_LOG_CHARACTERS = 1500;

/** Where and as whom a command runs. */
export type Setting = Omit<Command, "argv">;

/** At the limit only this command is killed, since others may be meant to go on. */
export async function runWithin(sandbox: Sandbox, command: Command, seconds: number) {
  using deadline = new Deadline(seconds * 1000);
  const result = await sandbox.run({ ...command, stopsAlone: true }, deadline.expired);
  return { ...result, timedOut: result.stopped };
}

/** A script of our own, run by root in the guest's shell, which needs nothing of the image. */
export function chore(sandbox: Sandbox, script: string, ...args: string[]): Promise<CommandResult> {
  const argv = [BUSYBOX, "sh", "-c", script, "sh", ...args];
  return runWithin(sandbox, { argv, cwd: "/", user: "0:0" }, CHORE_SECONDS);
}

/** Nothing once the check passes, or else how its last try ended. */
export async function awaitHealth(
  sandbox: Sandbox,
  { argv, timeoutSeconds, patienceSeconds }: HealthCheck,
  setting: Setting,
  giveUp?: AbortSignal,
): Promise<string | undefined> {
  const deadline = awakeMs() + patienceSeconds * 1000;
  for (;;) {
    const isLastTry = awakeMs() >= deadline || giveUp?.aborted;
    const result = await runWithin(sandbox, { ...setting, argv }, timeoutSeconds);
    if (result.exitCode === 0) return undefined;
    if (isLastTry) return `health check ${describeFailure(result)}`;
    await sleep(HEALTH_INTERVAL_MS);
  }
}

export function describeFailure({
  exitCode,
  stdout,
  stderr,
  timedOut,
}: CommandResult & { timedOut?: boolean }): string {
  const whole = `${stdout.text.trim()}\n${stderr.text.trim()}`.trim();
  // Marked as the guest marks its own cuts, so that a granted value which the cut divides is still found.
  const omitted = Buffer.byteLength(whole.slice(0, -MAX_LOG_CHARACTERS));
  const printed = omitted > 0 ? `[${omitted} bytes left out]\n${whole.slice(-MAX_LOG_CHARACTERS)}` : whole;
  return `${timedOut ? "ran out of time" : `ended with code ${exitCode}`}\n${printed}`.trim();
}
