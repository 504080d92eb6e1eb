import type Docker from "dockerode";
import { digestOf } from "../../support/digest.ts";
import { InputError, messageOf, UnitError } from "../../support/errors.ts";
import { remembered } from "../../support/remembered.ts";
import { call } from "../docker/calls.ts";
import { connectToDocker } from "../docker/engine.ts";
import { openDocker } from "../docker/open.ts";
import type { ImageReference, ImageSource, SandboxEvent } from "../sandbox.ts";
import type { BackendSettings } from "../settings.ts";
import { inspectImage, pushImage, tagImage } from "./engine.ts";
import { registryLogin, registryOf } from "./registry-login.ts";

/** One for all images, and not nested, which suits every registry. */
const REPOSITORY = "matrix-sandbox";

/** With no dot or port, its first part would be taken for an account on Docker Hub. */
const REGISTRY = /^(localhost(:\d+)?|[a-z\d-]+(\.[a-z\d-]+)+(:\d+)?|[a-z\d-]+:\d+)(\/[a-z\d][a-z\d._-]*)*$/;

/** Builds images with Docker and, if a registry is named, pushes those that no registry has. */
export async function openClusterImages(
  owner: string,
  settings: BackendSettings,
  onEvent: (event: SandboxEvent) => void,
): Promise<ImageSource & AsyncDisposable> {
  const repository = settings.registry && repositoryIn(settings.registry);
  const { docker } = await connectToDocker().catch((error) => {
    throw new InputError(`${messageOf(error)} Or build the images elsewhere: see \`matrix images --help\`.`);
  });
  const builder = await openDocker(owner, { ...settings, runtime: undefined }, onEvent);
  const found = new Map<string, Promise<ImageReference>>();
  const forNodes = (image: ImageReference) =>
    remembered(found, image.id, async () => {
      const pulled = await inItsOwnRegistry(docker, image);
      return pulled ?? (repository ? publish(docker, image, repository, onEvent) : namedByContent(docker, image));
    });
  return {
    async sandboxImage(task, harness) {
      const image = await builder.images.sandboxImage(task, harness);
      const [own, guest, prefix] = await Promise.all([
        forNodes(image),
        forNodes(image.guest),
        image.prefix && forNodes(image.prefix),
      ]);
      return { ...image, ...own, guest, prefix };
    },
    checkBuilds: builder.images.checkBuilds?.bind(builder.images),
    [Symbol.asyncDispose]: () => builder[Symbol.asyncDispose](),
  };
}

function repositoryIn(registry: string): string {
  const place = registry
    .trim()
    .toLowerCase()
    .replace(/^https?:\/\/|\/+$/g, "");
  if (REGISTRY.test(place)) return `${place}/${REPOSITORY}`;
  throw new InputError(
    "--registry: give a host and an optional path, with no tag or password, such as registry.example.com/team.",
  );
}

/** A pulled image, by the digest under which its registry still has it. Some engines give a digest to built ones too. */
async function inItsOwnRegistry(docker: Docker, image: ImageReference): Promise<ImageReference | undefined> {
  if (isOurs(image)) return undefined;
  for (const name of (await inspectImage(docker, image.id))?.RepoDigests ?? []) {
    const authconfig = await registryLogin(registryOf(name)).catch(() => undefined);
    const id = await digestIn(docker, name, authconfig).catch(() => undefined);
    if (id) return { name, id };
  }
  return undefined;
}

/** A node may hold an older image under a user's name, and must not look for it on Docker Hub. */
async function namedByContent(docker: Docker, image: ImageReference): Promise<ImageReference> {
  if (isOurs(image)) return { name: image.name, id: image.id };
  const name = `matrix/named:${tagOf(image)}`;
  await tagImage(docker, image.id, name);
  return { name, id: image.id };
}

function isOurs({ name }: ImageReference): boolean {
  return /^matrix\/[a-z]+:[\da-f]{16}$/.test(name);
}

function tagOf(image: ImageReference): string {
  return isOurs(image) ? image.name.replace(/.*:/, "") : digestOf(image.id);
}

async function digestIn(docker: Docker, name: string, authconfig?: Docker.AuthConfig): Promise<string> {
  const found = await call((limit) => docker.getImage(name).distribution({ authconfig, ...limit } as object));
  return found.Descriptor.digest;
}

/** Two builds of one tag may differ, so Pods ask for the registry's copy by its digest, and records name that. */
async function publish(
  docker: Docker,
  image: ImageReference,
  repo: string,
  onEvent: (event: SandboxEvent) => void,
): Promise<ImageReference> {
  const [host = ""] = repo.split("/");
  const name = `${repo}:${tagOf(image)}`;
  try {
    const authconfig = await registryLogin(host);
    const findDigest = () => digestIn(docker, name, authconfig);
    const push = async () => {
      onEvent({ type: "build", image: name, state: "started" });
      await tagImage(docker, image.id, name);
      // The second name would keep the image from ever being cleaned up.
      await pushImage(docker, name, authconfig).finally(() =>
        docker
          .getImage(name)
          .remove()
          .catch(() => {}),
      );
      onEvent({ type: "build", image: name, state: "finished" });
      return findDigest();
    };
    const id = await findDigest().catch(push);
    return { name: `${name}@${id}`, id };
  } catch (error) {
    throw new UnitError(
      "image",
      `Could not push ${name}. Check --registry and \`docker login ${host}\`.\n${messageOf(error)}`,
    );
  }
}
