import { loadHarnesses } from "../catalog/harnesses/find-harnesses.ts";
import type { Grants } from "../plan/grants.ts";
import type { RunWatcher } from "../run/run.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { checkHarnesses, type HarnessReport } from "../run/trial.ts";
import type { SandboxSettings } from "../sandbox/settings.ts";
import { InputError } from "../support/errors.ts";

interface CheckRequest extends RunWatcher {
  sandbox: SandboxSettings;
  grants: Grants;
}

/** With no names, the project's default harnesses. */
export function tryHarnesses(project: string, names: string[], request: CheckRequest): Promise<HarnessReport[]> {
  const harnesses = loadHarnesses(project, names.length > 0 ? names : undefined).filter(({ api }) => api !== "none");
  if (harnesses.length === 0)
    throw new InputError("None of these harnesses calls a model. Try them with `matrix run` instead.");
  // One at a time, so that start-up times can be compared.
  return auditedIfGranted("harness check", request, (audit) =>
    checkHarnesses(harnesses, { ...request, concurrency: 1, audit }),
  );
}

export function works({ abilities, problems }: HarnessReport): boolean {
  return problems.length === 0 && Object.values(abilities).every(Boolean);
}
