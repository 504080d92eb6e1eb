import { InputError } from "../support/errors.ts";

const MAX_SHOWN = 20;

const REMEDIES: Record<string, string> = {
  EACCES: "this user may not read it. Change its permissions",
  EPERM: "this user may not read it. Change its permissions",
  ENOENT: "is missing, or is a link to nothing. Restore it",
  EISDIR: "expected a file, not a folder. Rename it",
  ENOTDIR: "a part of its path is not a folder. Correct the path",
  ELOOP: "is a loop of links. Replace it",
};

/** A file that cannot be read is the user's to put right. Any other error stays as it is. */
export function asInputError(error: unknown): unknown {
  const { code = "", path } = error as NodeJS.ErrnoException;
  return path && REMEDIES[code] ? new InputError(`${path}: ${REMEDIES[code]}.`) : error;
}

/** Gathers bad input, so that one try shows all that needs putting right. */
export class Problems {
  readonly #messages: string[] = [];

  add(error: unknown): void {
    const problem = asInputError(error);
    if (!(problem instanceof InputError)) throw error;
    this.#messages.push(problem.message);
  }

  throwIfAny(Kind = InputError): void {
    if (this.#messages.length === 0) return;
    const hidden = this.#messages.length - MAX_SHOWN;
    throw new Kind(
      [...this.#messages.slice(0, MAX_SHOWN), ...(hidden > 0 ? [`… and ${hidden} more.`] : [])].join("\n"),
    );
  }
}

/** Like `Promise.all`, but reports the bad input of every step rather than the first. */
export async function allOrProblems<const Steps extends readonly Promise<unknown>[]>(steps: Steps) {
  const problems = new Problems();
  for (const step of await Promise.allSettled(steps)) if (step.status === "rejected") problems.add(step.reason);
  problems.throwIfAny();
  return Promise.all(steps);
}
