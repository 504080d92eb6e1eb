import type { StoredUnit } from "../../results/stored-unit.ts";

export interface ExportedFile {
  /** Within the output folder. `fileName` makes one part of it from any names. */
  path: string;
  content: string;
}

/** Gets at least one unit, of any status. Throws an `InputError` if they do not suit it; `note` tells the user. */
export type Exporter = (
  units: StoredUnit[],
  note: (text: string) => void,
) => Iterable<ExportedFile> | AsyncIterable<ExportedFile>;

/** Each file's default export is its `Exporter`. */
export const EXPORT_FORMATS = {
  atif: () => import("./atif.ts"),
  gaia: () => import("../../benchmarks/gaia/export.ts"),
  pawbench: () => import("../../benchmarks/pawbench/export.ts"),
  "swe-bench": () => import("../../benchmarks/swe-bench/export.ts"),
} satisfies Record<string, () => Promise<{ default: Exporter }>>;

export type ExportFormat = keyof typeof EXPORT_FORMATS;
