import type Docker from "dockerode";
import { OWNER_LABEL } from "../../sandbox/docker/container-options.ts";
import { IMAGE_LABEL } from "../../sandbox/images/engine.ts";
import { type FoundLease, findLeases } from "../../sandbox/images/lease.ts";
import { GUEST_DIR } from "../../sandbox/layout.ts";

export interface OwnImage {
  name: string;
  id: string;
  /** Whether someone has given it a name of their own, under which it stays. */
  hasOtherNames: boolean;
}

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
  const [containers, images] = await Promise.all([docker.listContainers({ all: true }), docker.listImages()]);
  const { live, lapsed, owners } = await judgeLeases(docker, containers);

  const { left = [], kept = [] } = Object.groupBy(containers, (container) =>
    isSandbox(container) && !owners.has(container.Labels[OWNER_LABEL] ?? "") ? "left" : "kept",
  );
  const used = new Set([...kept.map(({ ImageID }) => ImageID), ...live.flatMap((lease) => lease.images)]);
  return {
    containers: left.map(({ Id }) => Id),
    volumes: lapsed.map(({ volume }) => volume),
    images: images
      .toSorted((a, b) => b.Created - a.Created)
      .flatMap(asOwn)
      .filter(({ name, id }) => !used.has(name) && !used.has(id)),
    liveRuns: owners.size,
  };
}

/** Whether a run that has started since the engine was searched counts on this image. */
export async function isNowLeased(docker: Docker, image: string): Promise<boolean> {
  return (await judgeLeases(docker, [])).live.some(({ images }) => images.includes(image));
}

async function judgeLeases(docker: Docker, containers: readonly Docker.ContainerInfo[]) {
  const leases = await findLeases(docker, Date.parse((await docker.info()).SystemTime));
  const ownersOf = (holder: FoundLease["holder"]) =>
    new Set(leases.filter((lease) => lease.holder === holder).map(({ owner }) => owner));
  // A sandbox ends with its runner. One that still runs shows a runner that is alive, though it may be suspended.
  const running = containers.filter(({ State }) => State === "running" || State === "paused");
  const owners = new Set(running.flatMap(({ Labels }) => Labels[OWNER_LABEL] ?? []))
    .difference(ownersOf("dead"))
    .union(ownersOf("alive"));
  const { live = [], lapsed = [] } = Object.groupBy(leases, ({ owner, holder }) =>
    holder !== "dead" && owners.has(owner) ? "live" : "lapsed",
  );
  return { live, lapsed, owners };
}

/** The label alone could come from an image that someone committed a sandbox as. */
function isSandbox({ Labels, Command }: Docker.ContainerInfo): boolean {
  return OWNER_LABEL in Labels && Command.includes(GUEST_DIR);
}

/** An image built from one of ours inherits its label, so it is ours only under the name that the label gives. */
function asOwn({ Id, Labels, RepoTags }: Docker.ImageInfo): OwnImage[] {
  const name = Labels?.[IMAGE_LABEL] ?? "";
  const tags = RepoTags?.map((tag) => tag.replace(/^(localhost|docker\.io)\//, "")) ?? [];
  return tags.includes(name) ? [{ name, id: Id, hasOtherNames: tags.length > 1 }] : [];
}
