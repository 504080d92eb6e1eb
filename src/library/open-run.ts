import { join, resolve } from "node:path";
import { type Grants, splitGrants } from "../plan/grants.ts";
import { RESULTS_FOLDER } from "../results/run-folder.ts";
import { defaultConcurrency, requireOpenFiles } from "../run/prepare/limits.ts";
import { preflight } from "../run/prepare/preflight.ts";
import { type PreparedRun, prepareRun, type RunRequest } from "../run/prepare/prepare.ts";
import { executeRun, type RunOptions } from "../run/run.ts";
import { RunAudit } from "../run/run-audit.ts";
import type { SandboxSettings } from "../sandbox/settings.ts";

/** The flags of `matrix run`, in camel case. The command and the library both start a run from these. */
export interface RunSettings extends Omit<RunRequest, "grants">, Grants {
  concurrency?: number;
  sandbox?: SandboxSettings;
  /** In dollars. */
  maxCost?: number;
  /** A baseline to gate on, or true to decide the ranking. */
  untilDecided?: string | true;
  afresh?: boolean;
}

export interface OpenRun extends PreparedRun {
  concurrency: number;
  /** Works through `todo`, and publishes the results. */
  execute(watcher: Pick<RunOptions, "signal" | "onEvent">): Promise<void>;
}

/** Plans a run and refuses what would fail later. Until `execute`, nothing is spent, and nothing written but a refusal. */
export async function openRun(settings: RunSettings, { isDry = false } = {}): Promise<OpenRun> {
  const { sandbox, concurrency = defaultConcurrency(sandbox), maxCost, untilDecided, afresh, ...request } = settings;
  using held = new DisposableStack();
  const split = splitGrants(request);
  const asked = { resultsPath: join(request.project, RESULTS_FOLDER), run: request.name };
  const refusing = (error: unknown) => new RunAudit(asked, "run", split.grants).refusing(error);
  const prepared = held.use(await prepareRun(split).catch(isDry ? undefined : refusing));
  preflight(prepared.plan, prepared.todo, { needsPrices: maxCost !== undefined });
  requireOpenFiles(Math.min(concurrency, prepared.todo.length));
  const stoppingRule = untilDecided
    ? await (await import("./until-decided.ts")).stoppingRuleFor(prepared, request.project, untilDecided)
    : undefined;
  const preparedImages = sandbox?.preparedImages && resolve(request.project, sandbox.preparedImages);
  held.move();

  return {
    ...prepared,
    concurrency,
    async execute(watcher) {
      const { folder, plan, todo } = prepared;
      const audit = new RunAudit(folder, "run", plan.grants);
      const start = { detail: `${todo.length} of ${plan.units.length} units to do`, refused: plan.refused };
      await audit.during(start, watcher.signal, () =>
        executeRun(prepared, {
          sandbox: { ...sandbox, preparedImages },
          concurrency,
          maxCostUsd: maxCost,
          stoppingRule,
          afresh,
          audit,
          ...watcher,
        }),
      );
      // Only now, so that loading DuckDB does not delay the first unit.
      const { publishResults } = await import("../results/publish.ts");
      await publishResults(prepared.folder.resultsPath);
    },
  };
}
