import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { OFFLINE } from "../../src/sandbox/images/build-access.ts";
import { buildImage } from "../../src/sandbox/images/engine.ts";
import { recipe } from "../../src/sandbox/images/recipe.ts";
import { docker } from "../support/containers.ts";
import { defaultImageName } from "../support/images.ts";

test("a build that downloads nothing, such as a harness's warm-up, has no network", async () => {
  const report = `echo "${randomUUID()} has $(tail -n +2 /proc/net/route | wc -l) routes."; exit 1`;
  const files = [inlineFile("Dockerfile", `FROM ${await defaultImageName()}\nRUN ${report}`)];
  const offline = recipe("test", { subject: "a test", files, from: {} });
  await assert.rejects(buildImage(docker, offline, OFFLINE), /has 0 routes/);
});
