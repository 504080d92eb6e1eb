import { join } from "node:path";
import { RESULTS_FOLDER } from "../results/run-folder.ts";
import { type PreparedRun, prepareRun, type RunRequest } from "../run/prepare/prepare.ts";
import { executeRun, type RunWatcher } from "../run/run.ts";
import { RunAudit } from "../run/run-audit.ts";
import { mindingSharers } from "../run/schedule/shared-units.ts";

/** Plans a run and refuses what would fail later. Nothing is spent, and nothing written but a refusal. */
export async function openRun(request: RunRequest, { isDry = false } = {}): Promise<PreparedRun> {
  const { project, name, untilDecided } = request;
  const asked = { resultsPath: join(project, RESULTS_FOLDER), run: name };
  const refusing = (error: unknown) => new RunAudit(asked, "run", request).refusing(error);
  using held = new DisposableStack();
  const run = held.use(await prepareRun({ ...request, isDry }).catch(isDry ? undefined : refusing));
  if (untilDecided) {
    const { stoppingRuleFor } = await import("./until-decided.ts");
    run.stoppingRule = mindingSharers(await stoppingRuleFor(run, project, untilDecided));
  }
  held.move();
  return run;
}

/** Works through the units that are left, and publishes the results. */
export async function completeRun(run: PreparedRun, watcher: Omit<RunWatcher, "audit">): Promise<void> {
  const { folder, plan, todo } = run;
  const audit = new RunAudit(folder, "run", plan.grants);
  const start = { detail: `${todo.length} of ${plan.units.length} units to do`, refused: plan.refused };
  await audit.during(start, watcher.signal, () => executeRun(run, { ...watcher, audit }));
  // Only now, so that loading DuckDB does not delay the first unit.
  const { publishResults } = await import("../results/publish.ts");
  await publishResults(folder.resultsPath);
}
