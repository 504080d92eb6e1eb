import { MAX_WORKSPACE_BYTES } from "../../catalog/task-limits.ts";
import type { SessionSummary } from "../../gateway/gateway.ts";
import type { Inspected } from "../../grade/evidence.ts";
import type { Unit } from "../../plan/plan.ts";
import type { AgentOutcome, Fault } from "../../results/records.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";

export const MAX_ANSWER_BYTES = 2 ** 20;

/** All that the sandbox showed of how an agent ended. */
export interface Ending extends CommandResult {
  durationMs: number;
  timedOut: boolean;
  limitSeconds: number;
  inspections: Inspected[];
  /** Set if an inspection gave no valid reward. */
  fault?: Fault;
  workspaceTooLarge: boolean;
  answerFile: string | undefined;
  /** What a user's own agent gave back, and what its driver said. */
  returned?: { reply: string; tooLarge: boolean; failure: string };
}

export interface Conclusion {
  agent: AgentOutcome | null;
  fault: Fault | null;
  report: SessionSummary;
}

export function outcomeOf(unit: Unit, ending: Ending, report: SessionSummary): AgentOutcome {
  const { durationMs, exitCode, stdout, stderr } = ending;
  const answer = ending.answerFile ?? report.finalText ?? stdout.text;
  return { durationMs, exitCode, stop: stopOf(unit, ending, report), answer, stdout, stderr };
}

/** What went wrong that was not the agent's doing, whatever its exit code says. */
export function faultIn(
  { harness }: Unit,
  agent: AgentOutcome,
  { traffic, providerFault }: SessionSummary,
): Fault | null {
  if (providerFault) return { cause: "provider", message: providerFault };
  // Steps, not replies: a harness that was given only a title has not been put to the task.
  if (harness.api === "none" || traffic.steps > 0 || agent.stop?.cause === "budget") return null;
  if (traffic.requests > 0 && agent.stop?.cause === "timeout") {
    return { cause: "provider", message: "no model call was answered within the task's time limit" };
  }
  const what = traffic.requests === 0 ? "never called its model" : "ended without a reply from its model";
  const why = agent.stop?.message ?? "if it needs none, set `api: none`";
  const printed = (agent.stderr.text.trim() || agent.stdout.text.trim()).slice(-1500);
  return { cause: "harness", message: `the harness "${harness.name}" ${what} (${why})\n${printed}`.trim() };
}

function stopOf({ task }: Unit, ending: Ending, { budgetSpent }: SessionSummary): AgentOutcome["stop"] {
  if (ending.workspaceTooLarge) {
    return {
      cause: "workspace_limit",
      message: `its workspace is over ${MAX_WORKSPACE_BYTES / 2 ** 30} GB, and was graded as empty`,
    };
  }
  if (budgetSpent) return { cause: "budget", message: budgetSpent };
  if (ending.timedOut) return { cause: "timeout", message: `stopped at the task's limit of ${ending.limitSeconds} s` };
  if (ending.outOfMemory) {
    return {
      cause: "out_of_memory",
      message: `a process was killed at the limit of ${task.environment.resources.memoryMb} MB`,
    };
  }
  return ending.exitCode === 0 ? null : { cause: "crash", message: `exit code ${ending.exitCode}` };
}
