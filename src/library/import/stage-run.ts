import { constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { isPlain, readForeign, requireFile } from "../../results/foreign-file.ts";
import { gradedDifferently, joinFacts, type PlanEntry, type PlanRecord } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { listChanges } from "../../results/run-state.ts";
import { Store } from "../../results/store.ts";
import { TABLE_NAMES } from "../../results/tables/views.ts";
import { ContentStore } from "../../support/content-store.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { planSchema, recordSchema } from "./schemas.ts";

/** Attempts come first, so that a grade or a label never arrives before what it is about. */
export function recordFilesOf(folder: RunFolder): string[] {
  const records = folder.listRecords().sort((a, b) => a.attempt - b.attempt || a.grade - b.grade);
  return [...records.map(({ file }) => file), ...folder.listLabels()];
}

/**
 * Checks a run, and copies into `staged` all that neither it nor `target` holds yet. It changes nothing else, and gives
 * the number of records that are new.
 */
export async function stageRun(source: RunFolder, target: RunFolder, staged: RunFolder): Promise<number> {
  const [hasRecords, hasEvidence] = [source.recordsPath, source.evidencePath].map((path) => isPlain(path, "folder"));
  // In this order, a run that is still going gives each record with its evidence and its place in the plan.
  const files = hasRecords ? recordFilesOf(source) : [];
  const evidence = hasEvidence ? readdirSync(source.evidencePath) : [];
  const theirs = readForeign(source.planPath, planSchema, "a plan") as unknown as PlanRecord;
  const ours = staged.readPlan() ?? target.readPlan();
  const refuse = (reason: string, remedy = "Import it under another name") =>
    new InputError(
      `${source.path}: is not the run "${target.run}" that is already here: it ${reason}. ${remedy}: matrix import ${source.path} --as NAME`,
    );
  const clash = ours && planClash(ours, theirs);
  if (clash) throw refuse(clash);

  const held = new Map(
    [target, staged].flatMap((folder) => recordFilesOf(folder).map((file) => [file, join(folder.recordsPath, file)])),
  );
  const keys = new Map(theirs.units.map((key) => [key.unit, key]));
  for (const file of files) {
    const [path, twin] = [join(source.recordsPath, file), held.get(file)];
    const key = keys.get(readForeign(path, recordSchema(file), "a record").unit);
    if (!key) throw new InputError(`${path}: is of a unit that the plan does not list. Remove it.`);
    if (twin && !readFileSync(twin).equals(readFileSync(path))) {
      throw refuse(`has other results for ${key.model} × ${key.harness} × ${key.task}`);
    }
  }
  const fresh = files.filter((file) => !held.has(file));
  const planned = new Set(ours?.units.map(({ unit }) => unit));
  if (ours && fresh.length === 0 && theirs.units.every(({ unit }) => planned.has(unit))) return 0;

  // A later copy of the same run may have been graded again, but two parts must not be graded in two ways.
  const offered = new Set(files);
  const isLaterCopy = held.keys().every((file) => offered.has(file) || file.endsWith(".label.json"));
  const regraded = ours && !isLaterCopy && gradedDifferently(ours, theirs);
  if (regraded) throw refuse(`grades the task "${regraded}" in another way`, "Regrade both alike, or use another name");

  await staged.savePlan({ ...(ours ? mergePlans(ours, theirs) : theirs), run: target.run });
  const attemptOf = (file: string) => file.split(".", 2).join(".");
  const attempts = new Set(fresh.filter((file) => file.endsWith(".attempt.json")).map(attemptOf));
  const starts = new Set(theirs.tasks.map(({ digest }) => basename(source.startPath(digest))));
  const isNewStart = (file: string) => starts.has(file) && !existsSync(join(target.evidencePath, file));
  const isOfNewAttempt = (file: string) => attempts.has(attemptOf(file)) && !file.endsWith(".tmp");
  for (const file of evidence.filter((file) => isOfNewAttempt(file) || isNewStart(file))) {
    await copy(source.evidencePath, staged.evidencePath, file);
  }
  if (attempts.size > 0) await copyContent(source, new ContentStore(staged.content.path, target.content.sharedPath));
  for (const file of fresh) await copy(source.recordsPath, staged.recordsPath, file);
  return fresh.length;
}

/** Each file is checked against its name, so none can take the place of what other runs share. */
async function copyContent({ content }: RunFolder, store: ContentStore): Promise<void> {
  using batch = store.batch();
  for (const digest of isPlain(content.path, "folder") ? content.list() : []) {
    requireFile(content.pathOf(digest));
    await batch.add(content.read(digest), digest);
  }
  await batch.commit();
}

async function copy(from: string, to: string, file: string): Promise<void> {
  requireFile(join(from, file));
  await copyFile(join(from, file), join(to, file), constants.COPYFILE_FICLONE);
  await chmod(join(to, file), 0o644);
}

/** The source can still be copied again, so damage that a query would pass over is refused here. */
export async function requireLoadable(parts: readonly RunFolder[], staged: RunFolder): Promise<void> {
  try {
    using store = new Store([], [listChanges(staged)], {}, (damage) => {
      throw damage;
    });
    await store.use(TABLE_NAMES);
    for (const { unit, attempt, grade } of staged.listRecords()) {
      if (grade === 0 && existsSync(staged.evidencePaths(unit, attempt).workspace)) {
        using _whole = staged.openWorkspace(unit, attempt, "/");
      }
    }
  } catch (error) {
    const source = parts.map(({ path }) => path).join(" or ");
    const reason = messageOf(error).replaceAll(staged.path, source);
    throw new InputError(`${source}: holds a file that cannot be read. Copy the results again. ${reason}`);
  }
}

const AXES = { models: "model", harnesses: "harness", tasks: "task" } as const;
const AXIS_NAMES = Object.keys(AXES) as (keyof typeof AXES)[];

/**
 * Why two plans are not parts of one run, if they are not. Parts define each name alike, and are copies of one plan or
 * were split along its models, its harnesses or its tasks.
 */
function planClash(ours: PlanRecord, theirs: PlanRecord): string | undefined {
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
function mergePlans(ours: PlanRecord, theirs: PlanRecord): PlanRecord {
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
    facts: joinFacts(theirs.facts, ours.facts),
    harnesses: union(first.harnesses, theirs.harnesses, ours.harnesses),
    tasks: union(first.tasks, theirs.tasks, ours.tasks).map((task) => ({
      ...task,
      gradingDigest: grading.get(task.name) ?? task.gradingDigest,
    })),
    units: [...first.units, ...added],
  };
}
