import { withSummary } from "../results/history.ts";
import type { AttemptRecord, GradeRecord, PlanRecord, TaskEntry } from "../results/records.ts";
import { sharedResults } from "../results/sharing.ts";
import { statusOf, type UnitStatus } from "../results/status.ts";
import { type History, summaryOf } from "../results/summary.ts";

/** A unit's status, with what the runner needs to go on from it. */
export interface UnitState extends UnitStatus {
  /** The unit whose result it shows. It then has no records, and has spent nothing. */
  sharedFrom?: string;
  history: History;
  /** The highest number of an attempt, and of a grade of that attempt. */
  attempts: number;
  grades: number;
  /** Whether the latest attempt left evidence that can be graded. */
  hasEvidence: boolean;
  imageOrigin?: string;
  /** Of the latest attempt and its latest grade. */
  costUsd: number | null;
  /** The same as `--max-cost` counts it, with estimates for what is unknown. */
  chargedUsd: number;
  durationMs: number;
}

type Graded = Pick<TaskEntry, "gradingDigest">;

export function stateOf(task: Graded, history: History = []): UnitState {
  const attempt = history.at(-1);
  const grade = attempt?.grades.at(-1);
  const judgeCost = grade?.judgeUsd ?? 0;
  const status = statusOf(task, history);
  return {
    ...status,
    history,
    attempts: attempt?.attempt ?? 0,
    grades: grade?.grade ?? 0,
    hasEvidence: status.needs !== "attempt" && status.needs !== "repair",
    imageOrigin: attempt?.imageOrigin,
    costUsd: typeof attempt?.costUsd === "number" ? attempt.costUsd + judgeCost : null,
    chargedUsd: (attempt?.chargedUsd ?? 0) + judgeCost,
    durationMs: (attempt?.durationMs ?? 0) + (grade?.durationMs ?? 0),
  };
}

/** Once these records have been saved. */
export function stateAfter(
  task: Graded,
  before: UnitState | undefined,
  ...records: (AttemptRecord | GradeRecord)[]
): UnitState {
  return stateOf(task, records.map(summaryOf).reduce(withSummary, before?.history ?? []));
}

/** Of a unit that shows the result of `source`. */
export function sharedState(source: string, state: UnitState): UnitState {
  const nothing = { history: [], attempts: 0, grades: 0, hasEvidence: false, chargedUsd: 0, durationMs: 0 };
  return { ...state, ...nothing, sharedFrom: source, costUsd: 0 };
}

/** Of the planned units that have records, or show another's. */
export function statesOf(plan: PlanRecord, histories: ReadonlyMap<string, History>): Map<string, UnitState> {
  const tasks = new Map(plan.tasks.map((task) => [task.name, task]));
  const states = new Map<string, UnitState>();
  for (const { unit, task } of plan.units) {
    if (histories.has(unit)) states.set(unit, stateOf(tasks.get(task) as TaskEntry, histories.get(unit)));
  }
  for (const [unit, source] of sharedResults(plan.units, histories)) {
    states.set(unit, sharedState(source, states.get(source) as UnitState));
  }
  return states;
}
