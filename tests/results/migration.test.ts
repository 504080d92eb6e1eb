// format-1-early/ is a real run of a scripted model by commit 85481ba, which had no replay. People hold results like
// these, so never edit it to make a test pass.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { migrateExchanges } from "../../src/results/migration.ts";
import { RunFolder } from "../../src/results/run-folder.ts";
import { readRecording } from "../../src/run/replay/recording.ts";
import { ASK, openUnit, unitWith } from "../gateway/support.ts";

const folder = new RunFolder(join(import.meta.dirname, "format-1-early"), "early");
const UNITS = { "that finished": "45948ae3f277f704", "whose budget refused a call": "f9f5b302ecc9f687" };

for (const [which, id] of Object.entries(UNITS)) {
  test(`an early attempt ${which} replays with the same replies and cost, and no call to a model`, async () => {
    await using live = await unitWith(() => "Not from the recording.");
    const record = folder.readAttempt(id, 1);
    const how = { mode: "repeat", model: live.model, changesModel: false } as const;
    const { order, recordsWeb } = await readRecording(folder, record, how);
    assert.deepEqual([order.exchanges.length, recordsWeb], [2, false]);

    await using unit = await openUnit(live.gateway, live.model, { replay: order });
    for (const { request, status, response } of order.exchanges) {
      const reply = await unit.post("/v1/chat/completions", request);
      assert.deepEqual([reply.status, await reply.text()], [status, response]);
    }
    const { traffic, replay } = await unit.session.close();
    assert.deepEqual(traffic.usage, record.traffic.usage);
    assert.deepEqual([traffic.chargedUsd, replay?.divergences, live.provider.requests], [0, [], []]);
  });
}

test("today's exchanges are left as they are", async () => {
  await using unit = await unitWith(() => "Done.");
  await unit.post("/v1/chat/completions", ASK);
  const { trajectory } = await unit.session.close();
  const exchanges = await unit.exchanges();
  const record = folder.readAttempt(UNITS["that finished"], 1);
  assert.deepEqual(migrateExchanges(exchanges, trajectory, record), { exchanges, recordsWeb: true });
});
