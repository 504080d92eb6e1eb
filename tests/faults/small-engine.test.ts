/** Runs that need more disk than their engine has. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, describe, test } from "node:test";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import type { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { markPairs } from "../support/worked-pairs.ts";
import { scaled } from "./support/chance.ts";
import { MB, startSmallEngine, WITHOUT_SMALL_ENGINE } from "./support/small-engine.ts";

const IMAGES = scaled(24, 16);
const IMAGE_BYTES = 40 * MB;
/** Beside the reserve of a quarter of the disk, it holds about five images. */
const TIGHT = 480 * MB;
const AMPLE = 3000 * MB;
const SH = { "harnesses/shell/harness.yaml": { run: '. "$MATRIX_PROMPT_FILE"', api: "none" } };

const PASSED = "scored null 1";
const ASK_WITHOUT_CURL = `wget -qO- --header "Authorization: Bearer $OPENAI_API_KEY" "$OPENAI_BASE_URL/chat/completions" \
  --post-data '{"messages": [{"role": "user", "content": "hello"}]}'; ${FINISH}`;

const outcomesOf = async (project: Project) => {
  const rows = await project.sql("SELECT task, status, cause, score FROM units");
  return Object.fromEntries(rows.map(({ task, status, cause, score }) => [task, `${status} ${cause} ${score}`]));
};
const attemptsOf = async (project: Project) => {
  const rows = await project.sql("SELECT task, count(*) n FROM attempts GROUP BY task");
  return Object.fromEntries(rows.map(({ task, n }) => [task, n]));
};

describe("on an engine with a small disk", { skip: WITHOUT_SMALL_ENGINE }, async () => {
  const engine = await startSmallEngine();
  const providers = new AsyncDisposableStack();
  after(() => Promise.all([engine[Symbol.asyncDispose](), providers.disposeAsync()]));
  const repositories = Array.from({ length: IMAGES }, (_, index) => `task-${String(index).padStart(2, "0")}`);
  const names: string[] = [];
  for (const repository of repositories) names.push(await engine.publish(repository, IMAGE_BYTES));
  const tasksOn = (images: string[], prompt = FINISH, prefix = "a") =>
    tasks(Object.fromEntries(images.map((image, index) => [`${prefix}${100 + index}`, { prompt, image }])));
  const present = async () => (await engine.images()).filter((name) => names.includes(name)).sort();
  const pulls = () => repositories.map(engine.pullsOf);
  const startAfresh = async (free: number) => {
    for (const { path } of engine.projects.splice(0)) rmSync(path, { recursive: true, force: true });
    for (const name of await present()) await engine.docker("rmi", name);
    await engine.leaveFree(free);
    const before = pulls();
    return () => pulls().map((count, index) => count - (before[index] ?? 0));
  };

  test("images are pulled ahead, though not all, and none is removed while there is room", async () => {
    await startAfresh(AMPLE);
    const project = engine.projectWith({ ...SH, ...tasksOn(names, "sleep 999") });
    const running = project.matrix("run", "--concurrency", "1");
    await until(async () => (await present()).length === 9, 120_000);
    await until(async () => (await engine.docker("volume", "ls")).split("matrix-pulled-").length === 10);
    running.kill("SIGINT");
    await running;
    assert.deepEqual(await present(), names.slice(0, 9));

    project.write(tasksOn(names));
    await project.expect(0, "run");
    assert.deepEqual(await present(), names);

    project.write(tasksOn(names.map((name, index) => (index === 0 ? `${names[1]}` : name))));
    assert.match(
      (await project.expect(0, "clean")).stdout,
      new RegExp(`^image +${names[0]}\nRemoved .* 1 image,`, "m"),
    );
    assert.deepEqual(await present(), names.slice(1));
  });

  test("many images fit, each pulled once whatever the repeats and the models' speeds, and only ours go", async () => {
    const pullsSince = await startAfresh(AMPLE);
    const [usersOwn = "", renamed = "", inUse = "", pulledAnew = "", ofLiveRun = "", ofOther = "", ...rest] = names;
    await engine.docker("pull", usersOwn);
    const gone = engine.projectWith({ ...SH, ...tasksOn([usersOwn, renamed, inUse, pulledAnew]) });
    await gone.expect(0, "run");
    rmSync(gone.path, { recursive: true });
    await engine.projectWith({ ...SH, ...tasksOn([ofOther]) }).expect(0, "run");
    await engine.docker("tag", renamed, "mine:1");
    await engine.docker("create", "--name", "mine", inUse, "true");
    await engine.docker("rmi", pulledAnew);
    await engine.docker("pull", pulledAnew);
    const other = engine.projectWith({ ...SH, ...tasks({ a: "sleep 999" }), ...tasksOn([ofLiveRun], FINISH, "b") });
    const live = other.matrix("run", "--concurrency", "1");
    await until(async () => (await present()).includes(ofLiveRun));

    await engine.leaveFree(TIGHT + 60 * MB);
    const project = engine.projectWith({
      "models.yaml": { models: { quick: { api: "scripted" }, slow: { api: "scripted", concurrency: 1 } } },
      "harnesses/shell/harness.yaml": { run: '. "$MATRIX_PROMPT_FILE"', api: "openai-chat" },
      ...tasksOn(rest, ASK_WITHOUT_CURL),
      // In the order of the plan, these come back to the first images.
      ...tasksOn(rest.slice(0, 2), ASK_WITHOUT_CURL, "z"),
    });
    let leastFree = Infinity;
    using _watch = setInterval(() => (leastFree = Math.min(leastFree, engine.space().free)), 20);
    await project.expect(0, "run", "--repeats", "2", "--concurrency", "6").finally(() => live.kill("SIGINT"));
    await live;

    const units = (rest.length + 2) * 4;
    assert.deepEqual(await project.sql("SELECT count(*) n FROM attempts"), [{ n: units }]);
    assert.deepEqual(await project.sql("SELECT score, count(*) n FROM units GROUP BY 1"), [{ score: 1, n: units }]);
    assert.deepEqual(pullsSince(), [1, 1, 1, 2, 1, 1, ...rest.map(() => 1)]);
    assert.deepEqual((await present()).slice(0, 6), names.slice(0, 6));
    assert.ok((await present()).length < names.length && leastFree > 100 * MB, `${leastFree / MB} MB were left`);
    await engine.docker("rm", "mine");
    await engine.docker("rmi", "mine:1");
  });

  test("a run on a disk that others keep low goes on one unit at a time, with no flags", async () => {
    await startAfresh(AMPLE);
    const small = [await engine.publish("small-1", MB), await engine.publish("small-2", MB)];
    await engine.leaveFree(40 * MB);
    const project = engine.projectWith({ ...SH, ...tasksOn(small, `sleep 1; ${FINISH}`) });
    assert.match((await project.expect(0, "run", "--repeats", "3")).stderr, /disk has \d+ MB free, so units wait/);
    assert.deepEqual(await project.sql("SELECT sum(score) n FROM units"), [{ n: 6 }]);
  });

  test("images that are built for tasks fit too, with their build cache", async () => {
    await startAfresh(TIGHT);
    const count = 10;
    const dockerfiles = Array.from({ length: count }, (_, index) => [
      `tasks/t${index}/image/Dockerfile`,
      `ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nRUN head -c 60M /dev/zero > /ballast-${index}`,
    ]);
    const ids = dockerfiles.map((_, index) => [`t${index}`, FINISH]);
    const project = engine.projectWith({ ...tasks(Object.fromEntries(ids)), ...Object.fromEntries(dockerfiles) });
    await project.expect(0, "run");
    assert.deepEqual(await project.sql("SELECT count(*) n FROM attempts"), [{ n: count }]);
    assert.deepEqual(await project.sql("SELECT sum(score) n FROM units"), [{ n: count }]);
    rmSync(`${project.path}/tasks`, { recursive: true });
    await project.expect(0, "clean");
    assert.doesNotMatch((await engine.images()).join(), /matrix\/task:/);
  });

  test("an image that cannot fit is an error of its own units, and a resume with room pulls it", async () => {
    await startAfresh(AMPLE);
    const huge = await engine.publish("huge", 600 * MB);
    await engine.leaveFree(TIGHT);
    const project = engine.projectWith({ ...SH, ...tasksOn([`${names[0]}`, huge, `${names[1]}`]) });
    const run = ["run", "--repeats", "4", "--concurrency", "1"];
    const { stderr } = await project.expect(3, ...run);
    assert.match(stderr, /disk has no room for .*huge/);
    assert.equal(stderr.match(/again alone/g)?.length, 1);
    assert.deepEqual(await outcomesOf(project), { a100: PASSED, a101: "error image null", a102: PASSED });
    await engine.leaveFree(AMPLE);
    await project.expect(0, ...run);
    await engine.docker("rmi", huge);
  });

  /** The agent starts to write once its neighbours are at work, and they write again once it has been stopped. */
  async function besideNeighbours(agent: object, exitCode: number) {
    await startAfresh(TIGHT);
    const [allBegun, agentEnded] = [Promise.withResolvers<string>(), Promise.withResolvers<string>()];
    const provider = await startProvider(({ index }) => {
      if (index === 2) allBegun.resolve("go");
      return index < 3 ? allBegun.promise : agentEnded.promise;
    });
    providers.use(provider);
    const writes = `${ASK_MODEL}; for n in $(seq 10); do head -c 1M /dev/zero >> /var/log/a || exit; sleep 0.2; done`;
    const neighbour = `${writes}; ${ASK_MODEL}; ${FINISH}`;
    const project = engine.projectWith({
      ...promptRunner("openai-chat"),
      "models.yaml": { models: { m: remoteModel(provider.url) } },
      ...tasks({ agent, left: neighbour, right: neighbour }),
    });
    await markPairs(project, "worked");
    const running = project.expect(exitCode, "run", "--concurrency", "3");
    await until(() => provider.requests.length === 5, 120_000);
    agentEnded.resolve("go on");
    const { stderr } = await running;
    return { project, stderr, outcomes: await outcomesOf(project), attempts: await attemptsOf(project) };
  }
  const FILLS = `${ASK_MODEL}; ${FINISH}; cat /dev/zero > /var/log/a; rm out.txt`;

  test("an agent that passes its limit is scored on what it left, and its neighbours go on", async () => {
    const { outcomes, attempts } = await besideNeighbours({ prompt: FILLS, resources: { disk_mb: 100 } }, 0);
    assert.deepEqual(outcomes, { agent: "scored disk_limit 1", left: PASSED, right: PASSED });
    assert.deepEqual(attempts, { agent: 1, left: 1, right: 1 });
  });

  test("one that would fill the disk first is stopped with no score, and gets it once there is room", async () => {
    const { project, stderr, outcomes, attempts } = await besideNeighbours(
      { prompt: FILLS, resources: { disk_mb: 700 } },
      3,
    );
    assert.match(stderr, /agent .*\n.*it was filling the engine's disk, and was stopped at \d+ MB/);
    assert.deepEqual(outcomes, { agent: "error sandbox null", left: PASSED, right: PASSED });
    assert.deepEqual(attempts, { agent: 2, left: 1, right: 1 });
    await engine.leaveFree(AMPLE);
    await project.expect(0, "run");
    assert.equal((await outcomesOf(project)).agent, "scored disk_limit 1");
  });

  test("agents that fit only one at a time, or only without our old images, get the scores of a large disk", async () => {
    await startAfresh(AMPLE);
    const project = engine.projectWith({ ...SH, ...tasksOn(names.slice(0, 4)) });
    await project.expect(0, "run");
    rmSync(`${project.path}/results`, { recursive: true });
    await engine.leaveFree(TIGHT - 4 * IMAGE_BYTES);
    const prompt = `for n in $(seq 28); do head -c 10M /dev/zero >> /a || exit; sleep 0.1; done; ${FINISH}`;
    project.write(tasks({ a: prompt, b: prompt, c: prompt }));
    await project.expect(
      0,
      "run",
      "--concurrency",
      "3",
      "--harnesses",
      "shell",
      "--tasks",
      "tasks/a",
      "tasks/b",
      "tasks/c",
    );
    assert.deepEqual(await outcomesOf(project), { a: PASSED, b: PASSED, c: PASSED });
    assert.deepEqual(await present(), []);
  });
});
