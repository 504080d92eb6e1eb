import { setMaxListeners } from "node:events";
import { needsSandbox } from "../grade/checks/registry.ts";
import { pairOf, type Unit } from "../plan/plan.ts";
import type { SandboxBackend } from "../sandbox/sandbox.ts";
import { Crowd } from "../support/crowd.ts";
import { advance, type WhenCrowded } from "./advance.ts";
import { defaultConcurrency, withinOpenFiles } from "./prepare/limits.ts";
import type { PreparedRun } from "./prepare/prepare.ts";
import { Admission } from "./schedule/admission.ts";
import type { Brakes } from "./schedule/brakes.ts";
import { DiskGate } from "./schedule/disk-gate.ts";
import { groupedByImage } from "./schedule/image-queue.ts";
import type { Probation } from "./schedule/probation.ts";
import type { RunBudget } from "./schedule/run-budget.ts";
import { type Gate, lanesOf, schedule } from "./schedule/scheduler.ts";
import { SharedUnits } from "./schedule/shared-units.ts";
import { Spares } from "./schedule/spares.ts";
import { resumeRule } from "./schedule/stopping-rule.ts";
import type { RunEvent, RunServices } from "./services.ts";

/** A run that has room for more is better split into shards. */
const MOST_MEASURED_UNITS = 500;
/** Of the units that have ended. Those in flight when a stopping rule decides are paid for in vain. */
const UNDECIDED_SHARE = 0.25;

export interface Workplace extends RunServices {
  backend: SandboxBackend;
  brakes: Brakes;
  probation: Probation;
  budget: RunBudget | undefined;
  /** False for a unit that this back end cannot run. */
  canRun(unit: Unit): boolean;
  onEvent(event: RunEvent): void;
  /** It must abort `signal`. When a record cannot be saved, as on a full disk, going on would only waste money. */
  onFatal(error: unknown): void;
}

/** Takes each unit that is left as far as it goes, as many at a time as there is room for. It keeps `run.states` up to date. */
export async function workThrough(run: PreparedRun, workplace: Workplace): Promise<void> {
  const { states, stoppingRule } = run;
  const { brakes, probation, budget, canRun, onEvent, onFatal, ...shared } = workplace;
  const say = (reason: string) => onEvent({ type: "waiting", reason });
  const onAlone = (unit: Unit) => say(`Running ${pairOf(unit)} × ${unit.task.id} again alone, as others crowded it.`);
  const crowd = new Crowd();
  await using spares = new Spares(shared.backend, crowd);
  using admission = run.concurrency ? undefined : new Admission(spares.backend, say);
  const sharing = new SharedUnits(run);
  const drawn = new Set<Unit>();
  const crowded: Unit[] = [];
  let [inFlight, ended] = [0, 0];

  const ownStateOf = ({ id }: Unit) => (states.get(id)?.sharedFrom ? undefined : states.get(id));
  const makeSpares = (first: Unit) => {
    const waiting = run.todo
      .values()
      .filter((unit) => unit !== first && unit.model === first.model && unit.harness === first.harness)
      .filter((unit) => !ownStateOf(unit)?.hasEvidence)
      .take(Math.max(0, Math.floor(shared.gateway.concurrencyOf(first.model)) - 1));
    spares.makeFor(waiting, first, () => probation.isAwaitedFirst(first)).catch(onFatal);
  };
  const work = async (unit: Unit, whenCrowded: WhenCrowded, disk: DiskGate): Promise<"again" | undefined> => {
    const before = ownStateOf(unit);
    if (!canRun(unit) || !brakes.admit(unit, before)) return;
    if (whenCrowded === "leave" && before?.fault?.crowded === "host") return void crowded.push(unit);
    const isAwaited = probation.enter(unit) && run.todo.length > 1;
    const place = admission?.enter(unit, { needsSandbox: !before?.hasEvidence, isAwaited });
    const runBudget = budget?.open(unit);
    const signal = AbortSignal.any(
      [shared.signal, runBudget?.stopped, place?.stopped].filter((each) => each !== undefined),
    );
    setMaxListeners(0, signal);
    const own = {
      backend: place?.backend ?? shared.backend,
      runBudget,
      signal,
      onToolTurn: () => probation.pass(unit),
    };
    const services = { ...shared, ...own, crowd, onAlone, disk };
    inFlight++;
    using _images = await disk.enter(unit);
    // Only there do many units start as soon as they may.
    if (admission && !stoppingRule && !budget && probation.isAwaitedFirst(unit)) makeSpares(unit);
    const state = await advance(unit, before, services, { afresh: run.afresh && !drawn.has(unit), whenCrowded });
    inFlight--;
    states.set(unit.id, state);
    budget?.close(unit, state);
    brakes.record(unit, before, state);
    probation.leave(unit, state);
    // It goes on alone. If it is killed then too, the host is too small for it.
    const wasKilled = state.fault?.crowded === "memory" && before?.fault?.crowded !== "memory";
    if (place) admission?.leave(place, wasKilled);
    if (run.afresh && state.history.slice(before?.history.length).some(({ isDraw }) => isDraw)) drawn.add(unit);

    const mayGoOn = !shared.signal.aborted && (state.needs === "attempt" || state.needs === "grade");
    if (mayGoOn && (signal.aborted || (place && wasKilled))) return "again";
    if (mayGoOn && whenCrowded === "leave" && state.fault?.crowded === "host") return void crowded.push(unit);
    ended++;
    for (const [each, its] of [[unit, state] as const, ...sharing.share(unit, state)]) {
      stoppingRule?.record(each, its);
      onEvent({ type: "unit", unit: each, state: its });
    }
  };

  const undecided: Gate = { admits: () => inFlight < Math.max(defaultConcurrency(), ended * UNDECIDED_SHARE) };
  const isTried = (unit: Unit) => probation.isReady(unit);
  // Pairs that ran ahead of a new one would outrun a stopping rule, or take all of a limit's money.
  const newPairs: Gate = stoppingRule || budget ? { admits: isTried } : { admits: () => true, isReady: isTried };
  const scheduling = {
    concurrency: run.concurrency ?? withinOpenFiles(Math.min(MOST_MEASURED_UNITS, run.todo.length)),
    keepsOrder: stoppingRule !== undefined,
    gates: [newPairs, budget, admission, admission && stoppingRule && undecided].filter((gate) => gate !== undefined),
    signal: shared.signal,
  };
  const mayNeedSandbox = (unit: Unit) => !ownStateOf(unit)?.hasEvidence || needsSandbox(unit.task.grading);
  const workOn = async (todo: readonly Unit[], whenCrowded: WhenCrowded) => {
    const units = probation.ordered(stoppingRule ? todo : groupedByImage(todo));
    const watching = { watchesUnits: admission && units.length > 1, signal: shared.signal, onWait: say };
    using disk = new DiskGate(shared.backend, units.filter(canRun).filter(mayNeedSandbox), watching);
    const gates = [disk, ...scheduling.gates];
    await schedule(lanesOf(units, shared.gateway, !admission), { ...scheduling, gates }, async (unit) => {
      const outcome = await work(unit, whenCrowded, disk).catch((error) => void onFatal(error));
      if (outcome !== "again") disk.finish(unit);
      return outcome;
    });
  };

  for (const wave of sharing.waves(stoppingRule ? resumeRule(stoppingRule, run.todo, states) : run.todo)) {
    // A stopping rule needs its results in order, and the money for a unit that is left for later could be gone by then.
    await workOn(wave, admission && !stoppingRule && !budget ? "leave" : "alone");
    if (!admission || crowded.length === 0 || shared.signal.aborted) continue;
    // A host that is kept full crowds many a timeout. Emptying it for each, one by one, would take longer than the run.
    say("Replaying the units that ran out of time on a busy host, now that it is quiet.");
    admission.pace = "quiet";
    await workOn(crowded.splice(0), "share");
    admission.pace = "usual";
  }
}
