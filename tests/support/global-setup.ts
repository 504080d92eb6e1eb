import assert from "node:assert/strict";
import { openDocker } from "../../src/sandbox/docker/open.ts";

const LIMIT_MS = 30 * 60_000;

/** Test files run side by side, and would otherwise each build the default image. */
export async function globalSetup(): Promise<void> {
  using _limit = setTimeout(() => assert.fail("the default image was not built in time"), LIMIT_MS);
  await (await openDocker("tests")).images.sandboxImage(undefined);
}
