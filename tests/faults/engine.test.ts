import assert from "node:assert/strict";
import { appendFileSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { remoteModel } from "../support/agents.ts";
import { docker, sandboxesOf, until } from "../support/containers.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";
import { type ProviderRequest, startProvider } from "../support/provider.ts";
import { chance, scaled } from "./support/chance.ts";
import { mountSmallDisk } from "./support/small-disk.ts";
import {
  assertNothingLeft,
  assertSoundScores,
  causesOfErrors,
  projectOf,
  RUN,
  soundReply,
  type Workload,
} from "./support/workload.ts";

const TASKS = scaled(40, 8);
const COMMAND = ["run", "--name", RUN, "--concurrency", "3"];

/** A run whose provider has `strike` happen before it answers one call, which the seed picks, or each from that one on. */
async function struckBy(
  strike: (project: Project) => unknown,
  { lasting, ...workload }: Partial<Workload> & { lasting?: boolean } = {},
) {
  const struckCall = Math.floor(chance("call") * TASKS);
  const provider = await startProvider(async (request: ProviderRequest) => {
    if (request.index === struckCall || (lasting && request.index > struckCall)) await strike(project);
    return soundReply(request);
  });
  const project = projectOf({ models: { m: remoteModel(provider.url, { model: "m" }) }, tasks: TASKS, ...workload });
  return { project, [Symbol.asyncDispose]: provider[Symbol.asyncDispose] };
}

async function expectSandboxErrors(project: Project): Promise<string> {
  const { stderr } = await project.expect(3, ...COMMAND);
  assert.deepEqual(await causesOfErrors(project), ["sandbox"]);
  await assertSoundScores(project);
  return stderr;
}

async function expectCleanResume(project: Project, engine?: PrivateEngine): Promise<void> {
  await project.expect(0, ...COMMAND);
  await assertSoundScores(project, TASKS);
  await assertNothingLeft(project, engine?.docker);
}

test("containers that are killed are sandbox errors, and one resume gives the scores of a clean run", async () => {
  await using run = await struckBy(async (project) => {
    const containers = await sandboxesOf(project, RUN);
    await Promise.allSettled(containers.map(({ Id }) => docker.getContainer(Id).kill()));
  });
  await expectSandboxErrors(run.project);
  await expectCleanResume(run.project);
});

describe("on an engine of its own, with a small disk", { skip: WITHOUT_PRIVATE_ENGINE }, async () => {
  const held = new AsyncDisposableStack();
  after(() => held.disposeAsync());
  const diskPath = join(new Project().path, "disk");
  held.use(await mountSmallDisk(diskPath, 1.5 * 2 ** 30));
  const engine = held.use(await PrivateEngine.start({ "data-root": join(diskPath, "data") }));
  await engine.copyDefaultImage();

  test("an engine that is killed gives sandbox errors, and one resume gives the scores of a clean run", async () => {
    await using run = await struckBy(() => engine.kill());
    Object.assign(run.project.env, engine.env);
    await expectSandboxErrors(run.project);
    await engine.restart();
    await expectCleanResume(run.project, engine);
  });

  test("an engine whose disk fills gives sandbox errors, never zeros", async () => {
    const filler = join(diskPath, "filler");
    // Room enough to start a container, and too little for its agent's work, whatever finished units give back.
    let room = 3 * 2 ** 20;
    const fill = () => {
      const { bavail, bsize } = statfsSync(diskPath);
      try {
        appendFileSync(filler, Buffer.alloc(Math.max(0, bavail * bsize - room)));
      } catch (error) {
        // An agent may have taken the room first.
        assert.equal((error as NodeJS.ErrnoException).code, "ENOSPC");
      }
    };
    await using run = await struckBy(fill, { ballastBytes: 2 ** 22, lasting: true });
    Object.assign(run.project.env, engine.env);
    assert.match(await expectSandboxErrors(run.project), /the engine's disk.*\. Free some of/);
    room = Infinity;
    rmSync(filler);
    await expectCleanResume(run.project, engine);
  });

  test("an engine that stops answering holds no unit for ever", async () => {
    await using run = await struckBy(() => engine.signal("SIGSTOP"), { timeout: 30 });
    Object.assign(run.project.env, engine.env);
    const stuck = run.project.matrix(...COMMAND);
    let printed = "";
    stuck.stderr.on("data", (chunk) => (printed += chunk));
    const isFreed = () => printed.includes("sandbox error") || stuck.nodeChildProcess.exitCode !== null;
    await until(isFreed, 600_000).finally(() => engine.signal("SIGCONT"));
    assert.equal((await stuck).exitCode, 3);
    await expectCleanResume(run.project, engine);
  });
});
