import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { globSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { SPARE_FROM_BYTES } from "../../src/results/database-file.ts";
import { publishResults } from "../../src/results/publish.ts";
import { Project } from "../support/project.ts";
import { assertAsIfNew, openNotebook, publishInAnotherProcess } from "../support/published.ts";
import { numbered, writeRun } from "../support/synthetic-results.ts";

const addRun = (results: string, run: string, bytes = 100) =>
  writeRun(results, {
    run,
    tasks: numbered("t", 16),
    outcome: () => ({ score: 1, toolCalls: [{ arguments: { text: randomBytes(bytes / 16).toString("base64") } }] }),
  });

/** Large enough for the file to have a spare. */
async function largeResults(): Promise<string> {
  const results = join(new Project().path, "results");
  await addRun(results, "large", SPARE_FROM_BYTES);
  await publishResults(results);
  await addRun(results, "second");
  await publishResults(results);
  return results;
}

test("publishing that is killed at any point while it updates the file loses no row and doubles none", async () => {
  const results = await largeResults();
  let kills = 0;
  for (const [round, delayMs] of [0, 5, 20, 50, 100, 200].entries()) {
    await addRun(results, `killed${round}`);
    const publisher = publishInAnotherProcess(results);
    let hasEnded = false;
    const ended = publisher.catch((error) => error).finally(() => (hasEnded = true));
    while (!hasEnded && globSync(`matrix.duckdb.*_${publisher.pid}_*`, { cwd: results }).length === 0) await sleep(1);
    await sleep(delayMs);
    publisher.kill("SIGKILL");
    if ((await ended).signal === "SIGKILL") kills++;
    await publishResults(results);
    await assertAsIfNew(results, `Killed after ${delayMs} ms.`);
    assert.deepEqual(readdirSync(results), ["cache", "matrix.duckdb", "runs"]);
  }
  assert.ok(kills > 0);
});

test("runs that end at once, while a notebook has the file open, are all in it once", async () => {
  const results = await largeResults();
  const runsIn = "SELECT count(*) FROM runs";
  const notebook = await openNotebook(join(results, "matrix.duckdb"), "READ_ONLY", "SELECT 1", runsIn);
  for (const round of numbered("round", 3)) {
    await Promise.all(
      numbered(round, 3).map(async (run) => {
        await addRun(results, run);
        await publishInAnotherProcess(results);
      }),
    );
    await assertAsIfNew(results, round);
  }
  assert.equal(await notebook.close(), "2");
});
