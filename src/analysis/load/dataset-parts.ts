/** A dataset is read in parts: snapshots together through DuckDB, and a run by itself from the summaries of its records. */
import type { DuckDBDataChunk } from "@duckdb/node-api";
import type { RecentRun } from "../../results/recent-rows.ts";
import { sqlString } from "../../results/sql-text.ts";
import type { Store } from "../../results/store.ts";
import { unitColumns } from "../../results/tables/units.ts";
import type { UnitFacts } from "../../results/unit-facts.ts";
import { remembered } from "../../support/remembered.ts";
import { byKind, type Dataset, KINDS, type Kind, OUTCOME_FIELDS, type Outcome, SHARED } from "../dataset.ts";

export type StoredEntry = Dataset["entries"][Kind][number] & { grading_digest?: string };

export interface DatasetPart extends Pick<Dataset, "outcomes" | "keys"> {
  runs: { run: string; createdMs: number }[];
  entries: Record<Kind, StoredEntry[]>;
  /** In the order of the columns that were asked for. */
  values: Float64Array[];
}

const ENTRY_TABLES = { model: "models", harness: "harnesses", task: "tasks" } as const;
const OWN_COLUMNS = { model: ", scripted", harness: "", task: ", grading_digest" };
const KEYS = [...KINDS, "outcome", "repeat"] as const;

/** The one column that needs trajectories. */
export const TOOL_RETRIES = "tool_retries";

const retriesIn = (toolCalls: string) =>
  `SELECT run, unit, count(*) FILTER (retry) AS retries FROM ${toolCalls} WHERE thread = 0 GROUP BY run, unit`;

/** The columns of `units` that add up to it. Undefined for a benchmark's own measure. */
function termsOf(name: string): string[] | undefined {
  if (name === "tokens") return ["input_tokens", "output_tokens"];
  return Object.hasOwn(unitColumns, name) ? [name] : undefined;
}

export async function readSnapshotsPart(store: Store, columns: readonly string[]): Promise<DatasetPart> {
  const database = await store.connect();
  const runs = await store.select<DatasetPart["runs"][number]>(
    `SELECT run, epoch_ms(created_at) AS createdMs FROM ${store.scanOf("runs")}`,
  );
  const outcomesQuery = `SELECT DISTINCT ${OUTCOME_FIELDS} FROM ${store.scanOf("units")}`;
  const outcomes = await readNumbered<Outcome>(store, "outcome", outcomesQuery);
  const readEntries = (kind: Kind) =>
    readNumbered<StoredEntry>(
      store,
      kind,
      `SELECT run, ${kind} AS name, digest, tags ${OWN_COLUMNS[kind]} FROM ${store.scanOf(ENTRY_TABLES[kind])}`,
    );
  const entries = {
    model: await readEntries("model"),
    harness: await readEntries("harness"),
    task: await readEntries("task"),
  };
  // DuckDB misjudges the sizes here, and would build its hash tables on the units rather than on their few names.
  await database.run("SET disabled_optimizers = 'join_order,build_side_probe_side'");
  const result = await database.run(
    `SELECT ${[...KINDS, "outcome"].map((key) => `${key}_entries.rowid::INTEGER`)}, repeat,
      ${columns.map((name) => `if(u.status = 'scored', (${expressionOf(store, name)})::DOUBLE, NULL)`)}
    FROM ${store.scanOf("units")} u
    ${KINDS.map(joinEntries).join(" ")}
    JOIN outcome_entries
      ON ${OUTCOME_FIELDS.map((field) => `outcome_entries.${field} IS NOT DISTINCT FROM u.${field}`).join(" AND ")}`,
  );
  const chunks = await result.fetchAllChunks();
  await database.run("RESET disabled_optimizers");
  const keys = Object.fromEntries(KEYS.map((key, index) => [key, readColumn(chunks, index, Int32Array)]));
  const values = columns.map((_, index) => readColumn(chunks, KEYS.length + index, Float64Array));
  return { runs, entries, outcomes, keys: keys as Dataset["keys"], values };
}

function expressionOf(store: Store, name: string): string {
  if (name === SHARED) return "if(u.shared_from IS NULL, NULL, 1)";
  if (name === TOOL_RETRIES) {
    return `SELECT retries FROM (${retriesIn(store.scanOf("tool_calls"))}) c
      WHERE c.run = u.run AND c.unit = u.unit AND u.tool_errors IS NOT NULL`;
  }
  const terms = termsOf(name);
  return terms ? terms.map((term) => `u.${term}`).join(" + ") : `measures ->> ${sqlString(name)}`;
}

/** Copied into a table, whose row numbers are then the keys. */
async function readNumbered<Row>(store: Store, key: Kind | "outcome", query: string): Promise<Row[]> {
  await (await store.connect()).run(`CREATE OR REPLACE TEMP TABLE ${key}_entries AS ${query}`);
  return store.select<Row>(`FROM ${key}_entries`);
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

const cellOf = (unit: UnitFacts, column: string) => unitColumns[column]?.[1](unit) ?? null;

export async function readRecentPart(
  store: Store,
  recent: RecentRun,
  columns: readonly string[],
): Promise<DatasetPart> {
  const { run, createdAt, models, harnesses, tasks } = recent.plan;
  const units = recent.units();
  const entries: DatasetPart["entries"] = {
    model: models.map(({ name, digest, tags, scripted }) => ({ run, name, digest, tags, scripted })),
    harness: harnesses.map(({ name, digest, tags }) => ({ run, name, digest, tags })),
    task: tasks.map(({ name, digest, tags, gradingDigest }) => ({
      run,
      name,
      digest,
      tags,
      grading_digest: gradingDigest,
    })),
  };
  const outcomes: Outcome[] = [];
  const outcomePlaces = new Map<string, number>();
  const outcomeOf = (unit: UnitFacts) => {
    const cells = OUTCOME_FIELDS.map((field) => cellOf(unit, field));
    const named = () => Object.fromEntries(OUTCOME_FIELDS.map((field, index) => [field, cells[index]]));
    return remembered(outcomePlaces, cells.join(), () => outcomes.push(named() as unknown as Outcome) - 1);
  };
  const keys = {
    ...byKind((kind) => {
      const places = new Map(entries[kind].map(({ name }, place) => [name, place]));
      return new Int32Array(units.map(({ key }) => places.get(key[kind]) ?? 0));
    }),
    outcome: new Int32Array(units.map(outcomeOf)),
    repeat: new Int32Array(units.map(({ key }) => key.repeat)),
  };
  const values = [];
  for (const name of columns) {
    const read = name === TOOL_RETRIES ? await retriesReader(store, run) : valueReader(name);
    values.push(new Float64Array(units.map((unit) => (unit.status.status === "scored" ? read(unit) : Number.NaN))));
  }
  return { runs: [{ run, createdMs: Date.parse(createdAt) }], entries, outcomes, keys, values };
}

function valueReader(name: string): (unit: UnitFacts) => number {
  if (name === SHARED) return ({ sharedFrom }) => (sharedFrom ? 1 : Number.NaN);
  const terms = termsOf(name);
  if (!terms) return ({ grade }) => Number(grade?.measures?.[name] ?? Number.NaN);
  return (unit) => terms.reduce((sum, term) => sum + Number(cellOf(unit, term) ?? Number.NaN), 0);
}

async function retriesReader(store: Store, run: string): Promise<(unit: UnitFacts) => number> {
  await store.use(["tool_calls"]);
  const rows = await store.select<{ unit: string; retries: number }>(
    retriesIn(`(FROM tool_calls WHERE run = ${sqlString(run)})`),
  );
  const retries = new Map(rows.map(({ unit, retries }) => [unit, retries]));
  return (unit) => (cellOf(unit, "tool_errors") === null ? undefined : retries.get(unit.key.unit)) ?? Number.NaN;
}
