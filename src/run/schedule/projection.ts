import { pairOf, type Unit } from "../../plan/plan.ts";
import type { UnitState } from "../unit-state.ts";

export interface Projection {
  pair: string;
  /** The scored units that it rests on, and all that are planned. */
  measured: number;
  planned: number;
  /** Null without a scored unit, or if any has an unknown cost. */
  costUsd: number | null;
  /** One unit after another. */
  durationMs: number | null;
}

/** What all of each pair's units would take, were they like those scored so far. */
export function projectPairs(units: readonly Unit[], states: ReadonlyMap<string, UnitState>): Projection[] {
  return [...Map.groupBy(units, pairOf)].map(([pair, planned]) => {
    const scored = planned.flatMap(({ id }) => states.get(id) ?? []).filter(({ needs }) => needs === null);
    const scaled = (measure: "costUsd" | "durationMs") => {
      const sum = sumOfKnown(scored.map((state) => state[measure]));
      return sum === null || scored.length === 0 ? null : (sum / scored.length) * planned.length;
    };
    return {
      pair,
      measured: scored.length,
      planned: planned.length,
      costUsd: scaled("costUsd"),
      durationMs: scaled("durationMs"),
    };
  });
}

/** Unknown if any part is. */
export function sumOfKnown(values: readonly (number | null)[]): number | null {
  return values.reduce((sum, value) => (sum === null || value === null ? null : sum + value), 0);
}
