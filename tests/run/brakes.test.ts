import assert from "node:assert/strict";
import { test } from "node:test";
import type { Gateway } from "../../src/gateway/gateway.ts";
import type { Unit } from "../../src/plan/plan.ts";
import { Brakes } from "../../src/run/schedule/brakes.ts";
import type { UnitState } from "../../src/run/unit-state.ts";
import type { ErrorCause } from "../../src/support/errors.ts";

/** Each call starts the run once more, and gives the tasks of the units that it let start. Capital letters fail. */
function runOf(taskIds: string, repeats: number, cause: ErrorCause): () => string {
  const units = [...taskIds].flatMap((id) =>
    Array.from({ length: repeats }, () => {
      const task = { id, sandboxJudge: id === "z" ? undefined : "digest" };
      return { model: { name: "m" }, harness: { api: "none" }, task } as Unit;
    }),
  );
  const states = new Map<Unit, UnitState>();
  return () => {
    const brakes = new Brakes({} as Gateway, undefined, [], () => {});
    let started = "";
    for (const unit of units) {
      const before = states.get(unit);
      if (before?.hasEvidence || !brakes.admit(unit, before)) continue;
      const fault = /[A-Z]/.test(unit.task.id) ? { cause, message: "" } : null;
      const state = { fault, hasEvidence: !fault } as UnitState;
      brakes.record(unit, before, state);
      states.set(unit, state);
      started += unit.task.id;
    }
    return started;
  };
}

test("one broken task holds back its own units, and no others", () => {
  assert.equal(runOf("Ab", 5, "harness")(), "AAAbbbbb");
  assert.equal(runOf("Ab", 25, "sandbox")(), "A".repeat(20) + "b".repeat(25));
});

test("faults on several tasks stop the rest, and a resume gets past those tasks", () => {
  const start = runOf("ABCde", 1, "harness");
  assert.deepEqual([start(), start()], ["ABC", "ABCde"]);
  assert.equal(runOf("ABCDe", 7, "sandbox")(), "A".repeat(7) + "B".repeat(7) + "C".repeat(6));
});

test("a judge that keeps failing holds back the tasks that call it, which z does not", () => {
  assert.equal(runOf("ABzCDEFgz", 1, "judge")(), "ABzCDEz");
  assert.equal(runOf("ABCDeFGh", 1, "judge")(), "ABCDeFGh");
});
