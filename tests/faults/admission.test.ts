/** With no --concurrency, on units whose needs show only once they have all been admitted. */
import assert from "node:assert/strict";
import { availableParallelism, totalmem } from "node:os";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { watchMemory } from "../support/host-memory.ts";
import { WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { startSmallHost } from "../support/small-host.ts";
import { markPairs } from "../support/worked-pairs.ts";
import { scaled } from "./support/chance.ts";

const CORES = availableParallelism();
const hold = (mb: number, seconds = 4) =>
  `python3 -c 'import time; held = b"x" * ${mb} * 2**20; time.sleep(${seconds})' && ${FINISH}`;
const compute = (seconds: number) => `python3 -c 'while __import__("time").process_time() < ${seconds}: pass'`;

/** It gives no unit its first command until `count` have asked for one, and then one every `apartMs`. */
function startingGun(count: number, apartMs = 0, onHungUp = () => {}) {
  const allHaveAsked = Promise.withResolvers<void>();
  let asked = 0;
  return startProvider(async (request, response) => {
    if (!commandDue(request)) return perform(undefined);
    const place = asked++;
    if (asked >= count) allHaveAsked.resolve();
    await allHaveAsked.promise;
    if (place < count) await sleep(place * apartMs);
    if (response.destroyed) onHungUp();
    return perform(commandDue(request));
  });
}

async function projectOf(url: string, definitions: Record<string, object>, env = {}): Promise<Project> {
  const project = new Project({ ...loopProject(url), ...tasks(definitions) });
  project.env = { ...KEY, ...env };
  await markPairs(project, "worked");
  return project;
}

const OUTCOMES = "SELECT task, cause, score, restarted, count(*) AS units FROM units GROUP BY ALL ORDER BY task";
const solved = (task: string, units: number) => ({ task, cause: null, score: 1, restarted: false, units });

// Taking so much memory at once also takes the processors, which may be the first to run short.
for (const { manner, apartMs, seconds, lacking } of [
  { manner: "at once", apartMs: 0, seconds: 4, lacking: /The host is short of/ },
  { manner: "one after another", apartMs: 1500, seconds: 25, lacking: /The host is short of memory/ },
]) {
  test(`units that take over the host's memory ${manner} all pass, and the host neither swaps nor kills`, async () => {
    const count = scaled(40, 16);
    // 2 GB on a host of 24.
    const mb = Math.round(totalmem() / 11.5 / 2 ** 20);
    let hungUp = 0;
    await using provider = await startingGun(count, apartMs, () => hungUp++);
    const project = await projectOf(provider.url, {
      t: { prompt: hold(mb, seconds), resources: { memory_mb: 2 * mb } },
    });
    const { kills, swappedPages } = await watchMemory(async () => {
      assert.match((await project.expect(0, "run", "--repeats", `${count}`)).stderr, lacking);
    });
    assert.deepEqual({ kills, swappedPages }, { kills: 0, swappedPages: 0 });
    assert.deepEqual(await project.sql(OUTCOMES), [solved("t", count)]);
    // A title and a command for each: those that were stopped went on from their recordings, which hold no open call.
    const paidOnce = provider.requests.filter((request) => !request.body.tools || commandDue(request));
    assert.equal(paidOnce.length - hungUp, 2 * count);
  });
}

test("units that all compute at once pass within a limit that they could not have met together", async () => {
  const count = 12 * CORES;
  await using provider = await startingGun(count);
  const project = await projectOf(provider.url, { t: { prompt: `timeout 20 ${compute(2.5)} && ${FINISH}` } });
  const { stderr } = await project.expect(0, "run", "--repeats", `${count}`);
  assert.match(stderr, /The host is short of processor time/);
  assert.deepEqual(await project.sql(OUTCOMES), [solved("t", count)]);
});

test("units that ran out of time on the busy host are replayed at the end, and score as they do alone", async () => {
  const count = 3 * CORES;
  await using provider = await startProvider(async (request) => {
    if (request.body.tools && request.body.messages.length === 2) await sleep(3000);
    return perform(commandDue(request));
  });
  const project = await projectOf(provider.url, {
    t: { prompt: lines(compute(4), FINISH), timeout: 11, resources: { cpus: 1 } },
  });
  const { stderr } = await project.expect(0, "run", "--repeats", `${count}`);
  assert.match(stderr, /Replaying the units that ran out of time on a busy host/);
  assert.deepEqual(await project.sql(OUTCOMES), [solved("t", count)]);
});

test("under a limit that no reading shows, units that the kernel kills go on in the same run", {
  skip: WITHOUT_PRIVATE_ENGINE,
}, async () => {
  await using host = await startSmallHost();
  await using provider = await startingGun(4);
  const project = await projectOf(provider.url, { t: { prompt: hold(400), resources: { cpus: 1 } } }, host.env);
  await project.expect(0, "run", "--repeats", "4");
  assert.deepEqual(await project.sql(OUTCOMES), [solved("t", 4)]);
  assert.notDeepEqual(await project.sql("FROM attempts WHERE fault_message LIKE '%out of memory%'"), []);
});
