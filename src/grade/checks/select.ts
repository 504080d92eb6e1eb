import { type Expectation, type JsonStep, parseJsonPath } from "../../catalog/grading/expectation.ts";
import { messageOf } from "../../support/errors.ts";
import { isObject } from "../../support/json.ts";
import { cutMiddle, quote } from "../text.ts";
import { isEqual } from "./compare.ts";

const MAX_CSV_LINES = 1_000_000;
const MAX_CSV_CELLS = 10_000_000;

export type Selected = { value: unknown } | { problem: string };

export function selectJson(root: unknown, path: string): Selected {
  if (root === undefined) return { problem: "is not valid JSON" };
  const value = follow(root, parseJsonPath(path) ?? []);
  return value === undefined ? { problem: `has nothing at ${path}` } : { value };
}

function follow(value: unknown, [step, ...rest]: JsonStep[]): unknown {
  if (step === undefined) return value;
  if (isObject(value)) {
    if (step === null) return follow(Object.values(value), [step, ...rest]);
    return Object.hasOwn(value, step) ? follow(value[step], rest) : undefined;
  }
  if (!Array.isArray(value)) return undefined;
  if (step === null) return value.map((item) => follow(item, rest) ?? null);
  return Number.isInteger(Number(step)) ? follow(value.at(Number(step)), rest) : undefined;
}

export async function selectCsv(text: string, expectation: Expectation): Promise<Selected> {
  const { where, column } = expectation.csv ?? {};
  const { parse } = await import("csv-parse/sync");
  let table: string[][];
  try {
    const delimiter = delimiterOf(text);
    if (hasMore(text, "\n", MAX_CSV_LINES) || hasMore(text, delimiter, MAX_CSV_CELLS)) {
      return { problem: `has over ${MAX_CSV_LINES} lines or ${MAX_CSV_CELLS} cells` };
    }
    table = parse(text, { delimiter, trim: true, skip_empty_lines: true, skip_records_with_empty_values: true });
  } catch (error) {
    return { problem: `is not valid CSV: ${cutMiddle(messageOf(error), 240)}` };
  }

  const [header = [], ...allRows] = table;
  const indexOf = (name: string) =>
    header.includes(name)
      ? header.indexOf(name)
      : header.findIndex((cell) => cell.toLowerCase() === name.toLowerCase());
  const absent = [column ?? [], Object.keys(where ?? {})].flat().find((name) => indexOf(name) < 0);
  if (absent !== undefined) return { problem: `has no column "${absent}" among ${quote(header)}` };

  const rules = { typed: false, ignore_case: expectation.ignore_case };
  const conditions = Object.entries(where ?? {}).map(([name, value]) => [indexOf(name), value] as const);
  const rows = allRows.filter((row) => conditions.every(([index, value]) => isEqual(row[index], value, rules)));
  if (column === undefined) {
    const spellings = new Map(keysExpected(expectation).map((key) => [indexOf(key), key]));
    return {
      value: rows.map((row) => Object.fromEntries(header.map((name, at) => [spellings.get(at) ?? name, row[at]]))),
    };
  }
  const cells = rows.map((row) => row[indexOf(column)]);
  if (!where) return { value: cells };
  return cells.length === 1
    ? { value: cells[0] }
    : { problem: `has ${cells.length} rows with ${quote(where)}, not one` };
}

/** Rows are keyed as the check spells their columns, so that the header's letter case does not matter. */
function keysExpected({ equals, contains, contains_any, not_contains }: Expectation): string[] {
  const rows: unknown[] = [equals, contains, contains_any, not_contains];
  return rows.flat().filter(isObject).flatMap(Object.keys);
}

function hasMore(text: string, character: string, limit: number): boolean {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0 && count <= limit; at = text.indexOf(character, at + 1)) count++;
  return count > limit;
}

/** The one that splits the header most. */
function delimiterOf(text: string): string {
  const header = (text.trimStart().split("\n", 1)[0] ?? "").slice(0, 2 ** 16).replace(/"[^"]*"/g, "");
  return [",", ";", "\t"].reduce((best, next) => (header.split(next).length > header.split(best).length ? next : best));
}
