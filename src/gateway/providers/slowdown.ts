/** Compares the times of two groups of calls to one provider, so that only their load is left to explain a difference. */

/** One request, from when it was sent. */
export interface Try {
  /** In the order of sending. */
  readonly number: number;
  readonly model: string;
  /** How many of the run's calls the provider then had, with this one. */
  readonly load: number;
  readonly sentAt: number;
  readonly inputTokens: number;
  /** Once it is answered. */
  ms?: number;
  outputTokens?: number;
  endLoad?: number;
}

export interface Moment {
  now: number;
  /** A difference of this much may be the doing of this machine. */
  noiseMs: number;
}

/** Calls that can be compared. */
type Kind = [quiet: Try[], busy: Try[]];

/** The logarithm of a measure's ratio between two groups. */
type Growth = (measure: (call: Try) => number | undefined) => number;

const PROMPT_TOKENS_READ_FOR_ONE_WRITTEN = 100;
/** Every call takes as long as a few tokens would, whatever its size. */
const FIXED_TOKENS = 10;
/** Times that differ by less are ranked as equal. */
const MARGIN = 1.1;

export function isAnswered({ ms }: Try): boolean {
  return ms !== undefined;
}

/**
 * How many times as long the `busy` calls took as the `quiet` ones, beyond what longer prompts or replies could explain.
 * That allowance errs high, so calls with prompts of about the same size are also compared apart.
 */
export function slowdownOf(quiet: readonly Try[], busy: readonly Try[], moment: Moment): number {
  const atMost = (growth: Growth) => Math.max(0, growth(promptOf), growth(replyOf));
  const bySize = ({ model, inputTokens }: Try) => `${model} ${Math.round(Math.log2(inputTokens + FIXED_TOKENS))}`;
  return Math.max(1, ...[byModel, bySize].map((kindOf) => slowdownWithin(alike(quiet, busy, kindOf), moment, atMost)));
}

/** The same with the usual effect of size, for a provider that is known to slow down. It may err either way. */
export function likelySlowdownOf(quiet: readonly Try[], busy: readonly Try[], moment: Moment): number {
  return Math.max(
    1,
    slowdownWithin(alike(quiet, busy, byModel), moment, (growth) => growth(workOf)),
  );
}

/** How many standard deviations the `busy` calls outlast the `quiet` ones by, in all or for each token of their replies. */
export function certaintyOf(quiet: readonly Try[], busy: readonly Try[], moment: Moment): number {
  return Math.max(
    rankTest(alike(quiet, busy, byModel), moment, () => 1),
    rankTest(alike(quiet.filter(isAnswered), busy.filter(isAnswered), byModel), moment, (call) => replyOf(call) ?? 1),
  );
}

function slowdownWithin(
  kinds: readonly Kind[],
  { now, noiseMs }: Moment,
  effectOfSize: (growth: Growth) => number,
): number {
  let sum = 0;
  let weights = 0;
  for (const [quiet, busy] of kinds) {
    const growth = (measure: (call: Try) => number | undefined, allowance = 0) =>
      Math.log(typical(busy, measure) / (typical(quiet, measure) + allowance));
    const weight = Math.min(quiet.length, busy.length);
    sum += weight * (growth((call) => msOf(call, now), noiseMs) - effectOfSize(growth));
    weights += weight;
  }
  return Math.exp(sum / Math.max(1, weights));
}

/** The Mann–Whitney test, which assumes nothing of how times are spread. An open call counts once it outlasts the other. */
function rankTest(kinds: readonly Kind[], { now, noiseMs }: Moment, sizeOf: (call: Try) => number): number {
  let lead = 0;
  let variance = 0;
  for (const [quiet, busy] of kinds) {
    let pairs = 0;
    for (const first of quiet) {
      const bar = (msOf(first, now) * MARGIN + noiseMs) / sizeOf(first);
      for (const second of busy) {
        const outlasts = isAnswered(first) && msOf(second, now) / sizeOf(second) > bar;
        if (!outlasts && isAnswered(first) && !isAnswered(second)) continue;
        lead += outlasts ? 1 : -1;
        pairs++;
      }
    }
    variance += (pairs * (quiet.length + pairs / quiet.length + 1)) / 3;
  }
  return variance === 0 ? 0 : lead / Math.sqrt(variance);
}

/**
 * The mean of the square roots, squared, of the values that are known. A plain mean would let a few very slow calls
 * decide, and a geometric one the short calls, which a queue delays most.
 */
export function typical(calls: readonly Try[], measure: (call: Try) => number | undefined): number {
  const roots = calls.flatMap((call) => measure(call) ?? []).map(Math.sqrt);
  return (roots.reduce((sum, root) => sum + root, 0) / roots.length) ** 2;
}

function msOf({ ms, sentAt }: Try, now: number): number {
  return Math.max(1, ms ?? now - sentAt);
}

const byModel = ({ model }: Try) => model;
const promptOf = ({ inputTokens }: Try) => inputTokens + FIXED_TOKENS;
const replyOf = ({ outputTokens }: Try) => (outputTokens === undefined ? undefined : outputTokens + FIXED_TOKENS);
const workOf = (call: Try) =>
  isAnswered(call) ? (replyOf(call) ?? 0) + promptOf(call) / PROMPT_TOKENS_READ_FOR_ONE_WRITTEN : undefined;

/** Of the kinds that have been answered in both groups. */
function alike(quiet: readonly Try[], busy: readonly Try[], kindOf: (call: Try) => string): Kind[] {
  const later = Map.groupBy(busy, kindOf);
  return [...Map.groupBy(quiet, kindOf)]
    .map(([kind, calls]): Kind => [calls, later.get(kind) ?? []])
    .filter((groups) => groups.every((group) => group.some(isAnswered)));
}
