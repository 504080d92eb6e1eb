import { statSync } from "node:fs";
import type * as z from "zod";
import { InputError, messageOf } from "../../support/errors.ts";
import { jsonOrProblem } from "../../support/json.ts";
import { excessOfJson } from "../../support/json-limits.ts";
import { Problems } from "../problems.ts";
import { MAX_TASKS, requireFewTasks } from "../tasks/limits.ts";
import { explainIssues } from "../yaml/schema-issues.ts";
import { sampleOf } from "./sample.ts";
import { DATA_LIMIT, readText, requireSize } from "./text-file.ts";

/** One record of a data set, with its keys in lower case. */
export interface Row {
  /** The file, and the line or number of the row. */
  place: string;
  fields: Record<string, unknown>;
}

/** The rows of a JSONL, JSON or Parquet file, or nothing unless it has these columns, which are given in lower case. */
export async function rowsWith(path: string, columns: readonly string[]): Promise<Row[] | undefined> {
  if (!/\.(jsonl?|ndjson|parquet)$/i.test(path)) return undefined;
  const isParquet = /\.parquet$/i.test(path);
  // Parquet names its columns in its footer.
  const sample = sampleOf(path).toLowerCase();
  if (!columns.every((name) => sample.includes(isParquet ? name : `"${name}"`))) return undefined;
  requireSize(path, statSync(path).size, DATA_LIMIT);

  const rows = isParquet ? numbered(path, await readParquet(path)) : readJsonRows(path);
  return rows.some(({ fields }) => columns.every((name) => name in fields)) ? rows : undefined;
}

/** Validates every row, reporting all problems at once. `idOf` must tell the rows apart. */
export function parseRows<Schema extends z.ZodType>(
  rows: readonly Row[],
  schema: Schema,
  idOf: (row: z.output<Schema>) => string,
): z.output<Schema>[] {
  const problems = new Problems();
  const places = new Map<string, string>();
  const parsed = rows.flatMap(({ place, fields }) => {
    const result = schema.safeParse(fields, { reportInput: true });
    if (!result.success) {
      for (const { path, message } of explainIssues(result.error.issues, schema)) {
        problems.add(new InputError(`${place}: ${path.join(".")}: ${message}`));
      }
      return [];
    }
    const id = idOf(result.data);
    if (places.has(id)) {
      problems.add(
        new InputError(`${place}: the id "${id}" is already used at ${places.get(id)}. Remove one of them.`),
      );
    } else places.set(id, place);
    return [result.data];
  });
  problems.throwIfAny();
  return parsed;
}

/** People give either ending to a list, to a single object and to an object on each line. */
function readJsonRows(path: string): Row[] {
  const text = readText(path, DATA_LIMIT);
  const excess = excessOfJson(text);
  if (excess) throw new InputError(`${path}: ${excess}. Correct it, or split it.`);
  const lines = linesOf(text)
    .take(MAX_TASKS + 1)
    .toArray();
  if (!/^\{.*\}$/s.test(lines[0]?.line ?? "")) return numbered(path, [requireJson(path, text)].flat());
  requireFewTasks(path, lines.length);
  return lines.map(({ line, number }) => rowOf(`${path}:${number}`, requireJson(`${path}:${number}`, line)));
}

/** Those that are not blank, trimmed. */
function* linesOf(text: string): Generator<{ line: string; number: number }> {
  let number = 0;
  for (const [ended] of text.matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    const line = ended.trim();
    number++;
    if (line) yield { line, number };
  }
}

function requireJson(place: string, text: string): unknown {
  const { value, problem } = jsonOrProblem(text);
  if (problem) throw new InputError(`${place}: ${problem}. Correct it, or download the file again.`);
  return value;
}

async function readParquet(path: string): Promise<unknown[]> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  try {
    // DuckDB would take the brackets in a folder's name for a pattern.
    const literal = path.replace(/[*?[]/g, "[$&]");
    const rows = "FROM read_parquet($1, hive_partitioning = false)";
    const counted = await connection.runAndReadAll(`SELECT count(*) ${rows}`, [literal]);
    requireFewTasks(path, Number(counted.value(0, 0)));
    const result = await connection.runAndReadAll(rows, [literal]);
    return result.getRowObjectsJson();
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path}: cannot be read as Parquet (${messageOf(error)}). Download the file again.`);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function numbered(path: string, values: unknown[]): Row[] {
  requireFewTasks(path, values.length);
  return values.map((value, index) => rowOf(`${path}: row ${index + 1}`, value));
}

function rowOf(place: string, value: unknown): Row {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return { place, fields: Object.fromEntries(entries.map(([key, field]) => [key.trim().toLowerCase(), field])) };
}
