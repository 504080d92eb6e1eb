/**
 * Decides whose doing it is that a unit ended as it did, from what the gateway, the guest and the verifier report. The
 * unit is scored only if nothing outside the agent decided it.
 */
import { diskLimitMbOf, MAX_WORKSPACE_BYTES } from "../../catalog/tasks/limits.ts";
import type { SessionSummary } from "../../gateway/gateway.ts";
import { HOST_OUT_OF_MEMORY } from "../../guest/protocol.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AgentOutcome, Fault } from "../../results/records.ts";
import { lackOfDisk } from "../../sandbox/lack-of-disk.ts";
import { isNoticeable } from "../../support/crowd.ts";
import type { AgentEnding, Turn } from "./ending.ts";

/** A harness has time limits of its own, such as for a call, and those go on running while the runner stands still. */
const LONG_STALL_MS = 5000;

export interface Facts {
  unit: Unit;
  ending: AgentEnding;
  agent: AgentOutcome;
  report: SessionSummary;
  /** Why a user's own agent could not be put to the task. */
  wiringProblem?: string;
}

/** Why the unit cannot be scored, whatever the agent's exit code says. The first cause in time comes first. */
export function faultIn({ unit, ending, agent, report, wiringProblem }: Facts): Fault | null {
  return (
    disturbanceOf(ending) ??
    report.failedCall ??
    (wiringProblem ? harnessFault(unit, agent, `failed: ${wiringProblem}`) : undefined) ??
    silenceOf(unit, agent, report) ??
    ending.inspectionFault ??
    null
  );
}

/** What the host, or the run's other units, did to one start of the harness. */
export function disturbanceOf(turn: Turn): Fault | undefined {
  const { timedOut, exitCode, crowding, limitSeconds } = turn;
  const lack = lackOfDisk(turn);
  if (lack) return { cause: "sandbox", message: lack, crowded: "disk" };
  if (turn.hostOutOfMemory) return { cause: "sandbox", message: HOST_OUT_OF_MEMORY, crowded: "memory" };
  if (!crowding || (!timedOut && exitCode === 0)) return undefined;
  const what = timedOut ? "it ran out of time" : "it gave up";
  if (crowding.slowedByProvider) return crowdedAt("provider", `${what} while its provider was busy with other units`);
  if (crowding.stalledMs > LONG_STALL_MS) return crowdedAt("host", `${what} after the run had stood still`);
  if (!timedOut) return undefined;
  if (crowding.inheritedClock) return crowdedAt("host", `${what}, on a clock that an earlier attempt had started`);
  const wasStarved = crowding.hasServices || isNoticeable(turn.starvedMs, limitSeconds);
  return crowding.hadCompany && wasStarved ? crowdedAt("host", `${what} while other units used the host`) : undefined;
}

export function outcomeOf(unit: Unit, ending: AgentEnding, report: SessionSummary): AgentOutcome {
  const { durationMs, exitCode, stdout, stderr } = ending;
  const answer = ending.answerFile ?? report.finalText ?? stdout.text;
  return { durationMs, exitCode, stop: stopOf(unit, ending, report), answer, stdout, stderr };
}

/** How the agent stopped itself, if `faultIn` finds nothing else. */
function stopOf({ task }: Unit, ending: AgentEnding, { budgetSpent }: SessionSummary): AgentOutcome["stop"] {
  if (ending.workspaceTooLarge) {
    return {
      cause: "workspace_limit",
      message: `its workspace is over ${MAX_WORKSPACE_BYTES / 2 ** 30} GB or has millions of files, and was graded as empty`,
    };
  }
  if (ending.diskStop?.reason === "limit") {
    return {
      cause: "disk_limit",
      message: `stopped at the limit of ${diskLimitMbOf(task.environment.resources)} MB of disk`,
    };
  }
  if (budgetSpent) return { cause: "budget", message: budgetSpent };
  if (ending.timedOut) return { cause: "timeout", message: `stopped at the task's limit of ${ending.limitSeconds} s` };
  if (ending.outOfMemory && !ending.hostOutOfMemory) {
    return {
      cause: "out_of_memory",
      message: `a process was killed at the limit of ${task.environment.resources.memoryMb} MB`,
    };
  }
  return ending.exitCode === 0 ? null : { cause: "crash", message: `exit code ${ending.exitCode}` };
}

function crowdedAt(crowded: Fault["crowded"], what: string): Fault {
  return { cause: "runner", message: `${what}, so it must be replayed alone`, crowded };
}

/** A harness that got no step from its model has not been put to the task. A title is no step. */
function silenceOf(unit: Unit, agent: AgentOutcome, { traffic }: SessionSummary): Fault | undefined {
  if (unit.harness.api === "none" || traffic.steps > 0 || agent.stop?.cause === "budget") return undefined;
  if (traffic.requests > 0 && agent.stop?.cause === "timeout") {
    return { cause: "provider", message: "no model call was answered within the task's time limit" };
  }
  const what = traffic.requests === 0 ? "never called its model" : "ended without a reply from its model";
  return harnessFault(unit, agent, `${what} (${agent.stop?.message ?? "if it needs none, set `api: none`"})`);
}

function harnessFault({ harness }: Unit, { stderr, stdout }: AgentOutcome, what: string): Fault {
  const printed = (stderr.text.trim() || stdout.text.trim()).slice(-1500);
  return { cause: "harness", message: `the harness "${harness.name}" ${what}\n${printed}`.trim() };
}
