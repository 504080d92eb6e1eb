/** Something the user can put right. The message names the file or flag, the place and the remedy. */
export class InputError extends Error {
  override name = "InputError";
}

/** Bad input that goes in the audit trail: something was asked for that has not been granted, or cannot be. */
export class RefusedError extends InputError {}

/**
 * These leave a unit pending rather than in error. An `interrupted` attempt is kept for what it spent. A unit with a
 * `hidden_answer` has run, and only its benchmark's leaderboard can score it.
 */
export const PENDING_CAUSES = ["interrupted", "hidden_answer"] as const;

/** Whose fault an unscored unit is. It is never the agent's: what the agent does wrong is scored. */
export type ErrorCause =
  "provider" | "sandbox" | "image" | "harness" | "grader" | "judge" | "runner" | (typeof PENDING_CAUSES)[number];

export function leavesPending(cause: ErrorCause): boolean {
  return PENDING_CAUSES.some((pending) => pending === cause);
}

/** What the run's other units took too much of. A unit with such a fault is tried again alone. */
export type Crowded = "host" | "provider" | "memory" | "disk";

/** A fault that leaves one unit without a score, to be retried. */
export class UnitError extends Error {
  override name = "UnitError";
  override readonly cause: ErrorCause;
  readonly crowded: Crowded | undefined;

  constructor(cause: ErrorCause, message: string, crowded?: Crowded) {
    super(message);
    this.crowded = crowded;
    this.cause = cause;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A stored file is missing, or is not what was written. */
export class DamageError extends InputError {
  readonly path: string;

  constructor(path: string, problem: string, remedy = "Restore it.") {
    super(`${path}: ${problem}. ${remedy}`);
    this.path = path;
  }
}
