import assert from "node:assert/strict";
import { test } from "node:test";
import type Docker from "dockerode";
import { shortcomingsOf } from "../../src/sandbox/docker/shortcomings.ts";

const LIMITS = { MemoryLimit: true, CpuCfsQuota: true, PidsLimit: true };

const engine = (Name: string, Version: string, ApiVersion: string) =>
  ({ Version, ApiVersion, Components: [{ Name }] }) as Docker.DockerVersion;
const DOCKER = engine("Engine", "20.10.24", "1.41");

test("an engine that is too old is told which version it needs", () => {
  assert.deepEqual(shortcomingsOf(DOCKER, LIMITS), []);
  assert.deepEqual(shortcomingsOf(engine("Podman Engine", "4.10.0", "1.41"), LIMITS), []);
  assert.match(`${shortcomingsOf(engine("Engine", "19.03.15", "1.40"), LIMITS)}`, /API 1.40, and 1.41 is needed/);
  assert.match(`${shortcomingsOf(engine("Podman Engine", "3.4.4", "1.40"), LIMITS)}`, /Podman 3.4.4 is too old/);
});

test("each limit that an engine cannot impose is named", () => {
  const rootless = { ...LIMITS, SecurityOptions: ["name=rootless"] };
  assert.match(`${shortcomingsOf(DOCKER, { ...LIMITS, PidsLimit: false })}`, /sandbox's processes\. Enable/);
  assert.match(`${shortcomingsOf(DOCKER, { ...rootless, CgroupVersion: "1" })}`, /memory, CPU or processes.*cgroup v2/);
  assert.deepEqual(shortcomingsOf(DOCKER, { ...rootless, CgroupVersion: "2" }), []);
});

test("the containerd image store needs Docker 27.5", () => {
  const info = { ...LIMITS, DriverStatus: [["driver-type", "io.containerd.snapshotter.v1"]] };
  assert.match(`${shortcomingsOf(engine("Engine", "27.4.1", "1.47"), info)}`, /containerd image store.*27\.5/);
  assert.deepEqual(shortcomingsOf(engine("Engine", "27.5.0", "1.47"), info), []);
  assert.deepEqual(shortcomingsOf(DOCKER, { ...LIMITS, DriverStatus: [["Backing Filesystem", "extfs"]] }), []);
});
