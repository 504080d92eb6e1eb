import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { Baseline } from "../../src/analysis/compare/compare.ts";
import { byKind, type UnitRow } from "../../src/analysis/dataset.ts";
import type { Tags } from "../../src/catalog/yaml/fields.ts";

export function seeded(seed: number) {
  const generator = xoroshiro128plus(seed);
  generator.jump();
  const uniform = () => uniformFloat64(generator);
  return {
    uniform,
    normal: () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()),
    flip: (chance: number) => Number(uniform() < chance),
  };
}

export type Random = ReturnType<typeof seeded>;

interface Shape {
  run?: string;
  models?: string[];
  harnesses?: string[];
  tasks: number;
  repeats?: number;
  tagsOf?: (task: number) => Tags;
}

type Result = number | Record<string, number> | "error" | "pending" | "unplanned";

/** A run in memory. A number is a score, and the tasks are named t0, t1 and so on. */
export function runOf(
  { run = "r", models = ["m"], harnesses = ["h"], tasks, repeats = 1, tagsOf = () => ({}) }: Shape,
  resultOf: (key: { model: string; harness: string; task: number; repeat: number }) => Result,
): Baseline {
  const units: UnitRow[] = [];
  for (let task = 0; task < tasks; task++) {
    for (const model of models) {
      for (const harness of harnesses) {
        for (let repeat = 1; repeat <= repeats; repeat++) {
          const result = resultOf({ model, harness, task, repeat });
          if (result === "unplanned") continue;
          const status = typeof result === "string" ? result : "scored";
          const values = typeof result === "number" ? { score: result, passed: Number(result === 1) } : result;
          const cause = status === "error" ? "provider" : null;
          units.push({
            model,
            harness,
            task: `t${task}`,
            repeat,
            status,
            cause,
            values: typeof values === "string" ? {} : values,
          });
        }
      }
    }
  }
  const names = { model: models, harness: harnesses, task: Array.from({ length: tasks }, (_, task) => `t${task}`) };
  const entries = byKind((kind) =>
    names[kind].map((name, index) => ({ name, digest: name, tags: kind === "task" ? tagsOf(index) : {} })),
  );
  return { run, entries, units, versions: {} };
}

export function shareOf(trials: number, succeeds: () => boolean): number {
  return Array.from({ length: trials }, succeeds).filter(Boolean).length / trials;
}
