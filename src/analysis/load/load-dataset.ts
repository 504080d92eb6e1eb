import type { Database } from "../../results/database.ts";
import { Store } from "../../results/store.ts";
import { at, type Dataset, KINDS, type Kind, type Outcome } from "../dataset.ts";

const ENTRY_TABLES = { model: "models", harness: "harnesses", task: "tasks" } as const;
const KEYS = [...KINDS, "outcome", "repeat"] as const;

/** The columns that `units` does not hold under their own names. */
const EXPRESSIONS: Record<string, string> = {
  tokens: "input_tokens + output_tokens",
  gaia_exact: "measures ->> 'gaia_exact'",
  gaia_lenient: "measures ->> 'gaia_lenient'",
  tool_retries: `(SELECT count(*) FILTER (retry) FROM tool_calls c WHERE c.run = u.run AND c.unit = u.unit
    HAVING count(retry) > 0)`,
};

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
    task: await readEntries(store, "task"),
  };
  const numbers = await readNumbers(
    store.database,
    `SELECT ${KINDS.map((kind) => `${kind}_key`)}, outcome_key, repeat,
      ${columns.map((name) => `if(u.status = 'scored', (${EXPRESSIONS[name] ?? name})::DOUBLE, NULL)`)}
    FROM units u
    ${KINDS.map((kind) => `JOIN (${keysQuery(kind)}) USING (run, ${kind})`).join(" ")}
    JOIN (SELECT *, (row_number() OVER (ORDER BY status, cause) - 1)::INTEGER AS outcome_key FROM (${outcomesQuery})) o
      ON o.status = u.status AND o.cause IS NOT DISTINCT FROM u.cause`,
  );
  const keys = Object.fromEntries(KEYS.map((key, index) => [key, new Int32Array(at(numbers, index))]));
  return {
    runs: runs.map(({ run }) => run),
    entries,
    outcomes,
    keys: keys as Dataset["keys"],
    values: Object.fromEntries(columns.map((name, index) => [name, at(numbers, KEYS.length + index)])),
  };
}

const outcomesQuery = "SELECT DISTINCT status, cause FROM units ORDER BY status, cause";

function keysQuery(kind: Kind): string {
  const key = `(row_number() OVER (ORDER BY run, ${kind}) - 1)::INTEGER`;
  return `SELECT run, ${kind}, ${key} AS ${kind}_key FROM ${ENTRY_TABLES[kind]}`;
}

function readEntries(store: Store, kind: Kind) {
  return store.select<Dataset["entries"][Kind][number]>(
    `SELECT run, ${kind} AS name, digest, tags ${kind === "model" ? ", scripted" : ""}
    FROM ${ENTRY_TABLES[kind]} ORDER BY run, name`,
  );
}

/** By column, without an object or array for each row. */
async function readNumbers(database: Database, sql: string): Promise<Float64Array[]> {
  const result = await database.run(sql);
  const chunks = await result.fetchAllChunks();
  const length = chunks.reduce((total, chunk) => total + chunk.rowCount, 0);
  return result.columnNames().map((_, index) => {
    const column = new Float64Array(length);
    let row = 0;
    for (const chunk of chunks) {
      const vector = chunk.getColumnVector(index);
      const count = vector.itemCount;
      for (let item = 0; item < count; item++) column[row++] = (vector.getItem(item) as number | null) ?? Number.NaN;
    }
    return column;
  });
}
