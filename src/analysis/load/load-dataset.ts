import { statSync } from "node:fs";
import { RecentRun } from "../../results/recent-rows.ts";
import { withoutChanges } from "../../results/run-state.ts";
import { Store } from "../../results/store.ts";
import { remembered } from "../../support/remembered.ts";
import { at, byKind, type Dataset, OUTCOME_FIELDS, type Outcome } from "../dataset.ts";
import { measureOf } from "../measures.ts";
import {
  type DatasetPart,
  readRecentPart,
  readSnapshotsPart,
  type StoredEntry,
  TOOL_RETRIES,
} from "./dataset-parts.ts";

export async function columnsFor(measures: readonly string[]): Promise<string[]> {
  // Loading the benchmarks would add a tenth to the time of a slice that has no use for them.
  const needsBenchmarks = measures.some((name) => measureOf(name).isBenchmarks);
  const find = needsBenchmarks ? (await import("./known-measures.ts")).knownMeasure : measureOf;
  return [...new Set(measures.flatMap((name) => find(name).columns))];
}

/** Every run, or only those named, with `score` and the given columns. */
export async function loadDataset(resultsPath: string, columns: readonly string[] = [], runs?: readonly string[]) {
  using store = Store.open(resultsPath, runs);
  return await readDataset(store, columns, { sparesDatabase: !columns.includes(TOOL_RETRIES) && holdsLittle(store) });
}

/** About 5,000 units, which are read from their summaries in less time than it takes to load DuckDB. */
const LITTLE_BYTES = 4 * 2 ** 20;

function holdsLittle({ snapshots }: Store): boolean {
  let bytes = 0;
  return snapshots.every(({ folder, unitBytes }) => {
    bytes += unitBytes + statSync(folder.planPath).size;
    return bytes <= LITTLE_BYTES;
  });
}

export async function readDataset(
  store: Store,
  wanted: readonly string[],
  { sparesDatabase = false } = {},
): Promise<Dataset> {
  const columns = [...new Set(["score", ...wanted])];
  const { snapshots, changed } = store;
  const parts = snapshots.length > 0 && !sparesDatabase ? [await readSnapshotsPart(store, columns)] : [];
  // The store has already named what is damaged in them.
  const finished = sparesDatabase ? snapshots.map((snapshot) => new RecentRun(withoutChanges(snapshot), () => {})) : [];
  for (const run of [...finished, ...changed]) parts.push(await readRecentPart(store, run, columns));

  const runs = parts.flatMap(({ runs }) => runs).sort((a, b) => a.createdMs - b.createdMs || (a.run < b.run ? -1 : 1));
  const entries = byKind((kind) => parts.flatMap((part) => part.entries[kind]));
  const outcomeKey = (outcome: Outcome) => JSON.stringify(OUTCOME_FIELDS.map((field) => outcome[field]));
  const outcomes = new Map(parts.flatMap((part) => part.outcomes).map((outcome) => [outcomeKey(outcome), outcome]));
  const outcomeKeys = [...outcomes.keys()].sort();
  const keys = (read: (part: DatasetPart) => Int32Array) => joined(parts.map(read), Int32Array);
  return {
    runs: runs.map(({ run }) => run),
    entries: { ...entries, task: withNumberedGradings(entries.task) },
    outcomes: outcomeKeys.map((key) => outcomes.get(key) as Outcome),
    keys: {
      ...byKind((kind) => {
        let earlier = 0;
        return keys((part) => {
          const first = earlier;
          earlier += part.entries[kind].length;
          return first === 0 ? part.keys[kind] : part.keys[kind].map((key) => first + key);
        });
      }),
      outcome: keys((part) => {
        const places = part.outcomes.map((outcome) => outcomeKeys.indexOf(outcomeKey(outcome)));
        return part.keys.outcome.map((key) => places[key] ?? 0);
      }),
      repeat: keys((part) => part.keys.repeat),
    },
    values: Object.fromEntries(
      columns.map((name, index) => [
        name,
        joined(
          parts.map(({ values }) => at(values, index)),
          Float64Array,
        ),
      ]),
    ),
  };
}

function withNumberedGradings(tasks: StoredEntry[]): StoredEntry[] {
  const numbers = new Map<string | undefined, number>();
  return tasks.map(({ grading_digest: digest, ...task }) => ({
    ...task,
    grading: remembered(numbers, digest, () => numbers.size),
  }));
}

function joined<Column extends Int32Array | Float64Array>(
  parts: Column[],
  Type: new (length: number) => Column,
): Column {
  if (parts.length === 1) return at(parts, 0);
  const column = new Type(parts.reduce((length, part) => length + part.length, 0));
  let start = 0;
  for (const part of parts) {
    column.set(part, start);
    start += part.length;
  }
  return column;
}
