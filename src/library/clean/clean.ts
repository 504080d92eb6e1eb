import type Docker from "dockerode";
import { connectToDocker } from "../../sandbox/docker/engine.ts";
import { digestOf } from "../../support/digest.ts";
import { findLeftovers, isNowLeased, type Leftovers, type OwnImage } from "./leftovers.ts";
import { neededImages } from "./needed-images.ts";

export interface CleanRequest {
  project: string;
  /** Also the images that the project's definitions and the shipped harnesses still use. */
  all?: boolean;
  dryRun?: boolean;
}

interface Cleaned extends Leftovers {
  bytes: number;
}

/** Removes what of ours no live run has, and gives what went. */
export async function cleanEngine({ project, all, dryRun }: CleanRequest): Promise<Cleaned> {
  const { docker } = await connectToDocker();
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

/** The size of each image's layers, by a key that is the same wherever a layer is shared. */
type LayerSizes = Map<string, Map<string, number>>;

interface HistoryEntry {
  Created: number;
  CreatedBy: string;
  Size: number;
}

interface CacheRecord {
  ID: string;
  /** With an image. */
  Shared: boolean;
}

async function layerSizes(docker: Docker): Promise<LayerSizes> {
  const sizes: LayerSizes = new Map();
  for (const { Id } of await docker.listImages()) {
    const history: HistoryEntry[] = await docker
      .getImage(Id)
      .history()
      .catch(() => []);
    let key = "";
    const layers = history.toReversed().map(({ Created, CreatedBy, Size }): [string, number] => {
      key = digestOf([key, Created, CreatedBy, Size]);
      return [key, Size];
    });
    sizes.set(Id, new Map(layers));
  }
  return sizes;
}

/** The bytes of the layers that only these images have. */
function bytesOnlyIn(ids: ReadonlySet<string>, sizes: LayerSizes): number {
  const layers = new Map([...ids].flatMap((id) => [...(sizes.get(id) ?? [])]));
  for (const [id, others] of sizes) if (!ids.has(id)) for (const key of others.keys()) layers.delete(key);
  return layers.values().reduce((total, size) => total + size, 0);
}

/** The build cache also holds an image's layers, so it must lose the records that `remove` leaves to it alone. */
async function withTheirBuildCache(docker: Docker, remove: () => Promise<void>): Promise<void> {
  const records = async (): Promise<CacheRecord[]> => (await docker.df()).BuildCache ?? [];
  const shared = new Set((await records()).filter(({ Shared }) => Shared).map(({ ID }) => ID));
  await remove();
  const orphans = (await records()).filter(({ ID, Shared }) => shared.has(ID) && !Shared).map(({ ID }) => ID);
  for (let start = 0; start < orphans.length; start += 100) await prune(docker, orphans.slice(start, start + 100));
}

/** dockerode's `pruneBuilder` sends no filter, and would empty everyone's cache. The filter takes one pattern. */
function prune(docker: Docker, ids: string[]): Promise<void> {
  const options = { filters: { id: [ids.join("|")] } };
  const request = { path: "/build/prune?", method: "POST", options, statusCodes: { 200: true } };
  return new Promise((resolve, reject) => docker.modem.dial(request, (error) => (error ? reject(error) : resolve())));
}
