import type Docker from "dockerode";
import { isSharedVolume, sharedVolumeOf } from "../../sandbox/docker/container-options.ts";
import { connectToDocker } from "../../sandbox/docker/engine.ts";
import { withTheirBuildCache } from "../../sandbox/images/build-cache.ts";
import { changeClaim, findClaims } from "../../sandbox/images/claims.ts";
import { removeNotes } from "../../sandbox/images/notes.ts";
import { isListedIn, namesOf, type OwnImage } from "../../sandbox/images/own-images.ts";
import { digestOf } from "../../support/digest.ts";
import { findLeftovers, isNowLeased, type Leftovers } from "./leftovers.ts";
import { neededImages } from "./needed-images.ts";

export interface CleanRequest {
  project: string;
  /** Also the images that the project still uses, and those that no project is known to use. */
  all?: boolean;
  dryRun?: boolean;
}

interface Cleaned extends Leftovers {
  bytes: number;
  /** The folders of other projects for which images stayed. */
  otherProjects: string[];
  /** How many images stayed because it is unknown whose they are. */
  unclaimed: number;
}

/** Removes what of ours no live run and no other project has, and gives what went. */
export async function cleanEngine({ project, all, dryRun }: CleanRequest): Promise<Cleaned> {
  const { docker } = await connectToDocker();
  const needed = all ? new Set<string>() : await neededImages(docker, project);
  const found = await findLeftovers(docker);
  const unneeded = found.images.filter((image) => !isListedIn(image, [{ images: needed }]));
  const { own, others } = await findClaims(docker, project);
  const {
    images = [],
    theirs = [],
    unclaimed = [],
  } = Object.groupBy(unneeded, (image) =>
    isListedIn(image, others) ? "theirs" : all || isListedIn(image, own) ? "images" : "unclaimed",
  );

  const sizes = images.length > 0 ? await layerSizes(docker) : new Map();
  const gone = dryRun ? { ...found, images } : await remove(docker, { ...found, images });
  const deleted = new Set(gone.images.filter(({ hasOtherNames }) => !hasOtherNames).map(({ id }) => id));
  const shared = await unusedSharedVolumes(docker, deleted);
  gone.volumes.push(...(dryRun ? shared : await removeVolumes(docker, shared)));

  // With theirs, or two projects that have both stopped using an image would keep it for each other.
  const givenUp = [...gone.images, ...theirs].flatMap(namesOf);
  const drop = all && found.liveRuns === 0 ? own.flatMap((claim) => [...claim.images]) : givenUp;
  if (!dryRun) await changeClaim(docker, project, { drop });
  const keeping = others.filter((claim) => theirs.some((image) => isListedIn(image, [claim])));
  const otherProjects = [...new Set(keeping.map(({ subject }) => subject))].sort();
  return { ...gone, bytes: bytesOnlyIn(deleted, sizes), otherProjects, unclaimed: unclaimed.length };
}

async function remove(docker: Docker, old: Leftovers): Promise<Leftovers> {
  const containers = await removeEach(old.containers, (id) => docker.getContainer(id).remove({ force: true, v: true }));
  const volumes = await removeVolumes(docker, old.volumes);
  const images: OwnImage[] = [];
  const removeImages = async () => {
    for (const image of old.images) {
      if (await isNowLeased(docker, image)) continue;
      images.push(...(await removeEach([image], ({ name }) => docker.getImage(name).remove())));
      if (image.note && images.at(-1) === image) await removeNotes(docker, [image.note]);
    }
  };
  if (old.images.length > 0) await withTheirBuildCache(docker, removeImages);
  return { ...old, containers, volumes, images };
}

/** The copy of a guest or a prefix is needed for as long as its image stays. */
async function unusedSharedVolumes(docker: Docker, deleted: ReadonlySet<string>): Promise<string[]> {
  // An image is there before its volume, so the image of whatever this list shows is in the next.
  const volumes = ((await docker.listVolumes()).Volumes ?? []).map(({ Name }) => Name).filter(isSharedVolume);
  const images = (await docker.listImages({ filters: { dangling: ["false"] } })).filter(({ Id }) => !deleted.has(Id));
  return [...new Set(volumes).difference(new Set(images.map(({ Id }) => sharedVolumeOf(Id))))];
}

function removeVolumes(docker: Docker, names: readonly string[]): Promise<string[]> {
  return removeEach(names, (name) => docker.getVolume(name).remove());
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
