/** Something the user can put right. The message names the file or flag, the place and the remedy. */
export class InputError extends Error {
  override name = "InputError";
}

/**
 * Whose fault an unscored unit is. It is never the agent's: what the agent does wrong is scored. An `interrupted` attempt
 * is kept for what it spent, and leaves its unit pending.
 */
export type ErrorCause = "provider" | "sandbox" | "image" | "harness" | "grader" | "judge" | "runner" | "interrupted";

/** A fault that leaves one unit without a score, to be retried. */
export class UnitError extends Error {
  override name = "UnitError";
  override readonly cause: ErrorCause;

  constructor(cause: ErrorCause, message: string) {
    super(message);
    this.cause = cause;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
