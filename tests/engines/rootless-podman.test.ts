import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { dockerTarget } from "../conformance/docker-target.ts";
import { conformance } from "../conformance/suite.ts";
import { Project } from "../support/project.ts";
import { usePodman } from "./podman.ts";

await usePodman({ isRootless: true });

const reason = "the test's user has no cgroup of its own";
await conformance({ ...(await dockerTarget()), cannotLimit: { cpus: reason, memory: reason, processes: reason } });

const skip = existsSync("/sys/fs/cgroup/cgroup.controllers") && "this host has cgroup v2";
test("on cgroup v1, the doctor says that no limit holds", { skip }, async () => {
  const { stdout } = await new Project().expect(2, "doctor");
  assert.match(stdout, /missing +Limits: The engine cannot limit a sandbox's memory, CPU or processes. It is rootless/);
});
