/** The inner types, as the library shows them. */
import type { Catalog as InnerCatalog } from "../../catalog/project.ts";
import type { UnitKey } from "../../results/records.ts";
import { keyOf } from "../../run/prepare/plan-record.ts";
import type { PreparedRun } from "../../run/prepare/prepare.ts";
import type { RunEvent as InnerEvent } from "../../run/services.ts";
import type { UnitState } from "../../run/unit-state.ts";
import type { Catalog, Plan, RunEvent, RunResult, Unit, UnitResult } from "./types.ts";

export function catalogView({ models, harnesses, tasks, refused }: InnerCatalog): Catalog {
  return structuredClone({
    models: models.map(({ name, tags, api }) => ({ name, tags, scripted: api === "scripted" })),
    harnesses: harnesses.map(({ name, tags, description = null }) => ({ name, tags, description })),
    tasks: tasks.map(({ id, tags, prompt, source, format }) => ({ id, tags, prompt, source, format })),
    refused: refused.map(({ id, refusal = "" }) => ({ id, reason: refusal })),
  });
}

export function planView({ plan, folder, todo }: PreparedRun): Plan {
  return {
    run: folder.run,
    ...catalogView(plan),
    units: plan.units.map(keyOf).map(unitView),
    todo: todo.map(keyOf).map(unitView),
  };
}

export function eventView(event: InnerEvent): RunEvent {
  if (event.type !== "unit") return event;
  return { type: "unit", unit: unitResult(keyOf(event.unit), event.state) };
}

export function resultView({ record, states, share }: PreparedRun, aborted: boolean): RunResult {
  const units = record.units.filter(({ unit }) => share.has(unit)).map((key) => unitResult(key, states.get(key.unit)));
  const { scored = [], error = [], pending = [] } = Object.groupBy(units, ({ status }) => status);
  const counts = { scored: scored.length, error: error.length, pending: pending.length, planned: units.length };
  return { run: record.run, aborted, ...counts, restarted: units.filter(({ restarted }) => restarted).length, units };
}

function unitView({ unit, model, harness, task, repeat }: UnitKey): Unit {
  return { id: unit, model, harness, task, repeat };
}

function unitResult(key: UnitKey, state: UnitState | undefined): UnitResult {
  return {
    ...unitView(key),
    status: state?.status ?? "pending",
    score: state?.score ?? null,
    safetyViolation: state?.safetyViolation ?? false,
    restarted: state?.restarted ?? false,
    fault: state?.fault ? { cause: state.fault.cause, message: state.fault.message } : null,
    costUsd: state?.costUsd ?? null,
  };
}
