import { limitsOf } from "../../catalog/models/limits.ts";
import type { Model } from "../../catalog/models/model.ts";
import { ratesAt } from "../../catalog/models/price.ts";
import type { PaidCall } from "../../gateway/unit.ts";
import { pairOf, type Unit } from "../../plan/plan.ts";
import { remembered } from "../../support/remembered.ts";

/** How many more calls a unit is taken to make while none like it has finished. */
const GUESSED_CALLS = 80;
/** Where a model's limits are unknown. */
const LARGEST_CALL = { input: 1_000_000, output: 64_000 };
/** How much dearer than all before it the first call on another task may be. */
const TASK_SPREAD = 100;
const REMEMBERED_UNITS = 50;
/** Sums of the same costs differ by their rounding. */
export const ROUNDING_USD = 1e-9;

export type Purchase = Pick<PaidCall, "model" | "purpose" | "estimatedInput">;

export interface Progress {
  unit: Unit;
  paidUsd: number;
  needsGradeOnly: boolean;
  /** Its calls that wait for money, and those that have been sent. */
  orders: ReadonlySet<unknown>;
}

/** What some units that are alike have cost. */
interface Sample {
  /** By purpose and model. */
  dearestCalls: Map<string, { usd: number; purchase: Purchase }>;
  /** Of the latest that finished. */
  totalsUsd: number[];
}

/** Says what calls and units should cost, from those of the same pair and task, or else of the same pair. */
export class ExpectedCosts {
  readonly #samples = new Map<string, Sample>();
  readonly #samplesByUnit = new Map<Unit, [ofTask: Sample, ofPair: Sample]>();

  noteCall(unit: Unit, { model, purpose, estimatedInput }: Purchase, usd: number): void {
    // One that failed says nothing of the next.
    if (usd === 0) return;
    const purchase = { model, purpose, estimatedInput };
    for (const { dearestCalls } of this.#samplesOf(unit)) {
      if (usd >= (dearestCalls.get(kindOf(purchase))?.usd ?? 0)) dearestCalls.set(kindOf(purchase), { usd, purchase });
    }
  }

  noteFinished({ unit, paidUsd }: Progress): void {
    for (const sample of this.#samplesOf(unit)) {
      sample.totalsUsd = [...sample.totalsUsd, paidUsd].slice(-REMEMBERED_UNITS);
    }
  }

  /** `riskUsd` is what the first such call on a task might cost instead. */
  ofCall(unit: Unit, call: Purchase): { usd: number; riskUsd: number } {
    const [ofTask, ofPair] = this.#samplesOf(unit).map(({ dearestCalls }) => dearestCalls.get(kindOf(call)));
    const dearest = ofTask ?? ofPair;
    if (!dearest) return { usd: 0, riskUsd: largestCallUsd(call.model) };
    const [before, now] = [dearest.purchase.estimatedInput ?? Infinity, call.estimatedInput ?? 0];
    const usd = dearest.usd + (now > before ? inputUsd(call.model, now) - inputUsd(call.model, before) : 0);
    return { usd, riskUsd: ofTask ? 0 : Math.min(usd * TASK_SPREAD, largestCallUsd(call.model)) };
  }

  /**
   * What to set aside for the rest of a unit, by the finished units that got as far. Without any, it is a generous guess.
   * With less than `leastUsd`, the unit is not worth starting.
   */
  ofRest({ unit, paidUsd, needsGradeOnly, orders }: Progress): { usd: number; leastUsd: number } {
    const [ofTask, ofPair] = this.#samplesOf(unit);
    if (needsGradeOnly) {
      const usd = dearestOf(ofTask, "grade") || dearestOf(ofPair, "grade");
      return { usd, leastUsd: usd };
    }
    const { totalsUsd } = ofTask.totalsUsd.length > 0 ? ofTask : ofPair;
    const asDear = totalsUsd.filter((usd) => usd > paidUsd + (orders.size > 0 ? ROUNDING_USD : -ROUNDING_USD));
    if (asDear.length > 0) {
      const meanUsd = sum(asDear) / asDear.length;
      // Short units finish first, so the mean errs low.
      return { usd: (meanUsd + Math.max(...asDear)) / 2 - paidUsd, leastUsd: meanUsd - paidUsd };
    }
    const callsUsd = GUESSED_CALLS * (dearestOf(ofTask) || dearestOf(ofPair));
    return { usd: Math.max(callsUsd, paidUsd), leastUsd: dearestOf(ofTask) };
  }

  /** What a unit might cost by its model's prices alone. Nothing once its pair has shown a cost, which says far more. */
  ofUntried(unit: Unit): number {
    const [, { dearestCalls, totalsUsd }] = this.#samplesOf(unit);
    const isUntried = unit.harness.api !== "none" && dearestCalls.size + totalsUsd.length === 0;
    return isUntried ? GUESSED_CALLS * largestCallUsd(unit.model) : 0;
  }

  #samplesOf(unit: Unit): [ofTask: Sample, ofPair: Sample] {
    const sampleOf = (key: string) =>
      remembered(this.#samples, key, () => ({ dearestCalls: new Map(), totalsUsd: [] }));
    return remembered(this.#samplesByUnit, unit, () => [
      sampleOf(`${pairOf(unit)} × ${unit.task.id}`),
      sampleOf(pairOf(unit)),
    ]);
  }
}

function kindOf({ purpose, model }: Purchase): string {
  return `${purpose} ${model.name}`;
}

function dearestOf({ dearestCalls }: Sample, purpose?: Purchase["purpose"]): number {
  const calls = [...dearestCalls.values()].filter(({ purchase }) => !purpose || purchase.purpose === purpose);
  return Math.max(0, ...calls.map(({ usd }) => usd));
}

function inputUsd({ price }: Model, tokens: number): number {
  return price ? (tokens * ratesAt(price, tokens).input) / 1e6 : 0;
}

export function largestCallUsd(model: Model): number {
  if (!model.price) return 0;
  const { context_window = LARGEST_CALL.input, max_output_tokens = LARGEST_CALL.output } = limitsOf(model);
  const { input, cache_write, output } = ratesAt(model.price, context_window);
  return (context_window * Math.max(input, cache_write) + max_output_tokens * output) / 1e6;
}

export function sum(values: Iterable<number>): number {
  return Iterator.from(values).reduce((total, value) => total + value, 0);
}
