import type Docker from "dockerode";
import { InputError, messageOf, UnitError } from "../../support/errors.ts";
import { remembered } from "../../support/remembered.ts";
import { connectToDocker } from "../docker/engine.ts";
import { openDocker } from "../docker/open.ts";
import type { ImageSource, SandboxEvent, SandboxImage } from "../sandbox.ts";
import type { SandboxSettings } from "../settings.ts";
import { pushImage } from "./engine.ts";
import { registryLogin } from "./registry-login.ts";

/** One for all images, and not nested, which suits every registry. */
const REPOSITORY = "matrix-sandbox";

/** With no dot or port, its first part would be taken for an account on Docker Hub. */
const REGISTRY = /^(localhost(:\d+)?|[a-z\d-]+(\.[a-z\d-]+)+(:\d+)?|[a-z\d-]+:\d+)(\/[a-z\d][a-z\d._-]*)*$/;

/** Builds images with Docker and, if a registry is named, makes sure that they are there. */
export async function openClusterImages(
  owner: string,
  settings: SandboxSettings,
  onEvent: (event: SandboxEvent) => void,
): Promise<ImageSource & AsyncDisposable> {
  const repository = settings.registry && repositoryIn(settings.registry);
  const { docker } = await connectToDocker().catch((error) => {
    throw new InputError(`${messageOf(error)} Or build the images elsewhere: see \`matrix images --help\`.`);
  });
  const builder = await openDocker(owner, { ...settings, runtime: undefined }, onEvent);
  const published = new Map<string, Promise<SandboxImage>>();
  return {
    async sandboxImage(task, harness) {
      const image = await builder.images.sandboxImage(task, harness);
      if (!repository) return image;
      return remembered(published, image.name, () => publish(docker, image, repository, onEvent));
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

/** Two builds of one tag may differ, so Pods ask for the registry's copy by its digest, and records name that. */
async function publish(
  docker: Docker,
  image: SandboxImage,
  repo: string,
  onEvent: (event: SandboxEvent) => void,
): Promise<SandboxImage> {
  const [host = ""] = repo.split("/");
  const [, tag] = image.name.split(":");
  const name = `${repo}:${tag}`;
  try {
    const authconfig = await registryLogin(host);
    const findDigest = async () =>
      (await docker.getImage(name).distribution({ authconfig } as object)).Descriptor.digest;
    const push = async () => {
      onEvent({ type: "build", image: name, state: "started" });
      await docker.getImage(image.name).tag({ repo, tag });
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
    return { ...image, name: `${name}@${id}`, id };
  } catch (error) {
    throw new UnitError(
      "image",
      `Could not push ${name}. Check --registry and \`docker login ${host}\`.\n${messageOf(error)}`,
    );
  }
}
