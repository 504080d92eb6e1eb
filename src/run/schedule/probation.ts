import { quote } from "shlex";
import type { Gateway } from "../../gateway/gateway.ts";
import { pairOf, type Unit } from "../../plan/plan.ts";
import { remembered } from "../../support/remembered.ts";
import type { UnitState } from "../unit-state.ts";
import type { WorkedPairs } from "./worked-pairs.ts";

/** One task may be the cause itself, as with an image that the model cannot take. */
const FAILED_TASKS = 2;
/** One may pass. Units that each wait out their retries alone must not do so for hours. */
const OUTAGES = 3;
/** Units that crash or run out of time prove nothing, but they are scored, so the run must not crawl or stop for them. */
const BAD_ENDINGS = 3;

/** What this start of the run has seen of a pair. */
interface Standing {
  hasWorked: boolean;
  /** Its one unit in flight, until it has worked. */
  trying?: Unit;
  tries: number;
  wasRefused: boolean;
  failedTasks: Set<string>;
  outages: number;
  badEndings: number;
}

/**
 * Gives a pair one unit at a time until it has worked, so that a wrong key, name or pairing costs little. That unit is an
 * ordinary one, so a good pair costs no call. The others wait unstarted, though `Spares` may ready their sandboxes: a
 * harness that had started would go on timing its first call, and might give it up.
 */
export class Probation {
  readonly #gateway: Pick<Gateway, "refusal">;
  readonly #worked: Pick<WorkedPairs, "has" | "set">;
  readonly #states: ReadonlyMap<string, UnitState>;
  readonly #onWait: (reason: string) => void;
  readonly #standings = new Map<string, Standing>();
  #hasSaidSo = false;

  constructor(
    gateway: Pick<Gateway, "refusal">,
    worked: Pick<WorkedPairs, "has" | "set">,
    states: ReadonlyMap<string, UnitState>,
    onWait: (reason: string) => void,
  ) {
    this.#gateway = gateway;
    this.#worked = worked;
    this.#states = states;
    this.#onWait = onWait;
  }

  /** Has each new pair begin on the task that has failed it least. A resume would otherwise stop where the last start did. */
  ordered(units: readonly Unit[]): Unit[] {
    const failuresOf = ({ id }: Unit) =>
      this.#states.get(id)?.status === "error" ? this.#states.get(id)?.attempts : 0;
    const untried = units.filter((unit) => this.#trialOf(unit));
    const openers = [...Map.groupBy(untried, pairOf).values()].flatMap((ofPair) => {
      const byTask = new Map<string, number>();
      const totalOf = ({ task }: Unit) => byTask.get(task.id) ?? 0;
      for (const unit of ofPair) byTask.set(unit.task.id, totalOf(unit) + (failuresOf(unit) ?? 0));
      const opener = ofPair.reduce((best, unit) => (totalOf(unit) < totalOf(best) ? unit : best));
      return opener === ofPair[0] ? [] : opener;
    });
    return openers.length > 0 ? [...new Set([...openers, ...units])] : [...units];
  }

  /** False while another unit is trying its pair. */
  isReady(unit: Unit): boolean {
    if (!this.#trialOf(unit)?.trying) return true;
    if (!this.#hasSaidSo) this.#onWait("Each new pair starts with one unit, and gets more once it has worked.");
    this.#hasSaidSo = true;
    return false;
  }

  /** Why the unit would only repeat what its pair's first ones met. Their errors have named the remedy already. */
  reasonAgainst(unit: Unit): string | undefined {
    const trial = this.#trialOf(unit);
    if (!trial) return undefined;
    const { model, harness, task } = unit;
    const noMore = (why: string, where = "") => `Starting no more units${where} for ${pairOf(unit)}: ${why}`;
    if (trial.wasRefused) return noMore("its provider refused it or was out of reach. The error says what to check.");
    if (trial.outages >= OUTAGES) return noMore(`its provider failed ${OUTAGES} units, and it has not worked yet.`);
    if (trial.failedTasks.size >= FAILED_TASKS) {
      const check = `matrix harness check ${quote(harness.name)} --models ${quote(model.name)}`;
      return noMore(`it failed on ${FAILED_TASKS} tasks, and has not worked yet. To try a remedy: ${check}`);
    }
    if (!trial.failedTasks.has(task.id)) return undefined;
    return noMore("it failed there, and has not worked yet.", ` on ${task.id}`);
  }

  /** Whether it is the one that tries its pair. */
  enter(unit: Unit): boolean {
    const trial = this.#trialOf(unit);
    if (trial) [trial.trying, trial.tries] = [unit, trial.tries + 1];
    return trial !== undefined;
  }

  /** Whether it is the first to try its pair in this start of the run, and the others are still waiting for it. */
  isAwaitedFirst(unit: Unit): boolean {
    const trial = this.#trialOf(unit);
    return trial?.trying === unit && trial.tries === 1;
  }

  pass(unit: Unit): void {
    const standing = this.#standingOf(unit);
    if (!standing || standing.hasWorked) return;
    standing.hasWorked = true;
    this.#worked.set(unit, true);
  }

  /**
   * An image, a sandbox or a crowd that failed the unit says nothing of its pair, and the next unit tries instead. So it
   * does after a harness that got no reply, which costs nothing, until the brakes stop that.
   */
  leave(unit: Unit, { history }: UnitState): void {
    const standing = this.#standingOf(unit);
    if (!standing) return;
    const { fault, stop, measured } = history.at(-1) ?? {};
    const cause = fault?.crowded ? "crowd" : fault?.cause;
    // A key can lapse, so a pair whose model is dropped is new again at the next start.
    if (cause === "provider" && this.#gateway.refusal(unit.model)) this.#worked.set(unit, false);
    if (standing.trying !== unit) return;
    standing.trying = undefined;
    if (cause === undefined || cause === "grader" || cause === "judge") {
      if (stop && stop.cause !== "budget") standing.hasWorked ||= ++standing.badEndings >= BAD_ENDINGS;
      else if (measured?.steps) this.pass(unit);
    } else if (cause === "provider") {
      standing.wasRefused = this.#gateway.refusal(unit.model, 1) !== undefined;
      standing.outages++;
    } else if (cause === "harness" ? measured?.replies : cause === "runner" && measured?.agentMs !== undefined) {
      standing.failedTasks.add(unit.task.id);
    }
  }

  /** None if nothing that the unit still has to do depends on an untried pair. */
  #trialOf(unit: Unit): Standing | undefined {
    const standing = this.#standingOf(unit);
    return standing?.hasWorked || this.#states.get(unit.id)?.hasEvidence ? undefined : standing;
  }

  /** None if the pair calls no provider. */
  #standingOf(unit: Unit): Standing | undefined {
    if (unit.model.api === "scripted" || unit.harness.api === "none") return undefined;
    return remembered(this.#standings, pairOf(unit), () => {
      const nothingSeen = { tries: 0, wasRefused: false, failedTasks: new Set<string>(), outages: 0, badEndings: 0 };
      return { hasWorked: this.#worked.has(unit), ...nothingSeen };
    });
  }
}
