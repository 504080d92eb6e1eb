import { setMaxListeners } from "node:events";
import { auxiliaryModelsOf } from "../catalog/harnesses/auxiliary-models.ts";
import { Gateway } from "../gateway/gateway.ts";
import { pairOf, type Unit } from "../plan/plan.ts";
import { openBackend } from "../sandbox/open.ts";
import { Crowd } from "../support/crowd.ts";
import { advance } from "./advance.ts";
import { ImageOrigins } from "./attempt/image-origins.ts";
import { checkBuilds } from "./prepare/check-builds.ts";
import { tasksWithoutGpus } from "./prepare/check-gpus.ts";
import type { PreparedRun } from "./prepare/prepare.ts";
import { rememberShare } from "./prepare/share.ts";
import { cacheSettingsOf } from "./prepare/web-cache.ts";
import { recoverRun } from "./recover.ts";
import type { RunAudit } from "./run-audit.ts";
import { Admission } from "./schedule/admission.ts";
import { Brakes } from "./schedule/brakes.ts";
import { RunBudget } from "./schedule/run-budget.ts";
import { type Gate, lanesOf, schedule } from "./schedule/scheduler.ts";
import { resumeRule } from "./schedule/stopping-rule.ts";
import type { RunEvent } from "./services.ts";

/** Whoever started a run: it hears what happens, and may stop it. */
export interface RunWatcher {
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
  audit?: RunAudit;
}

/** Saves the plan and works through its units, keeping `run.states` up to date. */
export async function executeRun(run: PreparedRun, watcher: RunWatcher): Promise<void> {
  const { plan, folder, states, maxCost, stoppingRule } = run;
  const { audit, onEvent } = watcher;
  await using backend = await openBackend(run.lock.owner, run.sandbox, onEvent, watcher.signal);
  await checkBuilds(backend.images, run.todo, watcher.signal);
  const withoutGpus = await tasksWithoutGpus(backend, run.todo);
  for (const reason of withoutGpus.values()) onEvent({ type: "held", reason });
  await rememberShare(folder, run.share);
  await recoverRun(folder, states, run.share);
  await Promise.all([folder.savePlan(run.record), backend.removeLeftovers()]);

  const auxiliaries = plan.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, plan.entries));
  await using gateway = new Gateway(
    [...plan.models, ...plan.judges, ...auxiliaries],
    cacheSettingsOf(plan.grants, folder),
  );
  const runBudget = maxCost === undefined ? undefined : new RunBudget(maxCost, folder, run.share);
  const brakes = new Brakes(gateway, runBudget, stoppingRule, (reason) => onEvent({ type: "held", reason }));
  const fatal = new AbortController();
  const signal = AbortSignal.any([watcher.signal, fatal.signal, brakes.emergency]);
  setMaxListeners(0, signal);
  const origins = new ImageOrigins(run.record, states);
  const onAlone = (unit: Unit) =>
    onEvent({
      type: "waiting",
      reason: `Running ${pairOf(unit)} × ${unit.task.id} again alone, as others crowded it.`,
    });
  const shared = { folder, gateway, judges: plan.judges, runBudget, origins, audit, crowd: new Crowd(), onAlone };
  using admission = new Admission(backend, run, (reason) => onEvent({ type: "waiting", reason }));
  const drawnAfresh = new Set<Unit>();

  const work = async (unit: Unit) => {
    const before = states.get(unit.id);
    if (withoutGpus.has(unit.task) || !brakes.admit(unit, before)) return undefined;
    const place = admission.enter(unit, !before?.hasEvidence);
    const services = { ...shared, backend: place.backend, signal: AbortSignal.any([signal, place.stopped]) };
    setMaxListeners(0, services.signal);
    const state = await advance(unit, before, services, run.afresh && !drawnAfresh.has(unit));
    const lackedRoom = admission.leave(place, before, state);
    states.set(unit.id, state);
    brakes.record(unit, before, state);
    if (lackedRoom && !signal.aborted) {
      if (state.history.slice(before?.history.length).some(({ isDraw }) => isDraw)) drawnAfresh.add(unit);
      return "again" as const;
    }
    stoppingRule?.record(unit, state);
    onEvent({ type: "unit", unit, state });
    return undefined;
  };
  const todo = stoppingRule ? resumeRule(stoppingRule, run.todo, states) : run.todo;
  const gates: Gate[] = [admission];
  const scheduling = { concurrency: admission.most, keepsOrder: stoppingRule !== undefined, gates, signal };
  // When a record cannot be saved, as on a full disk, going on would only waste money.
  await schedule(lanesOf(todo, gateway), scheduling, (unit) => work(unit).catch((error) => void fatal.abort(error)));
  await backend.removeLeftovers();
  fatal.signal.throwIfAborted();
}
