import { gzipSync } from "node:zlib";
import { at, byKind, type Dataset } from "../analysis/dataset.ts";
import type { TaskEntry } from "../results/records.ts";
import { MATRIX_VERSION } from "../support/version.ts";
import type { Columns, SiteIndex } from "./data.ts";
import { type Disclosure, reasonToHide } from "./disclosure.ts";
import type { Results } from "./load-results.ts";
import type { Publisher } from "./publisher.ts";

/** All that the first page needs. */
export function indexOf(results: Results, disclosure: Disclosure, { redact, store }: Publisher): SiteIndex {
  const { dataset, units, aggregates } = results;
  const tasks = new Map(units.map(({ entries }, position) => [at(dataset.keys.task, position), entries.task]));
  const promptOf = (task?: TaskEntry) => (!task || reasonToHide(task, disclosure) ? null : store(redact(task.prompt)));
  const models = [...dataset.entries.model, ...aggregates.map(({ model, scripted }) => ({ name: model, scripted }))];
  const oracles = units.filter(({ entries }) => entries.harness.readsSolution);
  return {
    builtAt: new Date().toISOString(),
    version: MATRIX_VERSION,
    hasAnswers: disclosure === "answers",
    dataset: { runs: dataset.runs, entries: dataset.entries, outcomes: dataset.outcomes },
    columns: gzipSync(JSON.stringify(columnsOf(dataset))).toString("base64"),
    prompts: dataset.entries.task.map((_, key) => promptOf(tasks.get(key))),
    hasAggregates: aggregates.length > 0,
    scripted: [...new Set(models.filter(({ scripted }) => scripted).map(({ name }) => name))],
    oracles: [...new Set(oracles.map(({ harness }) => harness))],
  };
}

function columnsOf({ keys, values }: Dataset): Columns {
  // Scores keep enough digits to tie as they do in `matrix slice`.
  const rounded = (name: string, value: number) =>
    Number.isNaN(value) ? null : Number(value.toPrecision(name === "score" ? 12 : 6));
  return {
    keys: { ...byKind((kind) => [...keys[kind]]), outcome: [...keys.outcome], repeat: [...keys.repeat] },
    values: Object.fromEntries(
      Object.entries(values).map(([name, column]) => [name, Array.from(column, (value) => rounded(name, value))]),
    ),
  };
}
