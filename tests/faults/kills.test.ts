import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inlineFile } from "../../src/catalog/files/files.ts";
import { DockerImages } from "../../src/sandbox/images/docker-images.ts";
import { remoteModel } from "../support/agents.ts";
import { docker } from "../support/containers.ts";
import { defaultImageName } from "../support/images.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import type { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { chance, scaled } from "./support/chance.ts";
import {
  assertNothingLeft,
  assertSoundScores,
  callOf,
  folderOf,
  gradedCount,
  PRICED,
  projectOf,
  RUN,
  soundReply,
} from "./support/workload.ts";

const KILLS = scaled(50, 5);
const TASKS = scaled(50, 5);
const UNITS = 4 * TASKS;
const CONCURRENCY = 4;
const COMMAND = ["run", "--name", RUN, "--concurrency", `${CONCURRENCY}`];

/** The run is killed `delayMs` after `isDue` holds. */
interface Moment {
  isDue(): boolean;
  delayMs: number;
}

/** Two fall in publishing. The others fall in start-up, after a model call or after a grade, all through the run. */
function momentsIn(project: Project, callCount: () => number): Moment[] {
  const folder = folderOf(project);
  const holds = (path: string, name: RegExp) => existsSync(path) && readdirSync(path).some((file) => name.test(file));
  const amongUnits = Array.from({ length: KILLS - 2 }, (_, kill) => chance("unit", kill) * (UNITS - 3 * CONCURRENCY))
    .sort((a, b) => a - b)
    .map((target, kill) => {
      const [kind, delay] = [chance("kind", kill), chance("delay", kill)];
      if (kind < 0.15) return { isDue: () => true, delayMs: delay * 1000 };
      const count = kind < 0.7 ? callCount : () => gradedCount(project);
      let before: number | undefined;
      const isDue = () => {
        // A run that is ahead of its kills is given no time, or it would finish before they do.
        if (gradedCount(project) > target + 2 * CONCURRENCY) return true;
        if (gradedCount(project) < Math.floor(target)) return false;
        before ??= count();
        return count() > before;
      };
      return { isDue, delayMs: delay * 300 };
    });
  return [
    ...amongUnits,
    { isDue: () => holds(join(folder.path, "snapshots"), /./), delayMs: 0 },
    { isDue: () => holds(folder.resultsPath, /^matrix\.duckdb.*\.tmp$/), delayMs: 0 },
  ];
}

async function killAt({ isDue, delayMs }: Moment, project: Project): Promise<void> {
  const run = project.matrix(...COMMAND);
  let hasEnded = false;
  const ending = run.finally(() => (hasEnded = true));
  while (!hasEnded && !isDue()) await sleep(3);
  await sleep(delayMs);
  run.kill("SIGKILL");
  const { signal, stderr } = await ending;
  assert.equal(signal, "SIGKILL", stderr);
}

/** The records of whole attempts and of grades, and the units that they belong to. */
function finishedIn(project: Project) {
  const folder = folderOf(project);
  const records = new Map<string, string>();
  const units: string[] = [];
  for (const { file, unit, attempt, grade } of folder.listRecords()) {
    records.set(file, readFileSync(join(folder.recordsPath, file), "utf8"));
    const { fault, model, harness, task } = folder.readAttempt(unit, attempt);
    if (!fault && !grade) units.push(`${model} ${harness} ${task}`);
  }
  return { records, units };
}

/** Every container of an image that declares a volume gets an anonymous one. */
async function copyImageWithVolume(engine: PrivateEngine): Promise<string> {
  const images = new DockerImages(docker);
  const context = [inlineFile("Dockerfile", `FROM ${await defaultImageName()}\nVOLUME /data`)];
  const { name } = await images.sandboxImage({ context });
  await engine.copyDefaultImage(name);
  return name;
}

test(`${KILLS} kills of a run of ${UNITS} units lose no finished unit, repeat none and leave nothing`, {
  skip: WITHOUT_PRIVATE_ENGINE,
}, async (context) => {
  await using engine = await PrivateEngine.start();
  let finished: ReturnType<typeof finishedIn> = { records: new Map(), units: [] };
  const repeated: string[] = [];
  await using provider = await startProvider(async (request) => {
    const { unit, turn } = callOf(request);
    if (finished.units.includes(unit)) repeated.push(unit);
    await sleep(chance("latency", unit, turn) * 200);
    return soundReply(request);
  });
  const models = Object.fromEntries(
    ["a", "b"].map((model) => [model, remoteModel(provider.url, { model, ...PRICED })]),
  );
  const project = projectOf({ models, harnesses: 2, tasks: TASKS, image: await copyImageWithVolume(engine) });
  Object.assign(project.env, engine.env);

  const checkRecords = () => {
    const before = finished.records;
    finished = finishedIn(project);
    for (const [file, record] of before) assert.equal(finished.records.get(file), record, file);
  };
  const finishedAtKills: number[] = [];
  for (const moment of momentsIn(project, () => provider.requests.length)) {
    await killAt(moment, project);
    checkRecords();
    finishedAtKills.push(finished.units.length);
  }
  await project.expect(0, ...COMMAND);
  checkRecords();

  assert.deepEqual([repeated, finished.units.length, gradedCount(project)], [[], UNITS, UNITS]);
  await assertSoundScores(project, UNITS);
  await assertNothingLeft(project, engine.docker);
  const [{ counted, abandoned }] = await project.sql(
    "SELECT sum(cost_usd + abandoned_cost_usd) AS counted, sum(attempt - 1) AS abandoned FROM units",
  );
  const billed = provider.usage.input / 1e6;
  context.diagnostic(`units finished at each kill: ${finishedAtKills.join(" ")}`);
  context.diagnostic(`${abandoned} attempts abandoned; ${counted} of the provider's ${billed} calls are in the totals`);
  // No runner can know what became of a call that was still with the provider.
  assert.ok(Number(counted) <= billed && Number(counted) >= billed - KILLS * CONCURRENCY);
});
