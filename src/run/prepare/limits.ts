import { availableParallelism, totalmem } from "node:os";
import { DATA_LIMIT, requireSize } from "../../catalog/files/text-file.ts";
import type { PlanRecord } from "../../results/records.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { InputError } from "../../support/errors.ts";

/** A cluster's size cannot be read with a namespace's rights. Units that it has no room for wait, at no cost. */
const ON_A_CLUSTER = 32;

/** For work that is not admitted by measurement. Agents mostly wait, so two to a core, and a gigabyte each. */
export function defaultConcurrency(sandbox?: SandboxSettings): number {
  if (sandbox?.kind === "kubernetes") return ON_A_CLUSTER;
  return Math.max(1, Math.min(2 * availableParallelism(), Math.floor(totalmem() / 2 ** 30)));
}

/** A channel, a connection to the provider, and a file that is being written. */
const FILES_PER_UNIT = 3;
const FILES_OF_RUNNER = 64;
/** No system allows fewer, so a small run need not ask. */
const LOWEST_LIMIT = 256;

interface Report {
  userLimits?: { open_files: { soft: number | "unlimited" } };
}

/** Running out of them halfway would lose paid work. Node.js has already raised its own limit as far as it may. */
export function withinOpenFiles(unitsAtOnce: number): number {
  if (FILES_OF_RUNNER + FILES_PER_UNIT * unitsAtOnce <= LOWEST_LIMIT) return unitsAtOnce;
  return Math.min(unitsAtOnce, Math.floor((openFilesLimit() - FILES_OF_RUNNER) / FILES_PER_UNIT));
}

function openFilesLimit(): number {
  const limit = (process.report.getReport() as Report).userLimits?.open_files.soft;
  return typeof limit === "number" ? limit : Infinity;
}

export function requireOpenFiles(unitsAtOnce: number): void {
  const allowed = withinOpenFiles(unitsAtOnce);
  if (allowed === unitsAtOnce) return;
  const [needed, limit] = [FILES_OF_RUNNER + FILES_PER_UNIT * unitsAtOnce, openFilesLimit()];
  throw new InputError(
    `--concurrency: ${unitsAtOnce} units at once need ${needed} open files, and this process may have ${limit}. ` +
      `Raise the hard limit (ulimit -Hn), or give --concurrency ${allowed}.`,
  );
}

/** Of a unit's JSON, beside its three names. */
const UNIT_BYTES = 75;

const LIMIT = { ...DATA_LIMIT, remedy: "Use filters to make several runs of it." };

/** A plan is written and read as one text. Long prompts or names can pass its limit before the limit on units does. */
export function requireStorable({ run, models, harnesses, tasks, units }: PlanRecord): void {
  let bytes = 0;
  for (const entry of [models, harnesses, tasks].flat()) bytes += Buffer.byteLength(JSON.stringify(entry));
  for (const { model, harness, task } of units) bytes += UNIT_BYTES + Buffer.byteLength(model + harness + task);
  requireSize(`The plan of the run "${run}"`, bytes, LIMIT);
}
