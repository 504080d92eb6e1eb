import assert from "node:assert/strict";
import { test } from "node:test";
import type { PlanRecord } from "../../src/results/records.ts";
import { requireStorable } from "../../src/run/prepare/limits.ts";

function planOf(count: number, task: string): PlanRecord {
  const units = Array(count).fill({ unit: "0", model: "model", harness: "harness", task, repeat: 1 });
  return { format: 2, run: "large", createdAt: "", models: [], harnesses: [], tasks: [], units };
}

test("a plan that could not be saved or read again is refused, and the most units with long names are not", () => {
  requireStorable(planOf(2_000_000, "t".repeat(150)));
  assert.throws(() => requireStorable(planOf(2000, "é".repeat(150_000))), {
    name: "InputError",
    message: /The plan of the run "large".*500 MB.*Use filters/,
  });
});
