import { posix } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { extract } from "tar-stream";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { messageOf, UnitError } from "../../support/errors.ts";
import { packFiles } from "../archive.ts";
import { hasContainerdStore, isPodman, nativePlatformOf } from "../docker/engine.ts";
import { proxyArguments } from "./host-settings.ts";
import { PLATFORMS } from "./pinned-packages.ts";
import { type BuildAccess, platformOf, type Recipe, textAt } from "./recipe.ts";
import { withLogin } from "./registry-login.ts";

const DEADLINE_MINUTES = 60;
const LOG_TAIL_CHARACTERS = 4000;
/** How engines say that a registry has an image, but not for this platform. */
const OTHER_PLATFORM = /no matching manifest|no match for platform|specified platform|for architecture/;

export const IMAGE_LABEL = "matrix.image";

interface ProgressEvent {
  stream?: string;
  error?: string;
}

/** A build whose whole log is read before its image may be used. */
interface Trial {
  /** Instead of the recipe's. */
  name: string;
  /** Gets each new piece, after the end of what came before it. */
  onLog(text: string): void;
}

/** Unlike the modem's method of that name it decodes BuildKit's logs, but dockerode's types leave it out. */
type Follower = Pick<Docker["modem"], "followProgress">;

export async function inspectImage(docker: Docker, name: string): Promise<Docker.ImageInspectInfo | undefined> {
  try {
    return await docker.getImage(name).inspect();
  } catch (error) {
    if ((error as { statusCode?: number }).statusCode === 404) return undefined;
    throw error;
  }
}

export function pushImage(docker: Docker, name: string, authconfig: Docker.AuthConfig): Promise<void> {
  return follow(docker, (abortSignal) => docker.getImage(name).push({ authconfig, abortSignal }) as Promise<Readable>);
}

/** Without `platform`, for the engine's own or, if the image is not made for that, for another on which sandboxes run. */
export async function pullImage(docker: Docker, name: string, platform?: string): Promise<void> {
  const native = await nativePlatformOf(docker);
  const other = PLATFORMS.find((each) => each !== native);
  await withLogin(name, async (authconfig) => {
    const pull = (options: object) =>
      follow(
        docker,
        (abortSignal) => docker.pull(withTag(name), { ...options, authconfig, abortSignal }) as Promise<Readable>,
      );
    if (platform) return pull({ platform });
    await pull({}).catch((error) =>
      OTHER_PLATFORM.test(messageOf(error)) ? pull({ platform: other }) : Promise.reject(error),
    );
  });
}

/**
 * Pulls, as `variant`, what the registry of an image that the engine has holds for another platform. On most engines a name
 * means one image, so the pull takes the name away, and it is given back.
 */
export async function pullVariant(docker: Docker, name: string, platform: string, variant: string): Promise<void> {
  const before = await docker.getImage(name).inspect();
  if (!before.RepoDigests?.length) throw new Error("It comes from no registry.");
  await pullImage(docker, name, platform);
  const { Id, Os, Architecture } = await docker.getImage(name).inspect();
  if (Id !== before.Id && !name.includes("@")) await tagImage(docker, before.Id, name);
  // That store keeps all platforms under one id, and describes its own.
  if (`${Os}/${Architecture}` !== platform && !hasContainerdStore(await docker.info())) {
    throw new Error(`Its registry has it for ${Os}/${Architecture} alone.`);
  }
  await tagImage(docker, Id, variant);
}

export function tagImage(docker: Docker, id: string, name: string): Promise<void> {
  const [repo = "", tag] = withTag(name).split(/:(?=[^:]*$)/);
  return docker.getImage(id).tag({ repo, tag });
}

/** Without a tag the engine would pull every tag. */
function withTag(name: string): string {
  return /[:@][^/]*$/.test(name) ? name : `${name}:latest`;
}

/** On Docker it builds with BuildKit, which can mount a context and leaves no container behind. The parents must exist. */
export async function buildImage(docker: Docker, recipe: Recipe, access: BuildAccess, trial?: Trial): Promise<void> {
  const { name, files, from, online } = recipe;
  const context = new Map([...files, ...((await online?.(access)) ?? [])].map((file) => [file.path, file]));
  const parents = Object.fromEntries(Object.entries(from).map(([argument, parent]) => [argument, parent.name]));
  // A cache mount is otherwise shared with every build on the engine, whose files it could read or replace.
  const cache = !access.isTrusted && { BUILDKIT_CACHE_MOUNT_NS: name };
  const onPodman = isPodman(await docker.version());
  const platform = platformOf(recipe);
  const isEmulated = platform !== undefined && platform !== (await nativePlatformOf(docker));
  const options = {
    t: trial?.name ?? name,
    // A step that comes from the cache prints nothing.
    ...(trial && { nocache: true }),
    labels: { [IMAGE_LABEL]: name },
    buildargs: { ...(online && proxyArguments(recipe, access)), ...cache, ...parents },
    forcerm: true,
    ...(isEmulated && { platform }),
    ...(onPodman ? podmanBuildOptions(access) : { version: "2" as const, networkmode: access.network }),
  };
  const archive = packFiles([...context.values()].map((file) => (onPodman ? forPodman(file) : file)));
  await follow(
    docker,
    (abortSignal) => docker.buildImage(archive, { ...options, abortSignal }) as Promise<Readable>,
    onPodman ? plainOutput : commandOutput,
    trial?.onLog,
  ).catch((error) => {
    if (!isEmulated || !/exec format error/i.test(messageOf(error))) throw error;
    const remedy = "Give it an emulator, such as the package qemu-user-static, or use an engine of that platform.";
    throw new UnitError(
      "image",
      `Could not build ${recipe.subject}. The engine cannot run programs for ${platform}. ${remedy}`,
    );
  });
}

/** Reads files from an image, and removes the image. Its container is never started. */
export async function takeFiles(
  docker: Docker,
  image: string,
  folder: string,
  names: readonly string[],
): Promise<Map<string, Buffer>> {
  const container = await docker.createContainer({ Image: image, Cmd: ["true"], HostConfig: { NetworkMode: "none" } });
  try {
    const files = new Map<string, Buffer>();
    const entries = extract();
    pipeline(await container.getArchive({ path: folder }), entries as unknown as NodeJS.WritableStream, () => {});
    for await (const entry of entries) {
      const name = posix.basename(entry.header.name);
      const content = await buffer(entry as AsyncIterable<Buffer>);
      if (names.includes(name)) files.set(name, content);
    }
    return files;
  } finally {
    await container.remove({ v: true });
    await docker.getImage(image).remove();
  }
}

/** The engine answers 200 even when the work fails, and says so only in the stream. */
async function follow(
  docker: Docker,
  start: (signal: AbortSignal) => Promise<Readable>,
  outputOf = plainOutput,
  onLog?: Trial["onLog"],
): Promise<void> {
  const deadline = AbortSignal.timeout(DEADLINE_MINUTES * 60_000);
  const stream = await start(deadline);
  let log = "";
  await new Promise<void>((resolve, reject) => {
    const fail = (reason: string) => reject(new Error(`${log.trimEnd()}\n${reason}`.trim()));
    deadline.addEventListener("abort", () => fail(`It took over ${DEADLINE_MINUTES} minutes.`));
    (docker as Docker & Follower).followProgress(
      stream,
      (error) => (error ? fail(error.message) : resolve()),
      (event: ProgressEvent) => {
        log += outputOf(event);
        onLog?.(log);
        log = log.slice(-LOG_TAIL_CHARACTERS);
        if (event.error) fail(event.error);
      },
    );
  });
}

function plainOutput({ stream = "" }: ProgressEvent): string {
  return stream;
}

/** dockerode leaves what a build's commands print in base64. Its other lines are BuildKit's own progress. */
function commandOutput({ stream = "" }: ProgressEvent): string {
  return /^[A-Za-z0-9+/]+=*\n$/.test(stream) ? Buffer.from(stream, "base64").toString() : "";
}

// Podman builds with Buildah, which takes the same Dockerfiles as BuildKit but for what is made up for here.

const OWN_NETWORK = {
  nsoptions: JSON.stringify([
    { Name: "network", Host: false },
    { Name: "user", Host: true },
  ]),
};

/** Podman ignores `networkmode: none`, and would give the build the network. Its own words for that are these. */
const OFFLINE = { networkmode: "NetworkDisabled", ...OWN_NETWORK };

/** Podman 4.3 leaves mounted files out of its cache key, and would give one harness the install of another. */
function podmanBuildOptions(access: BuildAccess): object {
  return { nocache: true, ...networkOptions(access) };
}

function networkOptions({ network, isTrusted }: BuildAccess): object {
  if (network === "none") return OFFLINE;
  // Left to itself, it may lend the host's network.
  return isTrusted || network === "host" ? {} : OWN_NETWORK;
}

/** In Podman 4.3 a mount must begin with its type, which BuildKit takes to be `bind`. */
function forPodman(file: FileEntry): FileEntry {
  const dockerfile = textAt([file], "Dockerfile");
  return dockerfile === undefined
    ? file
    : inlineFile(file.path, dockerfile.replace(/--mount=(?!\S*\btype=)/g, "$&type=bind,"));
}
