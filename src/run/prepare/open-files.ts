import { InputError } from "../../errors.ts";

/** A channel, a connection to the provider, and a file that is being written. */
const FILES_PER_UNIT = 3;
const FILES_OF_RUNNER = 64;
/** No system allows fewer, so a small run need not ask. */
const LOWEST_LIMIT = 256;

interface Report {
  userLimits?: { open_files: { soft: number | "unlimited" } };
}

/** Running out of them halfway would lose paid work. Node.js has already raised its own limit as far as it may. */
export function requireOpenFiles(unitsAtOnce: number): void {
  const needed = FILES_OF_RUNNER + FILES_PER_UNIT * unitsAtOnce;
  if (needed <= LOWEST_LIMIT) return;
  const limit = (process.report.getReport() as Report).userLimits?.open_files.soft;
  if (typeof limit !== "number" || needed <= limit) return;
  const allowed = Math.floor((limit - FILES_OF_RUNNER) / FILES_PER_UNIT);
  throw new InputError(
    `--concurrency: ${unitsAtOnce} units at once need ${needed} open files, and this process may have ${limit}. ` +
      `Raise the hard limit (ulimit -Hn), or give --concurrency ${allowed}.`,
  );
}
