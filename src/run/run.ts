import { setMaxListeners } from "node:events";
import { dirname } from "node:path";
import { auxiliaryModelsOf } from "../catalog/harnesses/auxiliary-models.ts";
import { Gateway } from "../gateway/gateway.ts";
import { openBackend } from "../sandbox/open.ts";
import { ImageOrigins } from "./attempt/image-origins.ts";
import { checkBuilds } from "./prepare/check-builds.ts";
import { tasksWithoutGpus } from "./prepare/check-gpus.ts";
import type { PreparedRun } from "./prepare/prepare.ts";
import { rememberShare } from "./prepare/share.ts";
import { cacheSettingsOf } from "./prepare/web-cache.ts";
import { recoverRun } from "./recover.ts";
import type { RunAudit } from "./run-audit.ts";
import { Brakes } from "./schedule/brakes.ts";
import { DiskGate } from "./schedule/disk-gate.ts";
import { Probation } from "./schedule/probation.ts";
import { budgetOf } from "./schedule/run-budget.ts";
import { WorkedPairs } from "./schedule/worked-pairs.ts";
import type { RunEvent } from "./services.ts";
import { workThrough } from "./work-through.ts";

/** Whoever started a run: it hears what happens, and may stop it. */
export interface RunWatcher {
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
  audit?: RunAudit;
}

/** Saves the plan and works through its units, keeping `run.states` up to date. */
export async function executeRun(run: PreparedRun, watcher: RunWatcher): Promise<void> {
  const { plan, folder, states, stoppingRule } = run;
  const { audit, onEvent } = watcher;
  const settings = { ...run.sandbox, project: dirname(folder.resultsPath) };
  await using backend = await openBackend(run.lock.owner, settings, onEvent, watcher.signal);
  // Before anything starts a container under this run's name, such as the one that reads the host.
  await backend.removeLeftovers();
  const disk = new DiskGate(backend, run.todo, { signal: watcher.signal });
  await checkBuilds(backend.images, run.todo, watcher.signal, (image) => disk.afterBuild(image));
  const withoutGpus = await tasksWithoutGpus(backend, run.todo);
  for (const reason of withoutGpus.values()) onEvent({ type: "held", reason });
  await rememberShare(folder, run.share);
  await recoverRun(folder, states, run.share);
  await folder.savePlan(run.record);

  const auxiliaries = plan.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, plan.entries));
  await using gateway = new Gateway(
    [...new Set([...plan.models, ...run.todo.map(({ model }) => model)]), ...plan.judges, ...auxiliaries],
    cacheSettingsOf(plan.grants, folder),
  );
  const budget = budgetOf(run);
  const worked = new WorkedPairs(folder.resultsPath);
  const probation = new Probation(gateway, worked, states, (reason) => onEvent({ type: "waiting", reason }));
  const brakes = new Brakes(gateway, budget, [stoppingRule, probation], (reason) => onEvent({ type: "held", reason }));
  const fatal = new AbortController();
  const signal = AbortSignal.any([watcher.signal, fatal.signal]);
  setMaxListeners(0, signal);
  const origins = new ImageOrigins(run.record, states);
  await workThrough(run, {
    ...{ folder, backend, gateway, judges: plan.judges, budget, origins, audit, signal, brakes, probation, onEvent },
    canRun: ({ task }) => !withoutGpus.has(task),
    onFatal: (error) => fatal.abort(error),
  });
  await backend.removeLeftovers();
  fatal.signal.throwIfAborted();
}
