import { limitsOf } from "../../catalog/models/limits.ts";
import { canAttempt, type Plan, pairOf, type Unit } from "../../plan/plan.ts";
import { shardName } from "../../plan/shard.ts";
import { calledIn } from "../../run/prepare/model-facts.ts";
import type { PreparedRun } from "../../run/prepare/prepare.ts";
import { projectPairs, sumOfKnown } from "../../run/schedule/projection.ts";
import { SharedUnits } from "../../run/schedule/shared-units.ts";
import type { UnitState } from "../../run/unit-state.ts";
import { labelled } from "./numbers.ts";
import { countOf, formatDollars, formatDuration } from "./quantities.ts";
import { renderTable } from "./table.ts";

export function describePlan({ plan, record, todo, share }: PreparedRun): string {
  const repeats = plan.units.at(-1)?.repeat ?? 1;
  const pairs = new Set(plan.units.map(pairOf)).size;
  const skipped = pairs * plan.tasks.length * repeats - plan.units.length;
  const factors = [
    // An outside service is paired with no model.
    ...(pairs < plan.models.length * plan.harnesses.length
      ? [countOf(pairs, "pair")]
      : [countOf(plan.models.length, "model"), countOf(plan.harnesses.length, "harness")]),
    countOf(plan.tasks.length, "task"),
    ...(repeats > 1 ? [countOf(repeats, "repeat")] : []),
  ];
  const summary = `${record.run}: ${factors.join(" × ")}${skipped > 0 ? ` − ${skipped}` : ""} = ${countOf(plan.units.length, "unit")}`;
  if (share.shards.length > 0) {
    const shards = `shard ${share.shards.map(shardName).join(" and ")}`;
    return `${summary}, ${plan.units.filter(({ id }) => share.has(id)).length} in ${shards}, ${todo.length} to run now`;
  }
  if (todo.length === 0) return `${summary}, with nothing left to run. To run them afresh, give a new --name.`;
  return todo.length < plan.units.length ? `${summary}, ${todo.length} to run now` : summary;
}

/** One line for each model that the catalogue or a server was expected to know. */
export function describeFacts(plan: Plan): string[] {
  return calledIn(plan).flatMap((model) => {
    const { name, price, images, facts } = model;
    if (!facts) return [];
    const window = limitsOf(model).context_window;
    const parts = [
      price ? `$${price.input} in and $${price.output} out per million tokens` : "no known price",
      window ? `a window of ${window.toLocaleString("en-US")}` : "no known window",
      ...(images ? [] : ["no images"]),
    ];
    return `${name}: ${parts.join(", ")}${facts.source ? ` (${facts.source})` : ""}`;
  });
}

/** One line for each oracle that skips tasks. */
export function describeUnsolved({ harnesses, tasks }: Plan): string[] {
  return harnesses.flatMap((harness) => {
    const ids = tasks.filter((task) => !canAttempt(harness, task)).map(({ id }) => `"${id}"`);
    return ids.length > 0
      ? `${harness.name} skips ${countOf(ids.length, "task")} with no solution: ${ids.join(", ")}`
      : [];
  });
}

export function renderUnits(run: PreparedRun): string {
  const { todo, states } = run;
  const [first] = new SharedUnits(run).waves(todo);
  const running = new Set(first?.map(({ id }) => id));
  const rows = todo.map(({ id, task, repeat, harness, model }) => [
    task.id,
    repeat,
    harness.name,
    labelled(model.name, model.api === "scripted"),
    states.get(id)?.hasEvidence ? "grade" : running.has(id) ? "run" : "share",
  ]);
  return renderTable({ columns: ["task", "repeat", "harness", "model", "to do"], rows }, "table");
}

export function renderProjection(
  units: readonly Unit[],
  states: ReadonlyMap<string, UnitState>,
  concurrency: number,
): string {
  const pairs = projectPairs(units, states);
  const whole = {
    pair: "whole run",
    measured: pairs.reduce((sum, { measured }) => sum + measured, 0),
    planned: units.length,
    costUsd: sumOfKnown(pairs.map(({ costUsd }) => costUsd)),
    durationMs: sumOfKnown(pairs.map(({ durationMs }) => durationMs)),
  };
  const rows = [...pairs, whole].map(({ pair, measured, planned, costUsd, durationMs }) => [
    pair,
    `${measured} of ${planned}`,
    costUsd === null ? "unknown" : formatDollars(costUsd),
    durationMs === null ? "unknown" : formatDuration(durationMs / Math.min(concurrency, units.length)),
  ]);
  return renderTable(
    { columns: ["projection", "units measured", "cost", `time, ${concurrency} at once`], rows },
    "table",
  );
}
