import { digestOfBytes } from "../support/digest.ts";
import { InputError } from "../support/errors.ts";

/** The `index`-th of `count` parts of a run, from 1. */
export interface Shard {
  index: number;
  count: number;
}

interface Placed {
  unit: string;
  harness: string;
  task: string;
  repeat: number;
}

/** The same for the units that differ only in their model. */
export function acrossModels({ harness, task, repeat }: Omit<Placed, "unit">): string {
  return `${harness} ${repeat} ${task}`;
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
 * Where an edge would part the models' units of a harness in `modelless`, they follow their first, so that it runs once.
 */
export function unitsInShards(
  units: readonly Placed[],
  shards: readonly Shard[],
  modelless: ReadonlySet<string> = new Set(),
): Set<string> {
  const rounds = Map.groupBy(units, ({ task, repeat }) => `${task}#${repeat}`);
  const places = new Map([...rounds].map(([name, round]) => [`${digestOfBytes(name)} ${name}`, round]));
  const ordered = [...places.keys()]
    .sort()
    .flatMap((place) => (places.get(place) ?? []).sort((a, b) => (a.unit < b.unit ? -1 : 1)));
  const boundary = (index: number, count: number) => Math.ceil((ordered.length * index) / count);
  const own = new Set(
    shards.flatMap(({ index, count }) =>
      ordered.slice(boundary(index - 1, count), boundary(index, count)).map(({ unit }) => unit),
    ),
  );
  const groups = Map.groupBy(
    ordered.filter(({ harness }) => modelless.has(harness)),
    acrossModels,
  );
  for (const [first, ...others] of groups.values()) {
    const isOwn = first && own.has(first.unit);
    for (const { unit } of others) isOwn ? own.add(unit) : own.delete(unit);
  }
  return own;
}
