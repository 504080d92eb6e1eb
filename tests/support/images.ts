import { inlineFile } from "../../src/catalog/files/files.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";

/** An image with no C library: only the static busybox, borrowed from the default image. */
export async function busyboxDockerfile(): Promise<string> {
  const name = await defaultImageName();
  return [
    "FROM scratch",
    `COPY --from=${name} ${GUEST_DIR}/bin/busybox /bin/busybox`,
    'RUN ["/bin/busybox", "--install", "-s", "/bin"]',
    "RUN mkdir -m 1777 /tmp",
  ].join("\n");
}

/** The default image, with its Python, curl and git, for a task that must name an image of its own. */
export async function defaultImageName(): Promise<string> {
  return (await new DockerImages((await connectToDocker()).docker).sandboxImage(undefined)).name;
}

/** The image that the guest's volume is filled from. */
export async function guestImageName(): Promise<string> {
  return (await new DockerImages((await connectToDocker()).docker).sandboxImage(undefined)).guest.name;
}

/** The default image with pytest, and then these lines of a Dockerfile. */
export async function pytestImageName(...lines: string[]): Promise<string> {
  const install = "RUN apt-get update && apt-get install -y --no-install-recommends python3-pytest";
  const context = [inlineFile("Dockerfile", [`FROM ${await defaultImageName()}`, install, ...lines].join("\n"))];
  return (
    await new DockerImages((await connectToDocker()).docker, undefined, { trustBuilds: true }).sandboxImage({ context })
  ).name;
}
