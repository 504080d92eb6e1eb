import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { loadHarnesses } from "../catalog/harnesses/find-harnesses.ts";
import type { BuildGrants } from "../plan/grants.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { connectToDocker } from "../sandbox/docker/engine.ts";
import { DockerImages } from "../sandbox/images/docker-images.ts";
import { ImageLease } from "../sandbox/images/lease.ts";
import { replaceFile } from "../support/atomic-file.ts";
import { InputError, UnitError } from "../support/errors.ts";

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
    await using lease = new ImageLease(docker, randomUUID());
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
