import { InputError } from "../errors.ts";

const MAX_SHOWN = 20;

/** Gathers bad input, so that one try shows all that needs putting right. */
export class Problems {
  readonly #messages: string[] = [];

  add(error: unknown): void {
    if (!(error instanceof InputError)) throw error;
    this.#messages.push(error.message);
  }

  throwIfAny(): void {
    if (this.#messages.length === 0) return;
    const hidden = this.#messages.length - MAX_SHOWN;
    throw new InputError(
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
