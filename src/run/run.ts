import { setMaxListeners } from "node:events";
import { auxiliaryModelsOf } from "../catalog/harnesses/auxiliary-models.ts";
import { Gateway } from "../gateway/gateway.ts";
import { buildGrantsOf } from "../plan/grants.ts";
import { pairOf, type Unit } from "../plan/plan.ts";
import { openBackend } from "../sandbox/open.ts";
import type { SandboxSettings } from "../sandbox/settings.ts";
import { Crowd } from "../support/crowd.ts";
import { advance } from "./advance.ts";
import { ImageOrigins } from "./attempt/image-origins.ts";
import { checkBuilds } from "./prepare/check-builds.ts";
import type { PreparedRun } from "./prepare/prepare.ts";
import { rememberShare } from "./prepare/share.ts";
import { cacheSettingsOf } from "./prepare/web-cache.ts";
import { recoverRun } from "./recover.ts";
import type { RunAudit } from "./run-audit.ts";
import { Brakes } from "./schedule/brakes.ts";
import { RunBudget } from "./schedule/run-budget.ts";
import { lanesOf, schedule } from "./schedule/scheduler.ts";
import { resumeRule, type StoppingRule } from "./schedule/stopping-rule.ts";
import type { RunEvent } from "./services.ts";

export interface RunOptions {
  concurrency: number;
  sandbox?: SandboxSettings;
  maxCostUsd?: number;
  stoppingRule?: StoppingRule;
  /** Start units that were cut off from their beginning, rather than from their recordings. */
  afresh?: boolean;
  audit?: RunAudit;
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
}

/** Saves the plan and works through its units, keeping `run.states` up to date. */
export async function executeRun(run: PreparedRun, options: RunOptions): Promise<void> {
  const { plan, folder, states } = run;
  const { maxCostUsd, stoppingRule, audit, onEvent } = options;
  const sandbox = { ...options.sandbox, ...buildGrantsOf(plan.grants) };
  await using backend = await openBackend(run.lock.owner, sandbox, onEvent, options.signal);
  await checkBuilds(backend.images, run.todo, options.signal);
  await rememberShare(folder, run.share);
  await recoverRun(folder, states, run.share);
  await Promise.all([folder.savePlan(run.record), backend.removeLeftovers()]);

  const auxiliaries = plan.harnesses.flatMap((harness) => auxiliaryModelsOf(harness, plan.entries));
  await using gateway = new Gateway(
    [...plan.models, ...plan.judges, ...auxiliaries],
    cacheSettingsOf(plan.grants, folder),
  );
  const runBudget = maxCostUsd === undefined ? undefined : new RunBudget(maxCostUsd, folder, run.share);
  const brakes = new Brakes(gateway, runBudget, stoppingRule, (reason) => onEvent({ type: "held", reason }));
  const failure = new AbortController();
  const signal = AbortSignal.any([options.signal, failure.signal, brakes.emergency]);
  setMaxListeners(0, signal);
  const origins = new ImageOrigins(run.record, states);
  const onAlone = (unit: Unit) =>
    onEvent({
      type: "waiting",
      reason: `Running ${pairOf(unit)} × ${unit.task.id} again alone, as others crowded it.`,
    });
  const shared = { folder, backend, gateway, judges: plan.judges, runBudget, origins, audit, signal };
  const services = { ...shared, crowd: new Crowd(), onAlone };

  const work = async (unit: Unit) => {
    const before = states.get(unit.id);
    if (!brakes.admit(unit, before)) return;
    const state = await advance(unit, before, services, options.afresh);
    states.set(unit.id, state);
    brakes.record(unit, before, state);
    onEvent({ type: "unit", unit, state });
  };
  const todo = stoppingRule ? resumeRule(stoppingRule, run) : run.todo;
  const scheduling = { concurrency: options.concurrency, inStep: stoppingRule !== undefined };
  await schedule(lanesOf(plan, todo), scheduling, async ({ unit }) => {
    // When a record cannot be saved, as on a full disk, going on would only waste money.
    if (!signal.aborted) await work(unit).catch((error) => failure.abort(error));
  });
  await backend.removeLeftovers();
  failure.signal.throwIfAborted();
}
