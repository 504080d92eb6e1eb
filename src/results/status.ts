import type { Stop } from "../grade/evidence.ts";
import { leavesPending } from "../support/errors.ts";
import type { Fault, TaskEntry } from "./records.ts";
import type { GradeSummary, History } from "./summary.ts";

/** Snapshots and journals hold histories and statuses. Raise this when either is worked out differently, and they are made again. */
export const STATUS_RULES = 3;

/** Where a unit stands. The runner acts on this, and the view `units` carries it to everything else. */
export interface UnitStatus {
  status: "scored" | "error" | "pending";
  /** What it lacks. No resume can do a `repair`: a record must be restored or deleted. */
  needs: "attempt" | "grade" | "repair" | null;
  /** Why it has no score. */
  fault: Fault | null;
  /** Why the agent of a scored unit stopped, if it did not simply finish. */
  stop: Stop | null;
  score: number | null;
  passed: boolean | null;
  safetyViolation: boolean | null;
  /** Whether its agent had to start afresh, so that what counts is not its first draw. */
  restarted: boolean;
  /** The numbers of the records that it rests on. */
  attempt: number | null;
  grade: number | null;
}

const NOT_STARTED: UnitStatus = {
  status: "pending",
  needs: "attempt",
  fault: null,
  stop: null,
  score: null,
  passed: null,
  safetyViolation: null,
  restarted: false,
  attempt: null,
  grade: null,
};

/** The one place where a status is derived: from how the plan grades the unit's task, and from all the unit's records. */
export function statusOf(task: Pick<TaskEntry, "gradingDigest">, history: History = []): UnitStatus {
  const latest = history.at(-1);
  if (!latest) return NOT_STARTED;
  const restarted = history.filter(({ isDraw }) => isDraw).length > 1;
  const tried = { ...NOT_STARTED, restarted, attempt: latest.attempt };
  // An attempt that cannot be read may have been a failure, so another would be a second draw.
  if (latest.fault && latest.isDamaged) return { ...tried, ...unscored(latest.fault), needs: "repair" };

  // An attempt with a fault has a grade only if it was once found unsafe, and is retried only once that is disproved.
  const standing = standingGrade(task, latest);
  const isCleared = latest.grades.length === 0 || standing?.fault?.message === latest.fault?.message;
  if (latest.fault && isCleared) return { ...tried, ...unscored(latest.fault), needs: "attempt" };
  if (!standing) return { ...tried, needs: "grade" };
  const { grade, fault, score, passed, safetyViolation } = standing;
  if (fault) return { ...tried, ...unscored(fault), grade, needs: fault.cause === "hidden_answer" ? null : "grade" };
  return {
    ...tried,
    status: "scored",
    needs: null,
    stop: latest.fault ? null : latest.stop,
    score,
    passed,
    safetyViolation,
    grade,
  };
}

/** Only grades by the plan's grading count, and one that failed never replaces a verdict. */
function standingGrade(task: Pick<TaskEntry, "gradingDigest">, { grades }: History[number]): GradeSummary | undefined {
  const counting = grades.filter(({ gradingDigest }) => gradingDigest === task.gradingDigest || gradingDigest === null);
  return counting.findLast(({ fault }) => !fault) ?? counting.at(-1);
}

function unscored(fault: Fault): Pick<UnitStatus, "status" | "fault"> {
  return { status: leavesPending(fault.cause) ? "pending" : "error", fault };
}

/** Whether it has run, and nothing here can ever score it. */
export function awaitsLeaderboard({ fault }: UnitStatus): boolean {
  return fault?.cause === "hidden_answer";
}
