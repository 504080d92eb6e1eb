import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { loadHarnesses } from "../catalog/harnesses/find-harnesses.ts";
import type { Harness } from "../catalog/harnesses/harness.ts";
import { loadModels } from "../catalog/project.ts";
import type { BuildGrants, Grants } from "../plan/grants.ts";
import { checkHarnesses, checkPairs, type HarnessReport, type PairReport } from "../run/harness-check.ts";
import type { RunWatcher } from "../run/run.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { connectToDocker } from "../sandbox/docker/engine.ts";
import { DockerImages } from "../sandbox/images/docker-images.ts";
import { ImageLease } from "../sandbox/images/lease.ts";
import type { SandboxSettings } from "../sandbox/settings.ts";
import { replaceFile } from "../support/atomic-file.ts";
import { InputError, UnitError } from "../support/errors.ts";

interface CheckRequest extends RunWatcher {
  sandbox: SandboxSettings;
  grants: Grants;
}

/** With no names, the project's default harnesses. */
function harnessesToTry(project: string, names: string[]): Harness[] {
  const harnesses = loadHarnesses(project, names.length > 0 ? names : undefined).filter(({ api }) => api !== "none");
  if (harnesses.length > 0) return harnesses;
  throw new InputError("None of these harnesses calls a model. Try them with `matrix run` instead.");
}

export function tryHarnesses(project: string, names: string[], request: CheckRequest): Promise<HarnessReport[]> {
  const harnesses = harnessesToTry(project, names);
  // One at a time, so that start-up times can be compared.
  return auditedIfGranted("harness check", request, (audit) =>
    checkHarnesses(harnesses, { ...request, concurrency: 1, audit }),
  );
}

export function tryPairs(
  project: string,
  names: { harnesses: string[]; models: string[] },
  request: CheckRequest,
): Promise<PairReport[]> {
  const [harnesses, catalog] = [harnessesToTry(project, names.harnesses), loadModels(project, names)];
  // One at a time, so that a small server fails no pair for another's sake.
  return auditedIfGranted("harness check", request, (audit) =>
    checkPairs(harnesses, catalog, { ...request, concurrency: 1, audit }),
  );
}

export function works({ abilities, problems }: HarnessReport): boolean {
  return problems.length === 0 && Object.values(abilities).every(Boolean);
}

interface LockRequest {
  grants: BuildGrants;
  onResolving(harness: string): void;
  onWritten(path: string): void;
}

export async function lockHarnesses(project: string, names: string[], request: LockRequest): Promise<void> {
  const installed = loadHarnesses(project, names).filter(({ install }) => install);
  // Variants share their base's locks.
  const harnesses = [...new Map(installed.map((harness) => [harness.lockFolder, harness])).values()];
  if (harnesses.length === 0)
    throw new InputError(`${names.join(", ")}: no \`install\` in harness.yaml, so nothing to lock.`);

  await auditedIfGranted("harness lock", request, async () => {
    const { docker } = await connectToDocker();
    await using lease = new ImageLease(docker, randomUUID(), project);
    const images = new DockerImages(docker, undefined, { ...request.grants, lease });
    for (const harness of harnesses) {
      request.onResolving(harness.name);
      const locks = await images.resolveLocks(harness).catch((error) => {
        throw error instanceof UnitError ? new InputError(`${harness.source}: ${error.message}`) : error;
      });
      for (const [name, content] of locks) {
        const path = join(harness.lockFolder, name);
        await replaceFile(path, (temporaryPath) => writeFile(temporaryPath, content));
        request.onWritten(path);
      }
    }
  });
}
