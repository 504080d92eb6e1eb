import { statSync } from "node:fs";
import type { z } from "zod";
import { InputError, messageOf } from "../../errors.ts";
import { Problems } from "../problems.ts";
import { explainIssues } from "../schema-issues.ts";
import { readText } from "../yaml-file.ts";
import { sampleOf } from "./sample.ts";

/** One record of a data set, with its keys in lower case. */
export interface Row {
  /** The file, and the line or number of the row. */
  place: string;
  fields: Record<string, unknown>;
}

const MAX_BYTES = 500 * 2 ** 20;

/** The rows of a JSONL, JSON or Parquet file, or nothing unless it has these columns, which are given in lower case. */
export async function rowsWith(path: string, columns: readonly string[]): Promise<Row[] | undefined> {
  if (!/\.(jsonl?|ndjson|parquet)$/i.test(path)) return undefined;
  const isParquet = /\.parquet$/i.test(path);
  // Parquet names its columns in its footer.
  const sample = sampleOf(path).toLowerCase();
  if (!columns.every((name) => sample.includes(isParquet ? name : `"${name}"`))) return undefined;
  if (statSync(path).size > MAX_BYTES) throw new InputError(`${path}: is over 500 MB. Split it.`);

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
  const text = readText(path);
  const lines = text.split(/\r\n?|\n/);
  const isByLine = /^\s*\{.*\}\s*$/s.test(lines.find((line) => line.trim()) ?? "");
  if (!isByLine) return numbered(path, [parseJson(path, text)].flat());
  return lines.flatMap((line, index) => {
    const place = `${path}:${index + 1}`;
    return line.trim() ? rowOf(place, parseJson(place, line.trim())) : [];
  });
}

function parseJson(place: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InputError(`${place}: is not JSON (${messageOf(error)}). Correct it, or download the file again.`);
  }
}

async function readParquet(path: string): Promise<unknown[]> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  try {
    // DuckDB would take the brackets in a folder's name for a pattern.
    const literal = path.replace(/[*?[]/g, "[$&]");
    const result = await connection.runAndReadAll("FROM read_parquet($1, hive_partitioning = false)", [literal]);
    return result.getRowObjectsJson();
  } catch (error) {
    throw new InputError(`${path}: cannot be read as Parquet (${messageOf(error)}). Download the file again.`);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function numbered(path: string, values: unknown[]): Row[] {
  return values.map((value, index) => rowOf(`${path}: row ${index + 1}`, value));
}

function rowOf(place: string, value: unknown): Row {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return { place, fields: Object.fromEntries(entries.map(([key, field]) => [key.trim().toLowerCase(), field])) };
}
