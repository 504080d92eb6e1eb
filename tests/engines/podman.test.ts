import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { dockerTarget } from "../conformance/docker-target.ts";
import { conformance } from "../conformance/suite.ts";
import { Project } from "../support/project.ts";
import { usePodman } from "./podman.ts";

await usePodman({ isRootless: false });

describe("Podman", async () => {
  await conformance(await dockerTarget());
  // They connect as they load, so they load only now.
  await import("../images/offline.test.ts");
  await import("../images/shared-volumes.test.ts");
  await import("../images/task-images.test.ts");
  await import("../images/warm.test.ts");

  test("the doctor names the engine and finds nothing lacking", async () => {
    assert.match((await new Project().matrix("doctor")).stdout, /ok +Docker: Podman \d.*\nok +Limits/);
  });
});
