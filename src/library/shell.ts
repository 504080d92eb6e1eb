import { type BuildGrants, buildGrantsOf } from "../plan/grants.ts";
import type { RunWatcher } from "../run/run.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { openShell } from "../run/shell/open-shell.ts";
import type { SandboxSettings } from "../sandbox/settings.ts";
import { onlyUnit, pickUnits } from "./pick-units.ts";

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
