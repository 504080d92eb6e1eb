import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { remoteModel } from "../support/agents.ts";
import { startProvider } from "../support/provider.ts";
import { chance, scaled } from "./support/chance.ts";
import { mountSmallDisk, WITHOUT_MOUNTS } from "./support/small-disk.ts";
import { assertNothingLeft, assertSoundScores, projectOf, RUN, soundReply } from "./support/workload.ts";

const TASKS = 8;
const CONCURRENCY = 2;
const PAGE = 4096;
/** Of evidence and records, about. */
const UNIT_PAGES = 14;

const FILLED_WHILE = {
  "saving the plan": PAGE,
  ...Object.fromEntries(
    Array.from({ length: scaled(6, 2) }, (_, round) => [
      `running units (${round + 1})`,
      PAGE * Math.round(4 + chance("disk", round) * (TASKS / 2) * UNIT_PAGES),
    ]),
  ),
  "writing a snapshot": PAGE * (TASKS * UNIT_PAGES + 16),
  "writing the database": PAGE * (TASKS * UNIT_PAGES + 150),
};

for (const [moment, bytes] of Object.entries(FILLED_WHILE)) {
  test(`a disk that fills while ${moment} stops the spending, and one resume gives the scores of a clean run`, {
    skip: WITHOUT_MOUNTS,
  }, async () => {
    await using provider = await startProvider((request) => soundReply(request));
    const models = { m: remoteModel(provider.url, { model: "m" }) };
    const project = projectOf({ models, tasks: TASKS, ballastBytes: 6 * PAGE });
    await using disk = await mountSmallDisk(join(project.path, "results"), bytes);
    const command = ["run", "--name", RUN, "--concurrency", `${CONCURRENCY}`];

    const { stderr } = await project.expect(3, ...command);
    assert.match(stderr, /error: The disk is full.*Free some of it/);
    assert.doesNotMatch(stderr, /^\s+at /m);
    await disk.resize(2 ** 26);
    await project.expect(0, ...command);
    await assertSoundScores(project, TASKS);
    await assertNothingLeft(project);
    assert.ok(provider.requests.length <= 2 * (TASKS + 2 * CONCURRENCY), `${provider.requests.length} calls`);
  });
}
