import type { Readable } from "node:stream";
import type Docker from "dockerode";
import { packFiles } from "../archive.ts";
import { proxyArguments } from "./host-settings.ts";
import type { Recipe } from "./recipe.ts";

const DEADLINE_MINUTES = 60;
const LOG_TAIL_CHARACTERS = 4000;

export const IMAGE_LABEL = "matrix.image";

interface ProgressEvent {
  stream?: string;
  error?: string;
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

export function pullImage(docker: Docker, name: string): Promise<void> {
  // Without a tag the engine would pull every tag.
  const reference = /[:@][^/]*$/.test(name) ? name : `${name}:latest`;
  return follow(docker, (abortSignal) => docker.pull(reference, { abortSignal }) as Promise<Readable>);
}

/** Builds with BuildKit, which can mount a context and leaves no container behind. The parents must exist. */
export async function buildImage(docker: Docker, { name, files, from, online }: Recipe): Promise<void> {
  const context = [...files, ...((await online?.()) ?? [])];
  const parents = Object.fromEntries(Object.entries(from).map(([argument, parent]) => [argument, parent.name]));
  const options = {
    version: "2" as const,
    t: name,
    labels: { [IMAGE_LABEL]: name },
    buildargs: { ...proxyArguments(), ...parents },
    networkmode: online ? await buildNetwork(docker) : "none",
    forcerm: true,
  };
  await follow(
    docker,
    (abortSignal) => docker.buildImage(packFiles(context), { ...options, abortSignal }) as Promise<Readable>,
  );
}

/** The host's network is used only where the engine has no other way out. */
async function buildNetwork(docker: Docker): Promise<string> {
  const networks = await docker.listNetworks();
  return networks.some(({ Driver }) => Driver === "bridge") ? "default" : "host";
}

/** The engine answers 200 even when the work fails, and says so only in the stream. */
async function follow(docker: Docker, start: (signal: AbortSignal) => Promise<Readable>): Promise<void> {
  const deadline = AbortSignal.timeout(DEADLINE_MINUTES * 60_000);
  const stream = await start(deadline);
  let log = "";
  await new Promise<void>((resolve, reject) => {
    const fail = (reason: string) => reject(new Error(`${reason}\n${log}`.trim()));
    deadline.addEventListener("abort", () => fail(`It took over ${DEADLINE_MINUTES} minutes.`));
    (docker as Docker & Follower).followProgress(
      stream,
      (error) => (error ? fail(error.message) : resolve()),
      (event: ProgressEvent) => {
        log = (log + (event.stream ?? "")).slice(-LOG_TAIL_CHARACTERS);
        if (event.error) fail(event.error);
      },
    );
  });
}
