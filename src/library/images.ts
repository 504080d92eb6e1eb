import { randomUUID } from "node:crypto";
import type { Selection } from "../catalog/filters.ts";
import { loadCatalog } from "../catalog/project.ts";
import { buildGrantsOf, type Grants, splitGrants } from "../plan/grants.ts";
import { makePlan } from "../plan/plan.ts";
import { gatherImages } from "../run/gather-images.ts";
import { checkReadGrants } from "../run/prepare/check-grants.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { openClusterImages } from "../sandbox/images/cluster-images.ts";
import type { SandboxEvent } from "../sandbox/sandbox.ts";
import { writeJson } from "../support/atomic-file.ts";

export interface ImagesRequest extends Selection, Grants {
  registry?: string;
  /** Where to describe the images, for a run that has no engine. */
  out?: string;
}

/** Builds the images that a run needs, pushes them if there is a registry, and gives their names. */
export async function prepareImages(
  project: string,
  request: ImagesRequest,
  onEvent: (event: SandboxEvent) => void,
): Promise<string[]> {
  const { registry, out, grants, ...selection } = splitGrants(request);
  const catalog = await loadCatalog(project, selection);
  // A warm-up runs with the agent's code.
  checkReadGrants(
    catalog.harnesses.filter(({ install }) => install?.warm),
    grants,
  );
  await using source = await openClusterImages(randomUUID(), { registry, ...buildGrantsOf(grants) }, onEvent);
  const prepared = await auditedIfGranted("images", { grants }, () => gatherImages(makePlan(catalog), source));
  if (out) await writeJson(out, prepared);
  return [...new Set(Object.values(prepared.images).map(({ name }) => name))];
}
