import type Docker from "dockerode";
import { findLeftovers, isNowLeased, type Leftovers, type OwnImage } from "./leftovers.ts";
import { neededImages } from "./needed-images.ts";
import { bytesOnlyIn, layerSizes, withTheirBuildCache } from "./space.ts";

export interface CleanRequest {
  project: string;
  /** Also the images that the project's definitions and the shipped harnesses still use. */
  all?: boolean;
  dryRun?: boolean;
}

export interface Cleaned extends Leftovers {
  bytes: number;
}

/** Removes what of ours no live run has, and gives what went. */
export async function cleanEngine(docker: Docker, { project, all, dryRun }: CleanRequest): Promise<Cleaned> {
  const needed = all ? new Set() : await neededImages(docker, project);
  const found = await findLeftovers(docker);
  const old = { ...found, images: found.images.filter(({ name }) => !needed.has(name)) };
  const sizes = old.images.length > 0 ? await layerSizes(docker) : new Map();
  const gone = dryRun ? old : await remove(docker, old);
  const deleted = gone.images.filter(({ hasOtherNames }) => !hasOtherNames).map(({ id }) => id);
  return { ...gone, bytes: bytesOnlyIn(new Set(deleted), sizes) };
}

async function remove(docker: Docker, old: Leftovers): Promise<Leftovers> {
  const containers = await removeEach(old.containers, (id) => docker.getContainer(id).remove({ force: true, v: true }));
  const volumes = await removeEach(old.volumes, (name) => docker.getVolume(name).remove());
  const images: OwnImage[] = [];
  const removeImages = async () => {
    for (const image of old.images) {
      if (await isNowLeased(docker, image.name)) continue;
      images.push(...(await removeEach([image], ({ name }) => docker.getImage(name).remove())));
    }
  };
  if (old.images.length > 0) await withTheirBuildCache(docker, removeImages);
  return { ...old, containers, volumes, images };
}

/** Passes over what has meanwhile gone or come into use. */
async function removeEach<Item>(items: readonly Item[], removeOne: (item: Item) => Promise<unknown>): Promise<Item[]> {
  const removed: Item[] = [];
  for (const item of items) {
    try {
      await removeOne(item);
      removed.push(item);
    } catch (error) {
      if (![404, 409].includes((error as { statusCode: number }).statusCode)) throw error;
    }
  }
  return removed;
}
