import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import * as fc from "fast-check";
import { Gateway } from "../../src/gateway/gateway.ts";
import type { Unit } from "../../src/plan/plan.ts";
import { lanesOf, schedule } from "../../src/run/schedule/scheduler.ts";
import { remoteModel } from "../gateway/support.ts";

test("every job runs once, within the overall limit and its provider's", async () => {
  const jobLanes = fc.array(fc.nat(3), { maxLength: 40 });
  const limits = fc.tuple(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 4 }));
  const property = fc.asyncProperty(
    jobLanes,
    limits,
    fc.integer({ min: 1, max: 6 }),
    async (laneOfJob, limit, concurrency) => {
      const jobs = laneOfJob.map((lane, order) => ({ lane, order }));
      const lanes = [0, 1, 2, 3].map((lane) => ({
        jobs: jobs.filter((job) => job.lane === lane).map((job) => ({ job, order: job.order })),
        provider: `${lane % 2}`,
        limit: () => limit[lane % 2],
      }));
      const inFlight = [0, 0];
      const started: number[] = [];
      await schedule(lanes, { concurrency }, async ({ lane, order }) => {
        started.push(order);
        assert.ok(++inFlight[lane % 2] <= limit[lane % 2] && inFlight[0] + inFlight[1] <= concurrency);
        for (let wait = 0; wait <= order % 3; wait++) await tick();
        inFlight[lane % 2]--;
      });
      assert.deepEqual(concurrency === 1 ? started : started.toSorted((a, b) => a - b), [...jobs.keys()]);
    },
  );
  await fc.assert(property, { seed: 7 });
});

test("a gate holds the next job while any is in flight, and a job that asks for it runs again before later ones", async () => {
  const lane = { jobs: ["a", "b", "c"].map((job, order) => ({ job, order })), provider: "", limit: () => Infinity };
  const events: string[] = [];
  await schedule([lane], { concurrency: 3, gates: [{ admits: (job) => job !== "c" }] }, async (job) => {
    const isFirstOfA = !events.includes("a");
    events.push(job);
    for (let wait = 0; wait < (job === "b" ? 5 : 1); wait++) await tick();
    events.push(`${job} ends`);
    return isFirstOfA ? "again" : undefined;
  });
  assert.deepEqual(events, ["a", "b", "a ends", "a", "a ends", "b ends", "c", "c ends"]);
});

test("a provider's units keep to the lowest concurrency of all its entries, a judge's too", async () => {
  const [shared, apart] = ["http://shared.invalid/v1", "http://apart.invalid/v1"];
  const models = [remoteModel(shared, { concurrency: 8 }, "first"), remoteModel(apart, {}, "second")];
  await using gateway = new Gateway([...models, remoteModel(`${shared}/`, { concurrency: 2 }, "judge")]);
  const units = models.map((model) => ({ model, harness: { name: "h" } }) as Unit);
  const limits = lanesOf(units, gateway).map(({ limit }) => limit());
  assert.deepEqual(limits, [2, Infinity]);
});
