import type { PlanEntry, PlanRecord } from "../records.ts";
import { type Columns, defineTable, excerpt } from "./table.ts";

function inRun<Item>(itemsOf: (plan: PlanRecord) => Item[]) {
  return (plan: PlanRecord) => itemsOf(plan).map((item) => ({ run: plan.run, ...item }));
}

function entryColumns(kind: string): Columns<PlanEntry & { run: string }> {
  return {
    run: ["VARCHAR", (entry) => entry.run],
    [kind]: ["VARCHAR", (entry) => entry.name],
    digest: ["VARCHAR", (entry) => entry.digest],
    tags: ["JSON", (entry) => entry.tags],
  };
}

function tagsOf({ models, harnesses, tasks }: PlanRecord) {
  return Object.entries<PlanEntry[]>({ model: models, harness: harnesses, task: tasks }).flatMap(([kind, entries]) =>
    entries.flatMap(({ name, tags }) =>
      Object.entries(tags).flatMap(([key, values]) => values.map((value) => ({ kind, name, key, value }))),
    ),
  );
}

export const planTables = {
  runs: defineTable((plan: PlanRecord) => [plan], {
    run: ["VARCHAR", (plan) => plan.run],
    created_at: ["TIMESTAMP", (plan) => plan.createdAt],
    planned: ["INTEGER", (plan) => plan.units.length],
  }),
  models: defineTable(
    inRun((plan) => plan.models),
    {
      ...entryColumns("model"),
      scripted: ["BOOLEAN", (model) => model.scripted],
      settings: ["JSON", (model) => model.settings],
    },
  ),
  harnesses: defineTable(
    inRun((plan) => plan.harnesses),
    { ...entryColumns("harness"), versions: ["JSON", (harness) => harness.versions] },
  ),
  tasks: defineTable(
    inRun((plan) => plan.tasks),
    {
      ...entryColumns("task"),
      grading_digest: ["VARCHAR", (task) => task.gradingDigest],
      format: ["VARCHAR", (task) => task.format],
      source: ["VARCHAR", (task) => task.source],
      prompt: ["VARCHAR", (task) => excerpt(task.prompt)],
    },
  ),
  tags: defineTable(inRun(tagsOf), {
    run: ["VARCHAR", (tag) => tag.run],
    kind: ["VARCHAR", (tag) => tag.kind],
    name: ["VARCHAR", (tag) => tag.name],
    key: ["VARCHAR", (tag) => tag.key],
    value: ["VARCHAR", (tag) => tag.value],
  }),
};
