import { join, resolve } from "node:path";
import type { Selection } from "../../catalog/filters.ts";
import { loadCatalog } from "../../catalog/project.ts";
import { type SuppliedChecks, withCustomChecks } from "../../grade/custom/supplied.ts";
import { buildGrantsOf, type Grants, splitGrants } from "../../plan/grants.ts";
import { defaultRunName, makePlan, type Plan, type Unit } from "../../plan/plan.ts";
import { pilotUnits } from "../../plan/rounds.ts";
import { parseShard } from "../../plan/shard.ts";
import { readHistories } from "../../results/history.ts";
import type { PlanRecord } from "../../results/records.ts";
import { RESULTS_FOLDER, RunFolder, requireRunName } from "../../results/run-folder.ts";
import { lockRun, type RunLock } from "../../results/run-lock.ts";
import { readShards } from "../../results/saved-shards.ts";
import type { History } from "../../results/summary.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { withSources } from "../schedule/shared-units.ts";
import type { StoppingRule } from "../schedule/stopping-rule.ts";
import { statesOf, type UnitState } from "../unit-state.ts";
import { checkGrants } from "./check-grants.ts";
import { withServableTasks } from "./leave-out.ts";
import { defaultConcurrency, requireOpenFiles, requireStorable } from "./limits.ts";
import { planWithFacts } from "./model-facts.ts";
import { extendPlan, planRecordOf } from "./plan-record.ts";
import { preflight } from "./preflight.ts";
import { type Share, shareOf } from "./share.ts";
import { requireSameCache, withRememberedCache } from "./web-cache.ts";
import { withoutJudges } from "./without-judges.ts";

/** What the user gave: the flags of `matrix run`, in camel case, or the library's options. */
export interface RunRequest extends Selection, Grants {
  project: string;
  name?: string;
  /** Run only this many units of each pair. */
  pilot?: number;
  /** Such as `1/4`. Without it, a resume runs the shards that were started in this folder. */
  shard?: string;
  concurrency?: number;
  sandbox?: SandboxSettings;
  /** In dollars. */
  maxCost?: number;
  /** A baseline to gate on, or true to decide the ranking. */
  untilDecided?: string | true;
  /** Start units that were cut off from their beginning, rather than from their recordings. */
  afresh?: boolean;
  customChecks?: SuppliedChecks;
}

interface Preparation extends RunRequest {
  /** Only the plan is wanted. */
  isDry?: boolean;
}

/**
 * A request that has been resolved, checked, and set against what its run already holds. Nothing has been written yet,
 * and no one else can start the run.
 */
export interface PreparedRun extends Pick<RunRequest, "maxCost" | "afresh">, Disposable {
  plan: Plan;
  record: PlanRecord;
  folder: RunFolder;
  lock: RunLock;
  states: Map<string, UnitState>;
  share: Share;
  /** The units of its share that need an attempt or a grade, in order. */
  todo: Unit[];
  /** Without it, the host is measured. */
  concurrency?: number;
  sandbox: SandboxSettings;
  stoppingRule?: StoppingRule;
}

export async function prepareRun(request: Preparation): Promise<PreparedRun> {
  const { project, name, customChecks } = request;
  if (name !== undefined) requireRunName("--name", name);
  const resultsPath = join(project, RESULTS_FOLDER);
  const saved = name === undefined ? undefined : new RunFolder(resultsPath, name).readPlan();
  const selection = { ...saved?.selection, ...selectionOf(request) };
  const catalog = await loadCatalog(project, selection);
  if (customChecks) catalog.tasks = catalog.tasks.map((task) => withCustomChecks(task, customChecks));
  const scorable = selection.judge === false ? withoutJudges(catalog) : catalog;
  const { grants } = splitGrants(request);
  const plan = makePlan(withServableTasks(scorable, grants), selection.repeats, withRememberedCache(grants, saved));
  const folder = new RunFolder(resultsPath, name ?? defaultRunName(plan));

  return preparePlan(plan, folder, request, selection);
}

/** The part of a request that its run remembers. Grants never are. */
function selectionOf({ models, harnesses, tasks, where, repeats, judge }: Selection): Selection {
  const all = { models, harnesses, tasks, where, repeats, judge } satisfies Record<keyof Selection, unknown>;
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

export async function preparePlan(
  defined: Plan,
  folder: RunFolder,
  { project, pilot, shard, sandbox, maxCost, afresh, ...request }: Preparation,
  selection: Selection = {},
): Promise<PreparedRun> {
  const shards = shard === undefined ? readShards(folder) : [parseShard(shard)];
  checkGrants(defined);
  using held = new DisposableStack();
  const lock = held.use(await lockRun(folder, shards.length === 1 ? shards[0] : undefined));
  const histories = readHistories(folder);
  const saved = folder.readPlan();
  const isAttempted = defined.units.every(({ id }) => hasResult(histories.get(id)));
  const plan = await planWithFacts(defined, {
    saved,
    servers: isAttempted ? "unasked" : request.isDry ? "asked" : "loading",
  });
  const fresh = planRecordOf(folder, plan, selection);
  if (saved && histories.values().some(hasResult)) requireSameCache(saved, fresh);
  const record = saved ? extendPlan(saved, fresh, (unit) => hasResult(histories.get(unit))) : fresh;
  requireStorable(record);
  const states = statesOf(record, histories);
  const share = shareOf(folder, record, shards);
  const picked = (pilot ? pilotUnits(plan.units, pilot) : plan.units).filter(
    (unit) => share.has(unit.id) && canAdvance(states.get(unit.id)),
  );
  const todo = withSources(picked, plan, record, states);
  preflight(plan, todo, { needsPrices: maxCost !== undefined });
  const concurrency = request.concurrency ?? (sandbox?.kind === "kubernetes" ? defaultConcurrency(sandbox) : undefined);
  if (concurrency) requireOpenFiles(Math.min(concurrency, todo.length));
  const preparedImages = sandbox?.preparedImages && resolve(project, sandbox.preparedImages);
  held.move();
  return {
    plan,
    record,
    folder,
    lock,
    states,
    share,
    todo,
    concurrency,
    maxCost,
    afresh,
    sandbox: { ...sandbox, ...buildGrantsOf(plan.grants), preparedImages },
    [Symbol.dispose]: lock[Symbol.dispose],
  };
}

/** An attempt that cannot be read may have one. */
function hasResult(history: History = []): boolean {
  const latest = history.at(-1);
  return latest !== undefined && (!latest.fault || latest.isDamaged === true);
}

function canAdvance(state: UnitState | undefined): boolean {
  return !state || state.needs === "attempt" || state.needs === "grade";
}
