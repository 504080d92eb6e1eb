import { digestOf } from "../support/digest.ts";
import type { StoredUnit } from "./stored-unit.ts";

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

const MAX_PART_LENGTH = 64;

/** Names joined by `__`, safe on any file system. A name that had to change gets a digest, so that two never meet. */
export function fileName(...names: string[]): string {
  const parts = names.map((name) => {
    const plain = name.replace(/[^\w.@+-]|^[._]|__|_$/g, "-").slice(0, MAX_PART_LENGTH);
    return plain === name ? name : `${plain}-${digestOf(name).slice(0, 6)}`;
  });
  return parts.join("__");
}
