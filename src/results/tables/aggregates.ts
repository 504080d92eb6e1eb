import type { Aggregate } from "../records.ts";
import { defineTable } from "./table.ts";

function meansOf(aggregate: Aggregate) {
  const byTag = Object.entries(aggregate.byTag).flatMap(([key, means]) =>
    Object.entries(means).map(([value, score]) => ({ key, value, score })),
  );
  return [{ key: null, value: null, score: aggregate.overall }, ...byTag].map((mean) => ({ aggregate, ...mean }));
}

/** It belongs to no run's snapshot, and is made from the files each time. */
export const aggregatesTable = defineTable(meansOf, {
  run: ["VARCHAR", ({ aggregate }) => aggregate.run],
  model: ["VARCHAR", ({ aggregate }) => aggregate.model],
  harness: ["VARCHAR", ({ aggregate }) => aggregate.harness],
  key: ["VARCHAR", ({ key }) => key],
  value: ["VARCHAR", ({ value }) => value],
  score: ["DOUBLE", ({ score }) => score],
  tasks: ["INTEGER", ({ aggregate, key }) => (key === null ? aggregate.tasks : null)],
  errored: ["INTEGER", ({ aggregate, key }) => (key === null ? aggregate.errored : null)],
  missing: ["INTEGER", ({ aggregate, key }) => (key === null ? aggregate.missing : null)],
  scripted: ["BOOLEAN", ({ aggregate }) => aggregate.scripted],
  updated: ["VARCHAR", ({ aggregate }) => aggregate.updated],
});
