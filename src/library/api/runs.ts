import { loadCatalog } from "../../catalog/project.ts";
import { completeRun, openRun } from "../open-run.ts";
import { parseOptions } from "./options.ts";
import { loadOptions, runOptions } from "./run-options.ts";
import type { Catalog, LoadOptions, Plan, PlanOptions, RunEvent, RunOptions, RunResult } from "./types.ts";
import { catalogView, eventView, planView, resultView } from "./views.ts";

export async function load(options: LoadOptions): Promise<Catalog> {
  const { project, ...selection } = parseOptions(loadOptions, options);
  return catalogView(await loadCatalog(project, selection));
}

/** It takes a run's options whole, so that one object serves both. */
export async function plan(options: PlanOptions): Promise<Plan> {
  const { signal, onEvent, ...request } = parseOptions(runOptions, options);
  using prepared = await openRun(request, { isDry: true });
  return planView(prepared);
}

export async function run(options: RunOptions): Promise<RunResult> {
  const { signal: given, onEvent, ...request } = parseOptions(runOptions, options);
  using prepared = await openRun(request);

  // A listener's error must neither pass for a unit's nor go unhandled.
  const listenerFailure = new AbortController();
  const deliveries = new Set<Promise<unknown>>();
  const deliver = (event: RunEvent) => {
    const delivery: Promise<unknown> = Promise.try(() => onEvent?.(event))
      .catch((error) => listenerFailure.abort(error))
      .finally(() => deliveries.delete(delivery));
    deliveries.add(delivery);
    return delivery;
  };
  const signal = AbortSignal.any([listenerFailure.signal, ...(given ? [given] : [])]);

  if (onEvent) await deliver({ type: "plan", plan: planView(prepared) });
  if (!signal.aborted) await completeRun(prepared, { signal, onEvent: (event) => deliver(eventView(event)) });
  await Promise.all(deliveries);
  listenerFailure.signal.throwIfAborted();
  return resultView(prepared, signal.aborted);
}
