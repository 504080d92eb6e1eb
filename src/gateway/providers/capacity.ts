import { certaintyOf, isAnswered, likelySlowdownOf, type Moment, slowdownOf, type Try, typical } from "./slowdown.ts";

/** Open calls that a provider gets before it has answered any: three seconds' worth of starting units. */
const FIRST_CALLS = 24;

/** The first so many calls are compared with the latest. */
const WATCHED_CALLS = 40;
const FEWEST_WATCHED = 6;
const SUSPECT_SLOWDOWN = 1.5;
const SUSPECT_CERTAINTY = 2.4;
/** No limit is put on a provider for a smaller delay. */
const HARMLESS_MS = 250;
/** A load that never varies shows nothing, so it is halved once it has made so many rounds, and then ever more rarely. */
const ROUNDS_BEFORE_TRIAL = 12;

/** The calls of a round, unless its limit is higher. */
const ROUND_CALLS = 12;
/** A group is judged once this share of it is answered, so that one endless reply cannot put that off. */
const ANSWERED_SHARE = 0.85;
/** The slowdown that it takes to confirm a limit, and to keep it from doubling. */
const TO_CONFIRM = 1.35;
const TO_HOLD = 1.2;
const DOUBLINGS_TO_LIFT = 3;

/** One 429 may be chance. */
const REFUSALS_IN_A_ROW = 3;
/** A provider that keeps refusing more calls is tried with them after ever more rounds, up to these. */
const MOST_ROUNDS_OF_REST = 8;

/** The calls that measure one limit. */
interface Round {
  limit: number;
  calls: Try[];
  size: number;
  /** It begins once the load has reached the limit, or else after so many more calls. */
  toSkip: number;
  /** The calls that it will be compared with. */
  against?: Try[];
  /** Whether it is the first with a limit, which is lifted unless it helps. */
  isTrial?: boolean;
  /** How often in a row the limit was doubled to reach it. */
  doublings?: number;
}

/**
 * Learns how many calls a provider serves at once without slowing them. There is no limit until later calls are clearly
 * slower than earlier ones, or are refused. A slowdown may have other causes, so the load is then changed to see: rounds
 * of `slots` calls at once alternate with rounds of twice as many, and each such pair corrects `slots`.
 */
export class Capacity {
  #slots = Infinity;
  #round = roundOf(Infinity);
  #load = 0;
  #sent = 0;
  #answered = 0;
  /** The highest load at which a call was sent that has been answered. */
  #answeredLoad = 0;
  #answeredSinceTrial = 0;
  #roundsBeforeTrial = ROUNDS_BEFORE_TRIAL;
  #refusals = { last: 0, inARow: 0 };
  /** The number of the latest call when refusals last lowered the limit, until a later one is answered. */
  #loweredAt: number | undefined;
  #roundsOfRest = 0;
  /** How often in a row even the lower load has seemed too much. */
  #descents = 0;

  /** How many calls it is known to take at once. It may well serve more at full speed. */
  get slots(): number {
    return this.#slots;
  }

  /** On the calls in flight. */
  get limit(): number {
    return this.#round.limit;
  }

  /** How many units it should have. A server that will prove to be slow must not get hundreds before its first replies. */
  get units(): number {
    if (this.#slots < Infinity) return Math.ceil(2.5 * this.#slots) + 1;
    return this.#load < FIRST_CALLS + 2 * Math.min(this.#answeredLoad, this.#answered) ? Infinity : 1;
  }

  sent(model: string, inputTokens: number, now: number): Try {
    const call = { number: ++this.#sent, model, inputTokens, sentAt: now, load: ++this.#load };
    const round = this.#round;
    round.toSkip = call.load < round.limit ? round.toSkip - 1 : 0;
    if (round.toSkip <= 0 && round.calls.length < round.size) round.calls.push(call);
    return call;
  }

  answered(call: Try, outputTokens: number, moment: Moment): void {
    Object.assign(call, { ms: moment.now - call.sentAt, outputTokens, endLoad: this.#load-- });
    this.#answered++;
    this.#answeredLoad = Math.max(this.#answeredLoad, call.load);
    if (call.number > (this.#loweredAt ?? 0)) this.#loweredAt = undefined;
    if (this.limit === Infinity) this.#watch(moment);
    else this.#endRoundIfDue(moment);
  }

  /** It failed or was given up, so its time says nothing. */
  unanswered(call: Try, wasThrottled: boolean): void {
    this.#load--;
    this.#round.calls = this.#round.calls.filter((other) => other !== call);
    if (!wasThrottled) return;
    const { last, inARow } = this.#refusals;
    this.#refusals = { last: call.number, inARow: Math.abs(call.number - last) === 1 ? inARow + 1 : 1 };
    if (this.#refusals.inARow < REFUSALS_IN_A_ROW || this.#loweredAt !== undefined) return;
    this.#loweredAt = this.#sent;
    this.#roundsOfRest = Math.min(MOST_ROUNDS_OF_REST, 2 * this.#roundsOfRest || 1);
    this.#settleOn(Math.min(this.#load, call.load - 1));
    this.#round.size *= this.#roundsOfRest;
  }

  /** For a slowdown that was shown by other means. */
  slowedBy(slowdown: number): void {
    if (this.#slots === Infinity) this.#settleOn(this.#answeredLoad / slowdown);
  }

  #watch({ now, noiseMs }: Moment): void {
    const { calls } = this.#round;
    // A large group changes little with one reply.
    if (this.#answeredSinceTrial++ % Math.ceil(calls.length / 32) > 0) return;
    const settled = settledOf(calls);
    const third = Math.min(WATCHED_CALLS, Math.ceil(settled.length / 3));
    const [quiet, busy, later] = [settled.slice(0, third), settled.slice(-third), calls.slice(settled.length - third)];
    calls.splice(WATCHED_CALLS, settled.length - 3 * WATCHED_CALLS);
    const load = loadOf(busy);
    if (settled.length < FEWEST_WATCHED || load < 2 || typical(busy, ({ ms }) => ms) < HARMLESS_MS) return;

    const moment = { now, noiseMs: noiseMs + HARMLESS_MS };
    if (slowdownOf(quiet, busy, moment) > SUSPECT_SLOWDOWN && certaintyOf(quiet, later, moment) > SUSPECT_CERTAINTY) {
      this.#descents = 0;
      this.#correct(quiet, busy, slowdownOf(quiet, busy, { now, noiseMs }));
    } else if (this.#answeredSinceTrial > this.#roundsBeforeTrial * Math.max(ROUND_CALLS, load)) {
      this.#roundsBeforeTrial *= 4;
      if (wasNoQuickerAtHalf(settled, busy, { now, noiseMs })) return;
      this.#round = roundOf(Math.round(load / 2));
    } else return;
    this.#answeredSinceTrial = 0;
    Object.assign(this.#round, { against: busy, isTrial: true });
  }

  #endRoundIfDue(moment: Moment): void {
    const { limit, calls, size, against, isTrial, doublings = 0 } = this.#round;
    if (calls.filter(isAnswered).length < size * ANSWERED_SHARE) return;
    if (against) {
      const [quiet, busy] = isTrial ? [calls, against] : [against, calls];
      const slowdown = (isTrial ? slowdownOf : likelySlowdownOf)(quiet, busy, moment);
      this.#roundsOfRest = 0;
      if (slowdown > (isTrial ? TO_CONFIRM : TO_HOLD)) {
        this.#correct(quiet, busy, slowdown);
        return;
      }
      this.#descents = 0;
      const isNeeded = !isTrial && doublings < DOUBLINGS_TO_LIFT && 4 * loadOf(calls) > limit;
      this.#slots = isNeeded ? limit : Infinity;
    }
    const doubled = { ...roundOf(2 * limit), against: calls, doublings: doublings + 1 };
    this.#round = this.#slots === Infinity ? roundOf(Infinity) : doubled;
  }

  /**
   * A provider that takes three times as long over twelve calls serves four at once. If the time grew nearly as fast as
   * the load, the lower load may have been too much already, so it is lowered further, and faster if that goes on.
   */
  #correct(quiet: readonly Try[], busy: readonly Try[], slowdown: number): void {
    const { limit, doublings = 0 } = this.#round;
    // The first calls' load was not held steady, so it says less.
    const slots = Math.max(loadOf(busy) / slowdown, loadOf(quiet) * (limit < Infinity ? 1 : 0.5));
    const hasKeptPace = doublings > 1;
    this.#descents = !hasKeptPace && slots < 1.2 * loadOf(quiet) ? this.#descents + 1 : 0;
    this.#settleOn(this.#descents === 0 ? slots : Math.floor(slots * (this.#descents > 2 ? 0.5 : 0.75)));
  }

  #settleOn(slots: number): void {
    this.#slots = Math.max(1, Math.round(slots));
    this.#round = roundOf(this.#slots);
  }
}

function roundOf(limit: number): Round {
  return { limit, calls: [], size: Math.max(ROUND_CALLS, limit), toSkip: limit < Infinity ? 2 * limit : 0 };
}

/** The highest, since calls that are sent together are numbered as they go. */
function loadOf(calls: readonly Try[]): number {
  return Math.max(...calls.map(({ load }) => load));
}

/** The load may have been that low by itself, as while units were starting, and then a trial would show nothing new. */
function wasNoQuickerAtHalf(calls: readonly Try[], busy: readonly Try[], moment: Moment): boolean {
  const half = loadOf(busy) / 2;
  const calm = calls.filter(({ load, endLoad = Infinity }) => Math.max(load, endLoad) <= half);
  return calm.length >= FEWEST_WATCHED && likelySlowdownOf(calm, busy, moment) <= TO_HOLD;
}

/** The longest run from the first call that is mostly answered. The later replies alone would be the quick ones. */
function settledOf(calls: readonly Try[]): Try[] {
  let answered = 0;
  let length = 0;
  for (const [index, call] of calls.entries()) {
    if (isAnswered(call) && ++answered >= (index + 1) * ANSWERED_SHARE) length = index + 1;
  }
  return calls.slice(0, length);
}
