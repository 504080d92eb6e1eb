import { digestOfBytes } from "../support/digest.ts";
import { InputError } from "../support/errors.ts";

/** The `index`-th of `count` parts of a run, from 1. */
export interface Shard {
  index: number;
  count: number;
}

interface Placed {
  unit: string;
  task: string;
  repeat: number;
}

export function parseShard(text: string): Shard {
  const [index, count] = /^\s*(\d{1,7})\s*\/\s*(\d{1,7})\s*$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index && count && index <= count) return { index, count };
  throw new InputError(`--shard ${text}: give I/N with I from 1 to N, such as 1/4 for the first of four.`);
}

export function shardName({ index, count }: Shard): string {
  return `${index}/${count}`;
}

/**
 * The ids of the units in these shards. Shards differ in size by at most one, and depend on the set of units alone.
 * Each is a stretch of the rounds (a task and repeat, across all pairs) in an order as good as random. So it loads every
 * provider alike, builds few of the tasks' images and, if it is missing, costs every pair the same tasks.
 */
export function unitsInShards(units: readonly Placed[], shards: readonly Shard[]): Set<string> {
  const rounds = Map.groupBy(units, ({ task, repeat }) => `${task}#${repeat}`);
  const places = new Map([...rounds].map(([name, round]) => [`${digestOfBytes(name)} ${name}`, round]));
  const ids = [...places.keys()].sort().flatMap((place) => (places.get(place) ?? []).map(({ unit }) => unit).sort());
  const boundary = (index: number, count: number) => Math.ceil((ids.length * index) / count);
  return new Set(shards.flatMap(({ index, count }) => ids.slice(boundary(index - 1, count), boundary(index, count))));
}
