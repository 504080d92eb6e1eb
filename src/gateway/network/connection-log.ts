import type { Connection } from "../trajectory.ts";

const MAX_IN_ORDER = 10_000;
const MAX_ENTRIES = 20_000;

/** Every connection in order at first, and then a count for each destination, so that a flood hides nothing. */
export class ConnectionLog {
  readonly entries: Connection[] = [];
  readonly #latest = new Map<string, Connection>();

  /** False if there is no room for it, in which case it must not be made. */
  add(connection: Connection): boolean {
    const key = `${connection.host} ${connection.port} ${connection.allowed}`;
    const same = this.#latest.get(key);
    if (same && this.entries.length >= MAX_IN_ORDER) {
      same.repeats = (same.repeats ?? 0) + 1;
      return true;
    }
    if (this.entries.length >= MAX_ENTRIES) return false;
    this.entries.push(connection);
    this.#latest.set(key, connection);
    return true;
  }
}
