import type { DuckDBDataChunk } from "@duckdb/node-api";
import { sqlString } from "../../results/sql-text.ts";
import { Store } from "../../results/store.ts";
import { remembered } from "../../support/remembered.ts";
import { type Dataset, KINDS, type Kind, OUTCOME_FIELDS, type Outcome } from "../dataset.ts";
import { measureOf } from "../measures.ts";

const ENTRY_TABLES = { model: "models", harness: "harnesses", task: "tasks" } as const;
const OWN_COLUMNS = { model: ", scripted", harness: "", task: ", grading_digest" };
const KEYS = [...KINDS, "outcome", "repeat"] as const;

/** The columns that `units` does not hold under their own names, apart from the benchmarks' measures. */
const EXPRESSIONS: Record<string, string> = {
  tokens: "input_tokens + output_tokens",
  tool_retries: `(SELECT count(*) FILTER (retry) FROM tool_calls c WHERE c.run = u.run AND c.unit = u.unit AND thread = 0
    AND u.tool_errors IS NOT NULL HAVING count(*) > 0)`,
};

export async function columnsFor(measures: readonly string[]): Promise<string[]> {
  // Loading the benchmarks would add a tenth to the time of a slice that has no use for them.
  const needsBenchmarks = measures.some((name) => measureOf(name).isBenchmarks);
  const find = needsBenchmarks ? (await import("./known-measures.ts")).knownMeasure : measureOf;
  return [...new Set(measures.flatMap((name) => find(name).columns))];
}

/** Every run, or only those named, with `score` and the given columns. */
export async function loadDataset(resultsPath: string, columns: readonly string[] = [], runs?: readonly string[]) {
  using store = await Store.open(resultsPath, runs);
  return await readDataset(store, columns);
}

export async function readDataset(store: Store, wanted: readonly string[]): Promise<Dataset> {
  const columns = [...new Set(["score", ...wanted])];
  await store.use(["runs", "units", ...Object.values(ENTRY_TABLES)]);
  if (columns.includes("tool_retries")) await store.use(["tool_calls"]);

  const runs = await store.select<{ run: string }>("SELECT run FROM runs ORDER BY created_at, run");
  const outcomes = await store.select<Outcome>(outcomesQuery);
  const entries = {
    model: await readEntries(store, "model"),
    harness: await readEntries(store, "harness"),
    task: withNumberedGradings(await readEntries(store, "task")),
  };
  const held = (await store.database.run("FROM units LIMIT 0")).columnNames();
  const expressionOf = (name: string) =>
    EXPRESSIONS[name] ?? (held.includes(name) ? name : `measures ->> ${sqlString(name)}`);
  // DuckDB misjudges the sizes here, and would build its hash tables on the units rather than on their few names.
  await store.database.run("SET disabled_optimizers = 'join_order,build_side_probe_side'");
  const result = await store.database.run(
    `SELECT ${KINDS.map((kind) => `${kind}_entries.rowid::INTEGER`)}, outcome_key, repeat,
      ${columns.map((name) => `if(u.status = 'scored', (${expressionOf(name)})::DOUBLE, NULL)`)}
    FROM units u
    ${KINDS.map(joinEntries).join(" ")}
    JOIN (SELECT *, (row_number() OVER (ORDER BY ${OUTCOME_FIELDS}) - 1)::INTEGER AS outcome_key FROM (${outcomesQuery})) o
      ON ${OUTCOME_FIELDS.map((field) => `o.${field} IS NOT DISTINCT FROM u.${field}`).join(" AND ")}`,
  );
  const chunks = await result.fetchAllChunks();
  await store.database.run("RESET disabled_optimizers");
  const keys = Object.fromEntries(KEYS.map((key, index) => [key, readColumn(chunks, index, Int32Array)]));
  return {
    runs: runs.map(({ run }) => run),
    entries,
    outcomes,
    keys: keys as Dataset["keys"],
    values: Object.fromEntries(
      columns.map((name, index) => [name, readColumn(chunks, KEYS.length + index, Float64Array)]),
    ),
  };
}

const outcomesQuery = `SELECT DISTINCT ${OUTCOME_FIELDS} FROM units ORDER BY ${OUTCOME_FIELDS}`;

type StoredEntry = Dataset["entries"][Kind][number] & { grading_digest?: string };

/** Copied into a table, whose row numbers are then the keys. */
async function readEntries(store: Store, kind: Kind) {
  await store.database.run(`CREATE OR REPLACE TEMP TABLE ${kind}_entries AS
    SELECT run, ${kind} AS name, digest, tags ${OWN_COLUMNS[kind]} FROM ${ENTRY_TABLES[kind]}`);
  return store.select<StoredEntry>(`FROM ${kind}_entries`);
}

function withNumberedGradings(tasks: StoredEntry[]): StoredEntry[] {
  const numbers = new Map<string | undefined, number>();
  return tasks.map(({ grading_digest: digest, ...task }) => ({
    ...task,
    grading: remembered(numbers, digest, () => numbers.size),
  }));
}

function joinEntries(kind: Kind): string {
  return `JOIN ${kind}_entries ON ${kind}_entries.run = u.run AND ${kind}_entries.name = u.${kind}`;
}

function readColumn<Column extends Int32Array | Float64Array>(
  chunks: DuckDBDataChunk[],
  index: number,
  Type: new (length: number) => Column,
): Column {
  const column = new Type(chunks.reduce((total, chunk) => total + chunk.rowCount, 0));
  let row = 0;
  for (const chunk of chunks) {
    const vector = chunk.getColumnVector(index);
    const count = vector.itemCount;
    for (let item = 0; item < count; item++) column[row++] = (vector.getItem(item) as number | null) ?? Number.NaN;
  }
  return column;
}
