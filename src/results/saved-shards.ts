import { existsSync, readdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Shard } from "../plan/shard.ts";
import { readJson, writeJson } from "../support/atomic-file.ts";
import type { RunFolder } from "./run-folder.ts";

// A file for each shard that was started in a folder, apart from the plan: shards that share the folder then all save
// the same plan, and an import gives a run that is whole.

export interface SavedShard extends Shard {
  /** A digest of all the run's units. Shards fit together only if it and `count` agree. */
  of: string;
}

export function shardsPath(folder: RunFolder): string {
  return join(folder.path, "shards");
}

export function shardPath(folder: RunFolder, { index, count }: Shard): string {
  return join(shardsPath(folder), `${index}-of-${count}.json`);
}

export function readShards(folder: RunFolder): SavedShard[] {
  const path = shardsPath(folder);
  return (existsSync(path) ? readdirSync(path) : [])
    .filter((name) => /^\d+-of-\d+\.json$/.test(name))
    .map((name) => readJson<SavedShard>(join(path, name)))
    .sort((a, b) => a.index - b.index);
}

export async function saveShard(folder: RunFolder, shard: SavedShard): Promise<void> {
  await mkdir(shardsPath(folder), { recursive: true });
  await writeJson(shardPath(folder, shard), shard);
}
