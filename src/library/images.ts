import { randomUUID } from "node:crypto";
import type { Selection } from "../catalog/filters.ts";
import { loadCatalog } from "../catalog/project.ts";
import { buildGrantsOf, type Grants, splitGrants } from "../plan/grants.ts";
import type { Plan } from "../plan/plan.ts";
import { makePlan } from "../plan/plan.ts";
import { specOf } from "../run/live/live-unit.ts";
import { checkBuilds } from "../run/prepare/check-builds.ts";
import { checkReadGrants } from "../run/prepare/check-grants.ts";
import { auditedIfGranted } from "../run/run-audit.ts";
import { openClusterImages } from "../sandbox/images/cluster-images.ts";
import { imageKeys, type PreparedImages } from "../sandbox/images/prepared.ts";
import type { ImageSource, SandboxEvent } from "../sandbox/sandbox.ts";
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
  await using source = await openClusterImages(randomUUID(), { registry, project, ...buildGrantsOf(grants) }, onEvent);
  const prepared = await auditedIfGranted("images", { grants }, () => gatherImages(makePlan(catalog), source));
  if (out) await writeJson(out, prepared);
  const all = Object.values(prepared.images).flatMap(({ name, guest, prefix }) => [
    name,
    guest.name,
    prefix?.name ?? [],
  ]);
  return [...new Set(all.flat())];
}

/** Has the source make every image that the plan's units and their graders may ask for. */
export async function gatherImages({ units }: Plan, source: ImageSource): Promise<PreparedImages> {
  await checkBuilds(source, units);
  const keyOf = imageKeys();
  const images: PreparedImages["images"] = {};
  const gathering: ImageSource = {
    async sandboxImage(task, harness) {
      const image = await source.sandboxImage(task, harness);
      images[keyOf(task, harness)] = image;
      return image;
    },
  };
  // The trial Pod's.
  await gathering.sandboxImage(undefined);
  for (const unit of units) {
    await Promise.all([specOf(unit, gathering), gathering.sandboxImage(unit.task.environment.image)]);
  }
  return { images };
}
