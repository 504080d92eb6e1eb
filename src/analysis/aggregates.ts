import { TOP_LEVEL } from "../catalog/tasks/tag-levels.ts";
import type { Aggregate } from "../results/records.ts";
import { InputError } from "../support/errors.ts";
import { didYouMean } from "../support/suggest.ts";
import { at } from "./dataset.ts";
import { compareValues, matching } from "./dimensions.ts";
import { SCORE } from "./measures.ts";
import { type Filter, wantedValues } from "./select.ts";
import { requireDistinct, type SliceQuery } from "./slice.ts";
import { NEGLIGIBLE } from "./statistics/intervals.ts";

const NAMES = ["run", "model", "harness"] as const;
type Name = (typeof NAMES)[number];

export const AGGREGATE_NOTE =
  "These are imported aggregates: means as their publisher gave them, with no units behind them and so no intervals.";

export interface AggregateRow {
  /** One for each dimension. */
  values: string[];
  /** The plain mean of its submissions' means. */
  score: number;
  submissions: number;
  /** Among the rows with the same tag value. Null unless it pools the same as its rivals. */
  rank: number | null;
  scripted: boolean;
}

export interface AggregateSlice {
  dimensions: string[];
  rows: AggregateRow[];
}

/** One published mean: of all tasks, or of those with this value of the slice's tag. */
interface Mean {
  aggregate: Aggregate;
  value: string;
  score: number;
}

/** What `slice` does for units, as far as published means can answer: by run, model, harness and one tag. */
export function sliceAggregates(aggregates: readonly Aggregate[], query: SliceQuery): AggregateSlice {
  if (query.sameTasks) refuse("--same-tasks", "Drop it");
  const measure = query.measures?.find((name) => name.toLowerCase() !== SCORE.name);
  if (measure) refuse(`the measure "${measure}"`, "Drop --measures");
  const keys = [...new Set(aggregates.flatMap(({ byTag }) => Object.keys(byTag)))];
  const by = query.by.map((typed) => dimensionNamed(typed, keys));
  requireDistinct(by);
  const where = (query.where ?? []).map((filter) => ({ ...filter, dimension: dimensionNamed(filter.dimension, keys) }));
  const means = meansOf(selectAggregates(aggregates, where, by), aggregates, where, by);

  const valueFor = (mean: Mean, name: string) => (isName(name) ? mean.aggregate[name] : mean.value);
  const groups = Map.groupBy(means, (mean) => JSON.stringify(by.map((name) => valueFor(mean, name))));
  const pooled = NAMES.filter((name) => name !== "run" && !by.includes(name));
  const rows = [...groups].map(([values, group]) => ({
    league: at(group, 0).value,
    work: group.map(({ aggregate }) => [aggregate.tasks, ...pooled.map((name) => aggregate[name])].join("\t")).sort(),
    row: {
      values: JSON.parse(values),
      score: Number((group.reduce((sum, { score }) => sum + score, 0) / group.length).toFixed(12)),
      submissions: group.length,
      rank: null,
      scripted: group.some(({ aggregate }) => aggregate.scripted),
    },
  }));
  const leagues = [...Map.groupBy(rows, ({ league }) => league)].sort(([a], [b]) => compareValues(a, b));
  return {
    dimensions: [...query.by],
    rows: leagues.flatMap(([, league]) => (by.some(isName) ? ranked(league) : league.map(({ row }) => row))),
  };
}

function refuse(what: string, remedy: string): never {
  throw new InputError(
    `Imported aggregates hold only mean scores, for one tag at a time, and cannot answer ${what}. ${remedy}.`,
  );
}

function isName(dimension: string): dimension is Name {
  return NAMES.some((name) => name === dimension);
}

function dimensionNamed(typed: string, keys: string[]): string {
  const known = [...NAMES, ...keys];
  const [name] = matching(typed.replace(/^task\./, ""), known);
  if (name) return name;
  throw new InputError(`"${typed}" is not a dimension of the imported aggregates. ${didYouMean(typed, known)}`);
}

/** Unless runs are named, each pair comes from its newest. */
function selectAggregates(aggregates: readonly Aggregate[], where: Filter[], by: string[]): Aggregate[] {
  const kept = where.reduce(
    (kept, filter) => {
      const name = filter.dimension;
      if (!isName(name)) return kept;
      const wanted = wantedValues({ name, isTag: false, valuesByKey: aggregates.map((one) => [one[name]]) }, filter);
      return kept.filter((one) => wanted.has(one[name]) !== Boolean(filter.exclude));
    },
    [...aggregates],
  );
  if (by.includes("run") || where.some(({ dimension, exclude }) => dimension === "run" && !exclude)) return kept;
  kept.sort((a, b) => compareValues(a.updated, b.updated) || compareValues(a.run, b.run));
  return [...new Map(kept.map((one) => [`${one.model}\n${one.harness}`, one])).values()];
}

function meansOf(selected: Aggregate[], all: readonly Aggregate[], where: Filter[], by: string[]): Mean[] {
  const filters = where.filter(({ dimension }) => !isName(dimension));
  const [across, second] = by.filter((name) => !isName(name));
  const [named, ...others] = [...(across ? [across] : []), ...filters.map(({ dimension }) => dimension)];
  if (named === undefined) return selected.map((aggregate) => ({ aggregate, value: "", score: aggregate.overall }));
  const tagOf = (key: string) => key.replace(TOP_LEVEL, "");
  const other = second ?? others.find((key) => tagOf(key) !== tagOf(named));
  if (other) refuse(`${named} and ${other} together`, "Keep one of them");
  const [filter, further] = filters;
  if (further || filter?.exclude)
    refuse(`that filter on ${named}`, `Give one --where ${named}=VALUE, or use --by ${named}`);

  const valuesOf = (key: string) => all.flatMap(({ byTag }) => Object.keys(byTag[key] ?? {}));
  // A top level has a mean of its own, which those of the values under it cannot give.
  const isTop = !across && filter?.values.every((text) => matching(text, valuesOf(named + TOP_LEVEL)).length > 0);
  const key = isTop ? named + TOP_LEVEL : named;
  const values = valuesOf(key);
  const wanted = filter ? wantedValues({ name: key, isTag: true, valuesByKey: [values] }, filter) : new Set(values);
  if (!across && wanted.size > 1) refuse(`several values of ${key} as one`, `Add ${key} to --by`);
  return selected.flatMap((aggregate) =>
    Object.entries(aggregate.byTag[key] ?? {}).flatMap(([value, score]) =>
      wanted.has(value) ? { aggregate, value, score } : [],
    ),
  );
}

/** A model that was published only on the best harness must not outrank one that was on all. */
function ranked(league: { work: string[]; row: AggregateRow }[]): AggregateRow[] {
  league.sort((a, b) => b.row.score - a.row.score);
  const alike = [...Map.groupBy(league, ({ work }) => work.join("\n")).values()];
  const widest = alike.reduce((a, b) =>
    (at(b, 0).work.length - at(a, 0).work.length || b.length - a.length) > 0 ? b : a,
  );
  return [
    ...widest.map(({ row }) => ({
      ...row,
      rank: widest.findIndex((rival) => rival.row.score - row.score < NEGLIGIBLE) + 1,
    })),
    ...league.filter((entry) => !widest.includes(entry)).map(({ row }) => row),
  ];
}
