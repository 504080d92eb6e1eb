import type { PlanEntry, PlanRecord } from "../results/records.ts";

const AXES = { models: "model", harnesses: "harness", tasks: "task" } as const;
const AXIS_NAMES = Object.keys(AXES) as (keyof typeof AXES)[];

/**
 * Why two plans are not parts of one run, if they are not. Parts define each name alike, and are copies of one plan or
 * were split along its models, its harnesses or its tasks.
 */
export function planClash(ours: PlanRecord, theirs: PlanRecord): string | undefined {
  let splits = 0;
  for (const axis of AXIS_NAMES) {
    const digests = new Map(ours[axis].map(({ name, digest }) => [name, digest]));
    const shared = theirs[axis].filter(({ name }) => digests.has(name));
    const changed = shared.find(({ name, digest }) => digests.get(name) !== digest);
    if (changed) return `defines the ${AXES[axis]} "${changed.name}" in another way`;
    if (shared.length < Math.min(digests.size, theirs[axis].length)) splits++;
  }
  if (splits > 1 && ours.createdAt !== theirs.createdAt) return "has another plan";
}

/** What the user chose and granted here stays. */
export function mergePlans(ours: PlanRecord, theirs: PlanRecord): PlanRecord {
  const union = <Entry extends PlanEntry>(...lists: Entry[][]) => [
    ...new Map(lists.flat().map((entry) => [entry.name, entry])).values(),
  ];
  const known = new Set(ours.units.map(({ unit }) => unit));
  const grading = new Map(theirs.tasks.map(({ name, gradingDigest }) => [name, gradingDigest]));
  const added = theirs.units.filter(({ unit }) => !known.has(unit));
  // Shards plan the same units. The one that began first gives the date and the order, whichever is imported first.
  const areShards = added.length === 0 && theirs.units.length === known.size;
  const first = areShards && theirs.createdAt < ours.createdAt ? theirs : ours;
  return {
    ...ours,
    createdAt: first.createdAt,
    models: union(first.models, theirs.models, ours.models),
    harnesses: union(first.harnesses, theirs.harnesses, ours.harnesses),
    tasks: union(first.tasks, theirs.tasks, ours.tasks).map((task) => ({
      ...task,
      gradingDigest: grading.get(task.name) ?? task.gradingDigest,
    })),
    units: [...first.units, ...added],
  };
}
