import { join } from "node:path";
import type { Selection } from "../../catalog/filters.ts";
import { loadCatalog } from "../../catalog/project.ts";
import { type SuppliedChecks, withCustomChecks } from "../../grade/custom/supplied.ts";
import type { Grants } from "../../plan/grants.ts";
import { defaultRunName, makePlan, type Plan, type Unit } from "../../plan/plan.ts";
import { pilotUnits } from "../../plan/rounds.ts";
import { parseShard, type Shard } from "../../plan/shard.ts";
import { type History, readHistories } from "../../results/history.ts";
import type { PlanRecord } from "../../results/records.ts";
import { RESULTS_FOLDER, RunFolder, requireRunName } from "../../results/run-folder.ts";
import { lockRun, type RunLock } from "../../results/run-lock.ts";
import { readShards } from "../../results/saved-shards.ts";
import { statesOf, type UnitState } from "../unit-state.ts";
import { checkGrants } from "./check-grants.ts";
import { withServableTasks } from "./leave-out.ts";
import { requireStorable } from "./limits.ts";
import { extendPlan, planRecordOf } from "./plan-record.ts";
import { type Share, shareOf } from "./share.ts";
import { requireSameCache, withRememberedCache } from "./web-cache.ts";
import { withoutJudges } from "./without-judges.ts";

export interface RunRequest extends Selection {
  project: string;
  name?: string;
  /** Run only this many units of each pair. */
  pilot?: number;
  /** Such as `1/4`. Without it, a resume runs the shards that were started in this folder. */
  shard?: string;
  /** Unlike the selection, never remembered. */
  grants?: Grants;
  customChecks?: SuppliedChecks;
}

/** A plan set against what its run already holds. Nothing has been written yet, and no one else can start the run. */
export interface PreparedRun extends Disposable {
  plan: Plan;
  record: PlanRecord;
  folder: RunFolder;
  lock: RunLock;
  states: Map<string, UnitState>;
  share: Share;
  /** The units of its share that need an attempt or a grade, in order. */
  todo: Unit[];
}

export async function prepareRun({
  project,
  name,
  pilot,
  shard: shardText,
  grants,
  customChecks,
  ...given
}: RunRequest): Promise<PreparedRun> {
  if (name !== undefined) requireRunName("--name", name);
  const shard = shardText === undefined ? undefined : parseShard(shardText);
  const resultsPath = join(project, RESULTS_FOLDER);
  const saved = name === undefined ? undefined : new RunFolder(resultsPath, name).readPlan();
  const selection = {
    ...saved?.selection,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  const catalog = await loadCatalog(project, selection);
  if (customChecks) catalog.tasks = catalog.tasks.map((task) => withCustomChecks(task, customChecks));
  const scorable = selection.judge === false ? withoutJudges(catalog) : catalog;
  const plan = makePlan(withServableTasks(scorable, grants), selection.repeats, withRememberedCache(grants, saved));
  const folder = new RunFolder(resultsPath, name ?? defaultRunName(plan));

  return preparePlan(plan, folder, { selection, pilot, shard });
}

export async function preparePlan(
  plan: Plan,
  folder: RunFolder,
  { selection = {}, pilot, shard }: { selection?: Selection; pilot?: number; shard?: Shard } = {},
): Promise<PreparedRun> {
  checkGrants(plan);
  using held = new DisposableStack();
  const shards = shard ? [shard] : readShards(folder);
  const lock = held.use(await lockRun(folder, shards.length === 1 ? shards[0] : undefined));
  const histories = readHistories(folder);
  const saved = folder.readPlan();
  const fresh = planRecordOf(folder, plan, selection);
  if (saved && histories.values().some(hasResult)) requireSameCache(saved, fresh);
  const record = saved ? extendPlan(saved, fresh, (unit) => hasResult(histories.get(unit))) : fresh;
  requireStorable(record);
  const states = statesOf(record, histories);
  const share = shareOf(folder, record, shards);
  const todo = (pilot ? pilotUnits(plan.units, pilot) : plan.units).filter(
    (unit) => share.has(unit.id) && canAdvance(states.get(unit.id)),
  );
  held.move();
  return { plan, record, folder, lock, states, share, todo, [Symbol.dispose]: lock[Symbol.dispose] };
}

/** An attempt that cannot be read may have one. */
function hasResult(history: History = []): boolean {
  const latest = history.at(-1);
  return latest !== undefined && (!latest.fault || latest.isDamaged === true);
}

function canAdvance(state: UnitState | undefined): boolean {
  return !state || state.needs === "attempt" || state.needs === "grade";
}
