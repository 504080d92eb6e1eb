import { text } from "node:stream/consumers";
import type Docker from "dockerode";
import { DEFAULT_RESOURCES } from "../../catalog/tasks/task.ts";
import { unlessAborted, withinLimit } from "../../support/abort.ts";
import { remembered } from "../../support/remembered.ts";
import { type ContainerSpec, type SharedFolder, sharedFoldersOf } from "../containers.ts";
import { BUSYBOX, VOLUMES_DIR } from "../layout.ts";
import type { ImageReference, SandboxImage } from "../sandbox.ts";
import { attach, call, outputOf, remove, start } from "./calls.ts";
import { containerOptions, sharedVolumeOf } from "./container-options.ts";

const SERIES_LABEL = "matrix.series";
const FILL_LIMIT_MS = 30 * 60_000;
/** On cgroup v1, an engine that is itself held to one core refuses a container that asks for more. */
const FILLER_RESOURCES = { ...DEFAULT_RESOURCES, cpus: 1 };

/**
 * Copies the folder $1 into the volume $2, and then writes the mark $3. The kernel gives the lock to one filler at a time,
 * and takes it from one that is killed, whose part of a copy the next throws away.
 */
const FILL = `exec 9<"$2"
empty() { find "$1" -mindepth 1 -delete; }
[ -e "$2/$3" ] || flock 9 || exit
[ -e "$2/$3" ] || { empty "$2" && cp -a "$1/." "$2" && sync -f "$2" && touch "$2/$3"; } || { empty "$2"; exit; }
echo filled`;

/** Keeps the guest and each prefix in a volume, which all sandboxes on the engine mount and only its filler may write. */
export class SharedVolumes {
  readonly #docker: Docker;
  readonly #owner: string;
  readonly #made = new Map<string, Promise<unknown>>();
  readonly #filled = new Map<string, Promise<void>>();

  constructor(docker: Docker, owner: string) {
    this.#docker = docker;
    this.#owner = owner;
  }

  /** Call it before making a container that mounts them. Podman fails if two containers make one volume at once. */
  async make(image: SandboxImage): Promise<void> {
    for (const { source } of sharedFoldersOf(image)) {
      const Name = sharedVolumeOf(source.id);
      const options = { Name, Labels: { [SERIES_LABEL]: source.series ?? "" } };
      // Whoever else was making it has done so. Any other fault will stop the container too.
      const create = () => call((limit) => this.#docker.createVolume({ ...options, ...limit })).catch(() => {});
      await remembered(this.#made, Name, create);
    }
  }

  /** Call it before starting a container that mounts them. From when that is made, no one can remove them. */
  async fill(container: Docker.Container, { image, signal }: ContainerSpec): Promise<void> {
    const filled = Promise.all(sharedFoldersOf(image).map((folder) => this.#fillOnce(container, image, folder)));
    await (signal ? unlessAborted(filled, signal) : filled);
  }

  async #fillOnce(container: Docker.Container, image: SandboxImage, folder: SharedFolder): Promise<void> {
    const volume = this.#docker.getVolume(sharedVolumeOf(folder.source.id));
    const found: Docker.VolumeInspectInfo & { CreatedAt?: string } = await call((limit) => volume.inspect(limit));
    // If it was pruned between two units, the engine has put an empty one in its place.
    const key = JSON.stringify([found.Name, found.CreatedAt, found.Labels]);
    const fill = async () => {
      const path = `${folder.path}/${markOf(folder)}`;
      const mark = await call((limit) => container.infoArchive({ path, ...limit })).catch(() => undefined);
      if (mark) return void mark.resume();
      await Promise.all([this.#runFiller(image, folder), this.#removeEarlier(folder.source).catch(() => {})]);
    };
    await remembered(this.#filled, key, fill).catch((error) => {
      this.#filled.delete(key);
      throw error;
    });
  }

  /** Or each edit of a harness would leave a whole copy. The engine keeps one that is in use, and any can be made again. */
  async #removeEarlier({ id, series }: ImageReference): Promise<void> {
    if (!series) return;
    const filters = { label: [`${SERIES_LABEL}=${series}`] };
    const { Volumes } = await call((limit) => this.#docker.listVolumes({ filters, ...limit }));
    const earlier = (Volumes ?? []).filter(({ Name }) => Name !== sharedVolumeOf(id));
    await Promise.allSettled(earlier.map(({ Name }) => call((limit) => this.#docker.getVolume(Name).remove(limit))));
  }

  /** It outlives a runner that is killed, and finishes its copy. */
  async #runFiller(image: SandboxImage, folder: SharedFolder): Promise<void> {
    const { source, path } = folder;
    const usual = containerOptions({ image: { ...image, ...source }, resources: FILLER_RESOURCES }, this.#owner);
    const options = {
      ...usual,
      Entrypoint: [BUSYBOX, "env", "/bin/sh", "-c", FILL, "sh", path, VOLUMES_DIR, markOf(folder)],
      HostConfig: { ...usual.HostConfig, Binds: [`${sharedVolumeOf(source.id)}:${VOLUMES_DIR}:rw,nocopy`] },
    };
    const filler = await call((limit) => this.#docker.createContainer({ ...options, ...limit }));
    await using held = new AsyncDisposableStack();
    held.adopt(filler, remove);
    const { stdout, diagnostics } = outputOf(held.adopt(await attach(filler), (socket) => void socket.destroy()));
    await start(filler);
    if ((await withinLimit(FILL_LIMIT_MS, () => text(stdout))).trim() === "filled") return;
    throw new Error(`copying ${path} of ${source.name} into a volume failed. ${diagnostics()}`.trim());
  }
}

/** It is looked for through a task's container, so it has a name that the task's image cannot know. */
function markOf({ source }: SharedFolder): string {
  return `.${sharedVolumeOf(source.id)}`;
}
