import type Docker from "dockerode";
import { OWNER_LABEL } from "../../sandbox/docker/container-options.ts";
import { judgeLeases } from "../../sandbox/images/lease.ts";
import { findOwnImages, isListedIn, isStillOwn, type OwnImage } from "../../sandbox/images/own-images.ts";
import { GUEST_DIR } from "../../sandbox/layout.ts";

/** What of ours is on an engine and belongs to no live run. */
export interface Leftovers {
  containers: string[];
  volumes: string[];
  /** Newest first, so that none comes before one that was built on it. */
  images: OwnImage[];
  liveRuns: number;
}

export async function findLeftovers(docker: Docker): Promise<Leftovers> {
  // A run takes its lease first, so the lease of whatever these lists show is in the later one.
  const [containers, listed] = await Promise.all([docker.listContainers({ all: true }), docker.listImages()]);
  const own = await findOwnImages(docker, listed);
  const { live, lapsed, owners } = await judgeLeases(docker, containers);

  const { left = [], kept = [] } = Object.groupBy(containers, (container) =>
    isSandbox(container) && !owners.has(container.Labels[OWNER_LABEL] ?? "") ? "left" : "kept",
  );
  const used = new Set(kept.map(({ ImageID }) => ImageID));
  const [images, volumes]: [OwnImage[], string[]] = [[], lapsed.map(({ volume }) => volume)];
  for (const image of own.filter((image) => !used.has(image.id) && !isListedIn(image, live))) {
    if (await isStillOwn(docker, image)) images.push(image);
    else if (image.note) volumes.push(image.note.volume);
  }
  return { containers: left.map(({ Id }) => Id), volumes, images, liveRuns: owners.size };
}

/** Whether a run that has started since the engine was searched counts on this image. */
export async function isNowLeased(docker: Docker, image: OwnImage): Promise<boolean> {
  return isListedIn(image, (await judgeLeases(docker, [])).live);
}

/** The label alone could come from an image that someone committed a sandbox as. */
function isSandbox({ Labels, Command }: Docker.ContainerInfo): boolean {
  return OWNER_LABEL in Labels && Command.includes(GUEST_DIR);
}
