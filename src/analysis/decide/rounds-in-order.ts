import type { Unit } from "../../plan/plan.ts";

/** Hands out rounds in their planned order. Taking them as they finish would favour the quick, which are often the easy. */
export class RoundsInOrder {
  readonly #rounds: readonly Unit[][];
  readonly #scores = new Map<string, number | null>();
  #next = 0;

  constructor(rounds: readonly Unit[][]) {
    this.#rounds = rounds;
  }

  /** Yields each round whose wanted units are now all in, as the score of each; null is an error. */
  *completedBy(
    unit: Unit,
    score: number | null,
    isWanted: (unit: Unit) => boolean,
  ): Generator<Map<Unit, number | null>> {
    this.#scores.set(unit.id, score);
    for (;;) {
      const units = this.#rounds[this.#next]?.filter(isWanted);
      if (!units?.every(({ id }) => this.#scores.has(id))) return;
      this.#next++;
      yield new Map(units.map((member) => [member, this.#scores.get(member.id) ?? null]));
    }
  }
}
