import { join } from "node:path";
import { type BuildGrants, buildGrantsOf, type Grants, splitGrants } from "../../plan/grants.ts";
import { compareReplay, type ReplayComparison } from "../../results/replay-comparison.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import type { StoredUnit } from "../../results/stored-unit.ts";
import { type PlannedReplay, planReplay } from "../../run/replay/plan-replay.ts";
import { runReplay } from "../../run/replay/run-replay.ts";
import type { RunWatcher } from "../../run/run.ts";
import { auditedIfGranted } from "../../run/run-audit.ts";
import { openShell } from "../../run/shell/open-shell.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { onlyUnit, pickUnits } from "./pick-units.ts";

export interface ReplayOptions extends Grants {
  where?: string[];
  fromStep?: number;
  model?: string;
  sandbox?: SandboxSettings;
}

interface ReplayWatcher extends RunWatcher {
  onPlanned(original: StoredUnit, planned: PlannedReplay): void;
}

/** Replays a unit beside the results. It gives nothing if it was stopped, and a fault if there is nothing to compare. */
export async function replayUnit(
  project: string,
  id: string | undefined,
  { where, sandbox, ...request }: ReplayOptions,
  watcher: ReplayWatcher,
) {
  const resultsPath = join(project, RESULTS_FOLDER);
  const original = onlyUnit(await pickUnits(project, id, where));
  const planned = await planReplay({ ...splitGrants(request), project, original });
  watcher.onPlanned(original, planned);
  const folder = await runReplay(planned, resultsPath, { ...watcher, sandbox });
  if (watcher.signal.aborted) return undefined;
  const comparison = compareReplay(resultsPath, folder);
  return { run: folder.run, comparison, fault: comparison ? null : folder.readAttempt(planned.unit.id, 1).fault };
}

/** A replay that goes live is meant to end differently, and one that does not is meant to end the same. */
export function verdictOf({ mode, divergences, sameScore, recorded, now }: ReplayComparison) {
  if (divergences.length > 0) return "differs";
  if (now.score === null && (mode === "branch" || recorded?.score !== null)) return "unscored";
  return mode === "repeat" && sameScore === false ? "differs" : "holds";
}

interface ShellRequest extends BuildGrants, RunWatcher {
  where?: string[];
  sandbox: SandboxSettings;
}

/** Starts a unit's sandbox with its final workspace, ready for this command or for a shell. */
export async function openUnitShell(project: string, id: string, argv: string[], request: ShellRequest) {
  const unit = onlyUnit(await pickUnits(project, id, request.where));
  const grants = buildGrantsOf(request);
  const shell = await auditedIfGranted("shell", { grants, signal: request.signal }, () =>
    openShell(project, unit, argv, { ...request, sandbox: { ...request.sandbox, ...grants } }),
  );
  return Object.assign(shell, { unit });
}
