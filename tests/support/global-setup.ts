import { openDocker } from "../../src/sandbox/docker/open.ts";

/** Test files run side by side, and would otherwise each build the default image. */
export async function globalSetup(): Promise<void> {
  await (await openDocker("tests")).images.sandboxImage(undefined);
}
