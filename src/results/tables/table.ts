import type { Usage } from "../../gateway/record/trajectory.ts";
import type { Attribution } from "../../grade/attribution/labels.ts";
import type { Fault } from "../records.ts";

/** No lists: DuckDB 1.0 cannot read a column of empty ones that a newer version wrote. */
type SqlType = "VARCHAR" | "BOOLEAN" | "INTEGER" | "BIGINT" | "DOUBLE" | "TIMESTAMP" | "JSON";

export type Columns<Item> = Record<string, readonly [type: SqlType, read: (item: Item) => unknown]>;

/** How one kind of file becomes rows. */
export interface Table<Source> {
  types: Record<string, SqlType>;
  rowsOf(source: Source): Record<string, unknown>[];
}

export function defineTable<Source, Item>(itemsOf: (source: Source) => Item[], columns: Columns<Item>): Table<Source> {
  const entries = Object.entries(columns);
  return {
    types: Object.fromEntries(entries.map(([name, [type]]) => [name, type])),
    rowsOf: (source) =>
      itemsOf(source).map((item) => {
        const row: Record<string, unknown> = {};
        for (const [name, [, read]] of entries) row[name] = read(item);
        return row;
      }),
  };
}

export const attemptKeyColumns: Columns<{ run: string; unit: string; attempt: number }> = {
  run: ["VARCHAR", (item) => item.run],
  unit: ["VARCHAR", (item) => item.unit],
  attempt: ["INTEGER", (item) => item.attempt],
};

export const faultColumns: Columns<{ fault: Fault | null }> = {
  fault: ["VARCHAR", (item) => item.fault?.cause],
  fault_message: ["VARCHAR", (item) => item.fault?.message],
};

export const attributionColumns: Columns<Attribution> = {
  label: ["VARCHAR", (item) => item.label],
  step: ["INTEGER", (item) => item.step],
  detail: ["VARCHAR", (item) => excerpt(item.detail)],
};

export function usageColumns<Item>(usageOf: (item: Item) => Usage | undefined): Columns<Item> {
  return {
    input_tokens: ["BIGINT", (item) => usageOf(item)?.inputTokens],
    cache_read_tokens: ["BIGINT", (item) => usageOf(item)?.cacheReadTokens],
    cache_write_tokens: ["BIGINT", (item) => usageOf(item)?.cacheWriteTokens],
    output_tokens: ["BIGINT", (item) => usageOf(item)?.outputTokens],
    reasoning_tokens: ["BIGINT", (item) => usageOf(item)?.reasoningTokens],
    cost_usd: ["DOUBLE", (item) => usageOf(item)?.costUsd],
  };
}

const MAX_TEXT_LENGTH = 2000;

/** The tables keep the start of a long text, so that they stay small. The evidence keeps all of it. */
export function excerpt(text: string | null | undefined): string | null | undefined {
  if (!text || text.length <= MAX_TEXT_LENGTH) return text;
  return `${text.slice(0, MAX_TEXT_LENGTH)}… [${text.length - MAX_TEXT_LENGTH} more characters]`;
}
