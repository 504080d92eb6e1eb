import type { FileChange } from "../../grade/workspace/stored-workspace.ts";
import { attemptKeyColumns, defineTable } from "./table.ts";

export interface AttemptChange extends FileChange {
  run: string;
  unit: string;
  attempt: number;
}

export const fileTables = {
  files: defineTable((change: AttemptChange) => [change], {
    ...attemptKeyColumns,
    path: ["VARCHAR", ({ path }) => path],
    change: ["VARCHAR", ({ change }) => change],
    size: ["BIGINT", ({ size }) => size],
    // Enough to tell contents apart, at a quarter of the size.
    digest: ["VARCHAR", ({ digest }) => digest?.slice(0, 16)],
  }),
};
