import { rm } from "node:fs/promises";
import { type Shard, shardName, unitsInShards } from "../../plan/shard.ts";
import type { PlanRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { requireIdle } from "../../results/run-lock.ts";
import { readShards, type SavedShard, saveShard, shardPath, shardsPath } from "../../results/saved-shards.ts";
import { digestOfBytes } from "../../support/digest.ts";
import { InputError } from "../../support/errors.ts";

/** The part of a run that one start answers for. */
export interface Share {
  /** None if it is the whole run. */
  shards: SavedShard[];
  /** Of the run's units. */
  fraction: number;
  has(unit: string): boolean;
}

/** The split is of all that the run has planned, so filters that pick a part of it move no unit to another shard. */
export function shareOf(folder: RunFolder, { units, harnesses }: PlanRecord, chosen: readonly Shard[]): Share {
  if (chosen.length === 0) return { shards: [], fraction: 1, has: () => true };
  const ids = units.map(({ unit }) => unit);
  const of = digestOfBytes(ids.sort().join());
  const shards = chosen.map(({ index, count }) => ({ index, count, of }));
  for (const shard of shards) requireSameSplit(folder, shard);
  const modelless = new Set(harnesses.flatMap(({ name, callsNoModel }) => (callsNoModel ? name : [])));
  const own = unitsInShards(units, shards, modelless);
  return { shards, fraction: own.size / units.length, has: (unit) => own.has(unit) };
}

/** Notes a new shard for a resume. Of two starts that clash and come at once, at least one then sees the other. */
export async function rememberShare(folder: RunFolder, { shards }: Share): Promise<void> {
  const [shard] = shards;
  if (!shard || shards.length > 1) return;
  const isNew = !readShards(folder).some((saved) => shardName(saved) === shardName(shard));
  if (isNew) await saveShard(folder, shard);
  try {
    requireSameSplit(folder, shard);
    await requireIdle(folder);
  } catch (error) {
    if (isNew) await rm(shardPath(folder, shard));
    throw error;
  }
}

/** Another split would give a shard units that one elsewhere has run, and their results could never be merged. */
function requireSameSplit(folder: RunFolder, { count, of }: SavedShard): void {
  const other = readShards(folder).find((saved) => saved.count !== count || saved.of !== of);
  if (!other) return;
  const change =
    other.count === count ? "has other units than when it was split" : `was split in ${other.count}, not ${count}`;
  throw new InputError(
    `The run "${folder.run}" ${change}. Undo the change, or give another --name. ` +
      `To split it anew, import every shard's results here and delete ${shardsPath(folder)}.`,
  );
}
