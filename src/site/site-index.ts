import { byKind, type Dataset } from "../analysis/dataset.ts";
import { MATRIX_VERSION } from "../version.ts";
import type { SiteIndex } from "./data.ts";
import type { Results } from "./load-results.ts";
import type { Disclosure } from "./unit-detail.ts";
import type { Publisher } from "./work.ts";

/** All that the first page needs. */
export function indexOf(results: Results, disclosure: Disclosure, { redact, store }: Publisher): SiteIndex {
  const { dataset, plans, units } = results;
  const prompts = new Map(
    plans.flatMap(({ run, tasks }) => tasks.map((task) => [`${run}\n${task.name}`, task.prompt])),
  );
  const promptOf = ({ run, name }: Dataset["entries"]["task"][number]) => prompts.get(`${run}\n${name}`) ?? "";
  const oracles = plans.flatMap(({ harnesses }) => harnesses.filter(({ readsSolution }) => readsSolution));
  const causeIds = units.map(({ cause }) => JSON.stringify(cause));
  const distinct = [...new Set(causeIds)].filter((id) => id !== "null");
  return {
    builtAt: new Date().toISOString(),
    version: MATRIX_VERSION,
    hasAnswers: disclosure === "answers",
    dataset: plainDataset(dataset),
    prompts: disclosure === "scores" ? [] : dataset.entries.task.map((task) => store(redact(promptOf(task)))),
    oracles: [...new Set(oracles.map(({ name }) => name))],
    causes: distinct.map((id) => JSON.parse(id)),
    causeKeys: causeIds.map((id) => distinct.indexOf(id)),
  };
}

function plainDataset({ keys, values, ...names }: Dataset): SiteIndex["dataset"] {
  // Scores keep enough digits to tie as they do in `matrix slice`.
  const rounded = (name: string, value: number) =>
    Number.isNaN(value) ? null : Number(value.toPrecision(name === "score" ? 12 : 6));
  return {
    ...names,
    keys: { ...byKind((kind) => [...keys[kind]]), outcome: [...keys.outcome], repeat: [...keys.repeat] },
    values: Object.fromEntries(
      Object.entries(values).map(([name, column]) => [name, Array.from(column, (value) => rounded(name, value))]),
    ),
  };
}
