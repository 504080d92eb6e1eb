import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";

/** An image with no C library: only the static busybox, borrowed from the default image. */
export async function busyboxDockerfile(): Promise<string> {
  const { name } = await new DockerImages((await connectToDocker()).docker).sandboxImage(undefined);
  return [
    "FROM scratch",
    `COPY --from=${name} ${GUEST_DIR}/bin/busybox /bin/busybox`,
    'RUN ["/bin/busybox", "--install", "-s", "/bin"]',
    "RUN mkdir -m 1777 /tmp",
  ].join("\n");
}
