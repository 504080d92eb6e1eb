import { channel } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { DamageError, InputError, messageOf } from "../support/errors.ts";
import { RECORD_FORMAT } from "./records.ts";

/** A stored file that is missing, or is not what was written. It costs only the unit or the run that it belongs to. */
export interface Damage {
  path: string;
  /** With the path and the remedy. */
  message: string;
}

export { DamageError };

/** Any command may come upon damage, and only the command line prints, so it listens here. */
const DAMAGE_CHANNEL = channel("matrix:damage");

export function announce({ path, message }: Damage): void {
  DAMAGE_CHANNEL.publish({ path, message });
}

export function unlessDamaged<Value>(read: () => Value, onDamage = announce): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    onDamage(error);
  }
}

/** `isWhole` looks at the fields that every reader relies on. A newer format is no damage, and is refused. */
export function readStored<Stored>(path: string, isWhole: (stored: Stored) => unknown, remedy?: string): Stored {
  let stored: Stored & { format?: number };
  try {
    stored = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (error instanceof SyntaxError) throw new DamageError(path, `is damaged (${messageOf(error)})`, remedy);
    throw (error as NodeJS.ErrnoException).code === "ENOENT" ? new DamageError(path, "is missing", remedy) : error;
  }
  if ((stored?.format ?? 0) > RECORD_FORMAT) {
    throw new InputError(
      `${path}: was written by a newer matrix (format ${stored.format}). Upgrade matrix to read it.`,
    );
  }
  if (!stored || !isWhole(stored)) throw new DamageError(path, "is damaged (a part of it is missing)", remedy);
  return stored;
}
