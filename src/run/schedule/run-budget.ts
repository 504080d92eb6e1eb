import { needsJudge } from "../../catalog/grading/grading.ts";
import type { Model } from "../../catalog/models/model.ts";
import type { Account, PaidCall } from "../../gateway/unit.ts";
import { pairOf, type Unit } from "../../plan/plan.ts";
import { unlessDamaged } from "../../results/damage.ts";
import { judgeUsageOf } from "../../results/records.ts";
import { chargedUsdOfAttempt } from "../../results/summary.ts";
import { unlessAborted } from "../../support/abort.ts";
import { UnitError } from "../../support/errors.ts";
import type { PreparedRun } from "../prepare/prepare.ts";
import type { UnitState } from "../unit-state.ts";
import { canContinue } from "./admission.ts";
import { ExpectedCosts, largestCallUsd, type Progress, ROUNDING_USD, sum } from "./expected-costs.ts";
import type { Gate } from "./scheduler.ts";

/** A unit that waits longer for money that others need is stopped, before its harness gives up on the call. It goes on later. */
const LONGEST_WAIT_MS = 20_000;
const SHORTAGE = new UnitError("interrupted", "it was stopped to keep the run within its --max-cost");

/** A unit that has started in this start of the run, and has not ended for good. */
interface Spender extends Progress {
  /** Present while it is in flight. */
  stop?: AbortController;
  orders: Set<Order>;
  /** What the call was expected to cost at which it ran out of money. */
  refusedUsd?: number;
}

interface Order {
  call: PaidCall;
  usd: number;
  riskUsd: number;
  /** Present until it may be sent. */
  release?: () => void;
  /** Whether it waits for money that others need. Otherwise it only waits to see what the calls in flight cost. */
  isShort?: boolean;
}

/**
 * Holds a run to `--max-cost`. A unit starts only if the money left should finish it and those in flight, by a generous
 * estimate. Once it runs, it gives way only to the far smaller claims of those before it, so a shortage stops some
 * units and not all, and an estimate alone stops none.
 */
export class RunBudget implements Gate {
  readonly #costs = new ExpectedCosts();
  readonly #judges: readonly Model[];
  readonly #states: ReadonlyMap<string, UnitState>;
  /** From the oldest. */
  readonly #spenders = new Map<Unit, Spender>();
  /** Nothing is short while this much is left, however wrong the estimates are. */
  readonly #halfUsd: number;
  #leftUsd: number;

  constructor(
    leftUsd: number,
    { units, judges }: { units: readonly Unit[]; judges: readonly Model[] },
    states: ReadonlyMap<string, UnitState>,
  ) {
    this.#leftUsd = leftUsd;
    this.#halfUsd = leftUsd / 2;
    this.#judges = judges;
    this.#states = states;
    for (const unit of units) this.#learnFromEarlierStarts(unit);
  }

  /** Whether the money left should finish the unit, if those in flight spend no more. */
  covers(unit: Unit): boolean {
    const spender = this.#spenderOf(unit);
    if (this.#isFree(spender)) return true;
    return this.#affords(Math.max(this.#costs.ofRest(spender).leastUsd, spender.refusedUsd ?? 0));
  }

  /** One that is not covered is let through, to be left pending, since it would hold up those behind it. */
  admits(unit: Unit): boolean {
    const spender = this.#spenderOf(unit);
    if (this.#isFree(spender) || !this.covers(unit)) return true;
    const running = this.#running;
    const ofItsPair = running.filter((other) => pairOf(other.unit) === pairOf(unit));
    const restsUsd = sum([...running, spender].map((each) => this.#restOf(each)));
    if (!this.#affords(restsUsd + ofItsPair.length * this.#costs.ofUntried(unit))) return false;
    // Its first call would only wait for theirs.
    return this.#affordsRisk(sum(ofItsPair.map((other) => this.#firstRiskOf(other))), this.#firstRiskOf(spender));
  }

  /** For as long as the unit is in flight. `stopped` fires if it has waited long for money, or none is left for it. */
  open(unit: Unit): Account & { stopped: AbortSignal } {
    const stop = new AbortController();
    const spender = Object.assign(this.#spenderOf(unit), { stop });
    this.#spenders.set(unit, spender);
    return {
      stopped: stop.signal,
      spend: (usd) => this.#spend(spender, usd),
      pay: (call, send, costOf) => this.#pay(spender, call, send, costOf),
    };
  }

  close(unit: Unit, { needs, hasEvidence }: Pick<UnitState, "needs" | "hasEvidence">): void {
    const spender = this.#spenderOf(unit);
    if (needs === null) this.#costs.noteFinished(spender);
    if (needs === null || !spender.stop?.signal.aborted) this.#spenders.delete(unit);
    Object.assign(spender, { stop: undefined, needsGradeOnly: hasEvidence });
    this.#review();
  }

  async #pay<Result>(
    spender: Spender,
    call: PaidCall,
    send: () => Promise<Result>,
    costOf: (result: Result) => number,
  ): Promise<Result> {
    const turn = Promise.withResolvers<void>();
    const isFree = largestCallUsd(call.model) === 0;
    const order: Order = { call, usd: 0, riskUsd: 0, release: isFree ? undefined : turn.resolve };
    spender.orders.add(order);
    spender.needsGradeOnly = call.purpose === "grade";
    let usd = 0;
    try {
      this.#review();
      if (order.release) await waitForMoney(spender, order, turn.promise);
      const result = await send();
      usd = costOf(result);
      this.#costs.noteCall(spender.unit, call, usd);
      return result;
    } finally {
      spender.orders.delete(order);
      this.#spend(spender, usd);
    }
  }

  #spend(spender: Spender, usd: number): void {
    this.#leftUsd -= usd;
    spender.paidUsd += usd;
    this.#review();
  }

  /** Releases the calls that there is money for, and stops the units that it can no longer reach. */
  #review(): void {
    const running = this.#running;
    const orders = running.flatMap(({ orders }) => [...orders]);
    const sent = orders.filter(({ release }) => !release);
    if (sent.length === orders.length) return;
    let [sentUsd, riskUsd, claimedUsd] = [sum(sent.map(({ usd }) => usd)), sum(sent.map((each) => each.riskUsd)), 0];
    for (const spender of running.sort(byPriority)) {
      for (const order of spender.orders) {
        if (!order.release || spender.stop?.signal.aborted) continue;
        Object.assign(order, this.#costs.ofCall(spender.unit, order.call));
        if (!this.#affords(order.usd)) {
          spender.refusedUsd = order.usd;
          spender.stop?.abort(SHORTAGE);
          continue;
        }
        const claimsUsd = claimedUsd > 0 ? claimedUsd + this.#claimOf(spender) : 0;
        order.isShort = !this.#affords(Math.min(claimsUsd, this.#halfUsd));
        if (!this.#affords(Math.min(claimsUsd, this.#halfUsd + sentUsd)) || !this.#affords(sentUsd + order.usd))
          continue;
        if (!this.#affordsRisk(riskUsd, order.riskUsd, sentUsd)) continue;
        sentUsd += order.usd;
        riskUsd += order.riskUsd;
        order.release();
        order.release = undefined;
      }
      if (!spender.stop?.signal.aborted) claimedUsd += this.#claimOf(spender);
    }
  }

  #restOf(spender: Spender): number {
    return this.#isFree(spender) ? 0 : Math.max(this.#costs.ofRest(spender).usd, orderedUsdOf(spender));
  }

  /** What a unit in flight keeps from those after it. It grows with what the unit has cost, since its rest may be a guess. */
  #claimOf(spender: Spender): number {
    return Math.min(this.#restOf(spender), spender.paidUsd + orderedUsdOf(spender));
  }

  #firstRiskOf({ unit, needsGradeOnly }: Spender): number {
    if (needsGradeOnly || unit.harness.api === "none") return 0;
    return this.#costs.ofCall(unit, { model: unit.model, purpose: "agent" }).riskUsd;
  }

  /** One call of unknown cost may always be in flight, or none would ever be known. */
  #affordsRisk(takenUsd: number, moreUsd: number, sentUsd = 0): boolean {
    return takenUsd === 0 || moreUsd === 0 || this.#affords(sentUsd + takenUsd + moreUsd);
  }

  #affords(usd: number): boolean {
    return this.#leftUsd > ROUNDING_USD && usd <= this.#leftUsd + ROUNDING_USD;
  }

  /** Whether it has paid nothing, and neither its model nor a judge that it needs has a price above zero. */
  #isFree({ unit: { model, harness, task }, paidUsd, needsGradeOnly, refusedUsd }: Spender): boolean {
    const judges = needsJudge(task.grading) || (task.sandboxJudge && !needsGradeOnly) ? this.#judges : [];
    const called = needsGradeOnly || harness.api === "none" ? judges : [model, ...judges];
    return refusedUsd === undefined && (needsGradeOnly || paidUsd === 0) && sum(called.map(largestCallUsd)) === 0;
  }

  get #running(): Spender[] {
    return [...this.#spenders.values()].filter(({ stop }) => stop);
  }

  /** What an earlier attempt paid for is replayed at no cost. */
  #spenderOf(unit: Unit): Spender {
    const state = this.#states.get(unit.id);
    const paidUsd = Math.max(state?.costUsd ?? 0, state?.chargedUsd ?? 0);
    return (
      this.#spenders.get(unit) ?? { unit, paidUsd, needsGradeOnly: Boolean(state?.hasEvidence), orders: new Set() }
    );
  }

  #learnFromEarlierStarts(unit: Unit): void {
    const state = this.#states.get(unit.id);
    const attempt = state?.history.at(-1);
    if (!attempt) return;
    const spender = this.#spenderOf(unit);
    const gradeUsd = attempt.grades.at(-1)?.judgeUsd ?? 0;
    const judge = dearestJudgeOf(this.#judges);
    // Only the sum of its calls is stored.
    const callUsd = (spender.paidUsd - gradeUsd) / Math.max(1, attempt.measured?.replies ?? 0);
    this.#costs.noteCall(unit, { model: unit.model, purpose: "agent" }, callUsd);
    if (judge) this.#costs.noteCall(unit, { model: judge, purpose: "grade" }, gradeUsd);
    if (state?.needs === null) this.#costs.noteFinished(spender);
  }
}

/** A shard gets its part of the limit, so that all of them together keep to it. */
export function budgetOf({ maxCost, folder, share, plan, states }: PreparedRun): RunBudget | undefined {
  if (maxCost === undefined) return undefined;
  const spent = folder
    .listRecords()
    .filter(({ unit }) => share.has(unit))
    .map(({ unit, attempt, grade }) =>
      unlessDamaged(() =>
        grade
          ? judgeUsageOf(folder.readGrade(unit, attempt, grade))?.costUsd
          : chargedUsdOfAttempt(folder.readAttempt(unit, attempt)),
      ),
    );
  return new RunBudget(maxCost * share.fraction - sum(spent.map((usd) => usd ?? 0)), plan, states);
}

/** A grade is paid for as one call, of this judge. */
export function dearestJudgeOf(judges: readonly Model[]): Model | undefined {
  return judges.toSorted((a, b) => largestCallUsd(a) - largestCallUsd(b)).at(-1);
}

/** Who would lose most by being stopped goes first, and between equals the oldest. */
function byPriority(a: Spender, b: Spender): number {
  const lostUsd = ({ paidUsd, orders }: Spender) =>
    paidUsd + sum(orders.values().map(({ usd, release }) => (release ? 0 : usd)));
  return Number(canContinue(a.unit)) - Number(canContinue(b.unit)) || lostUsd(b) - lostUsd(a);
}

function orderedUsdOf({ orders }: Spender): number {
  return sum(orders.values().map(({ usd }) => usd));
}

/** A call that is never released gets no reply at all, so that a recording holds no error for the harness to meet again. */
async function waitForMoney({ stop }: Spender, order: Order, turn: Promise<void>): Promise<void> {
  const { signal, clock } = order.call;
  using _patience = setInterval(() => order.isShort && stop?.abort(SHORTAGE), LONGEST_WAIT_MS);
  const waiting = unlessAborted(turn, signal);
  await (clock?.pauseFor(waiting) ?? waiting).catch((reason) => {
    // A harness that gives up meanwhile must not be scored on that.
    stop?.abort(SHORTAGE);
    throw reason;
  });
}
