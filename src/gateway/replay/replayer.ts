import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Deadline } from "../../support/clock.ts";
import type { AgentClock } from "../calls/agent-clock.ts";
import { CallFailure } from "../calls/call-failure.ts";
import type { Answer, ModelCall } from "../calls/model-call.ts";
import type { ReplyWriter } from "../calls/reply-writer.ts";
import { authorityOf } from "../network/egress.ts";
import type { Destination } from "../network/firewall.ts";
import type { Pace } from "../providers/pace.ts";
import type { Exchange } from "../record/exchanges.ts";
import type { WebReplay } from "../web/unit-web.ts";
import type { RecordedExchange, WebRecord } from "../web/web-record.ts";
import { type Divergence, Matcher } from "./matcher.ts";
import type { ReplayOrder, ReplayOutcome } from "./order.ts";
import type { CallSorter, Question } from "./question.ts";
import { type RecordedCall, recordedCalls } from "./recorded-calls.ts";
import { repeatReply } from "./repeat-reply.ts";
import { excerpts } from "./volatile.ts";

const MAX_DIVERGENCES = 20;
/** Beyond twice what the harness took the first time. */
const PATIENCE_MS = 10_000;

export interface ReplaySetting extends CallSorter {
  clock: AgentClock;
  /** Of the current task step. */
  limitMs(): number;
  /** Moves the trajectory's clock on. */
  skip(ms: number): void;
  stopAgent(): void;
}

/** Decides, call by call, whether a unit gets a recorded reply, goes live or is stopped. */
export class Replayer implements WebReplay {
  readonly sorter: CallSorter;
  readonly #order: ReplayOrder;
  readonly #setting: ReplaySetting;
  readonly #calls: RecordedCall[];
  readonly #servable: Set<RecordedCall>;
  /** Steps that must be asked for. A harness may well end without waiting for a title. */
  readonly #due: Set<RecordedCall>;
  readonly #matcher: Matcher;
  readonly #progress = new EventEmitter().setMaxListeners(0);
  readonly #outcome: ReplayOutcome = { steps: 0, wentLive: false, divergences: [] };
  #latest: RecordedCall | undefined;

  constructor(order: ReplayOrder, setting: ReplaySetting) {
    const { exchanges, steps = Infinity } = order;
    this.#order = order;
    this.#setting = setting;
    this.sorter = setting;
    this.#calls = recordedCalls(exchanges, setting);
    const lastStep = this.#calls.findLast(({ step, question }) => step && question.role === "work")?.step ?? 0;
    // A refusal that the harness never got round left the unit in error, so the provider is asked again.
    const stands = ({ exchange: { rejection, culprit }, stepsBefore }: RecordedCall) =>
      rejection && (!culprit || stepsBefore < lastStep || order.ending !== "cut off");
    const servable = this.#calls.filter((call) => (call.isAnswered || stands(call)) && call.stepsBefore < steps);
    this.#servable = new Set(servable);
    this.#due = new Set(servable.filter(({ step, question }) => step && question.role === "work"));
    this.#matcher = new Matcher(this.#calls, this.#servable);
  }

  get changesModel(): boolean {
    return this.#order.changesModel;
  }

  get halted(): string | undefined {
    return this.#outcome.halted;
  }

  /** A unit that continues keeps it, since another thread's tools may not have caught up when one goes live. */
  get webRecord(): WebRecord | undefined {
    return this.#outcome.wentLive && this.#order.mode === "branch" ? undefined : this.#order.web;
  }

  /** Whether the agent's clock has been set from an attempt that was cut off. */
  get inheritsClock(): boolean {
    const { ending, retimes } = this.#order;
    return ending === "cut off" && !retimes && this.#outcome.steps > 0;
  }

  get isAtTheCut(): boolean {
    return this.#order.ending === "cut off" && this.#due.size === 0;
  }

  /** The exchange to repeat, or nothing if the call goes to the model. Throws if it gets neither. */
  async take(question: Question, signal: AbortSignal): Promise<Exchange | undefined> {
    const { mode, ending } = this.#order;
    const { call, divergences = [] } = this.#match(question) ?? {};
    const isServable = call !== undefined && this.#servable.has(call);
    if (this.#outcome.wentLive) return isServable && divergences.length === 0 ? this.#serve(call) : undefined;

    // What a title or summary is made from has been compared already.
    if (question.role !== "housekeeping") for (const divergence of divergences) this.#diverge(divergence);
    this.#throwIfHalted();
    if (isServable) return this.#serve(call);
    if (question.role !== "work") {
      if (mode !== "repeat") return undefined;
      if (question.role === "auxiliary" && !call) this.#diverge(this.#unexpected(question));
      throw new CallFailure("rejected", 400, "The recording has no reply to this call.");
    }
    const ranOutHere = mode === "continue" && ending === "timeout" && call && this.#ranOutIn(call) && !this.#due.size;
    if (ranOutHere || (mode === "repeat" && ending !== "cut off")) return this.#pastTheEnd(question, call, signal);

    await this.#awaitOtherThreads(question, call, signal);
    if (mode === "repeat") this.#halt("The recording ends here, where its attempt was cut off.");
    this.#throwIfHalted();
    this.#outcome.wentLive = true;
    return undefined;
  }

  /** Answers a call with the exchange that `take` gave for it. */
  async repeat(call: ModelCall, exchange: Exchange, writer: ReplyWriter, pace: Pace | undefined): Promise<Answer> {
    const { retimes } = this.#order;
    const { providerMs = exchange.failures.length > 0 ? 0 : exchange.durationMs, sharedMs = 0 } = exchange;
    let answer: Answer = { reply: writer.reply, failedTries: [], replayed: exchange, providerMs, sharedMs };
    try {
      if (retimes) {
        const wasShared = retimes === "provider" && sharedMs > 0 && !exchange.rejection;
        const aloneMs = wasShared && pace ? await pace.retime(call, exchange) : providerMs;
        answer = { ...answer, replayed: { ...exchange, durationMs: aloneMs }, providerMs: aloneMs, sharedMs: 0 };
        await this.#letPass(aloneMs, exchange, call.signal);
      }
      repeatReply(call, exchange, writer);
      return answer;
    } catch (error) {
      return { ...answer, error };
    }
  }

  /** The cut may have ended it, even if an earlier task step left it running. A write is repeated only if that is likely. */
  resends({ writes }: RecordedExchange): boolean {
    return this.#continues && (this.isAtTheCut || !writes);
  }

  allowsUnrecorded(what: string): boolean {
    // An attempt that was cut off while its last tools ran never made the rest of their requests.
    if (this.#outcome.wentLive || (this.#continues && this.isAtTheCut)) return true;
    const difference = excerpts("No reply that can be served again", what);
    this.#diverge({ step: this.#latest?.step ?? 0, what: "a request to the web was refused", ...difference });
    return false;
  }

  /** A set-up may have reset a server, or opened a new session on it, which replayed requests would never reach. */
  checkSetUp(reached: readonly Destination[]): void {
    const server = this.#continues && !this.#outcome.wentLive && reached.find((each) => this.webRecord?.writesTo(each));
    if (!server) return;
    const what = `the task itself reached ${authorityOf(server)} again, so the agent's changes there may be gone`;
    this.#diverge({ step: this.#latest?.step ?? 0, what, recorded: "", now: "" });
  }

  /** Call it once the agent has ended. One that was cut off, by its provider or its clock, has not diverged. */
  close(wasCutOff: boolean): ReplayOutcome {
    const [missed] = this.#due;
    const ranOut = this.#continues && this.#setting.clock.elapsedMs >= this.#setting.limitMs();
    if (missed?.step && !this.halted && !wasCutOff && !ranOut) {
      const difference = excerpts(missed.said, "The agent had ended");
      this.#diverge({ step: missed.step, what: "this step was never asked for", ...difference });
    }
    return this.#outcome;
  }

  get #continues(): boolean {
    return this.#order.mode === "continue" && !this.halted;
  }

  #match(question: Question) {
    const match = this.#matcher.find(question);
    // A thread whose first call was in flight when the runner died is not recorded, and must not take another's reply.
    const mayBeNew = this.#order.mode === "continue" && question.opensThread && this.#latest;
    const isDoubtful = match && this.#servable.has(match.call) && match.divergences.length > 0;
    return mayBeNew && isDoubtful && question.role !== "housekeeping" ? undefined : match;
  }

  #serve(call: RecordedCall): Exchange {
    const { exchange, step, question } = call;
    this.#matcher.use(call);
    if (step) this.#outcome.steps++;
    if (this.#due.delete(call)) this.#latest = call;
    const ranAlongside = question.role !== "work" && this.#ranAlongside(exchange);
    if (!this.#outcome.wentLive && !ranAlongside && !this.#order.retimes) this.#keepTime(exchange);
    this.#progress.emit("change");
    return exchange;
  }

  /** Calls that ran side by side must be waited for, or their times would add up. Any other moves the clocks on. */
  async #letPass(ms: number, exchange: Exchange, signal: AbortSignal): Promise<void> {
    const { clock, skip } = this.#setting;
    if (this.#ranAlongside(exchange)) return sleep(ms, undefined, { signal });
    skip(ms);
    clock.set(clock.elapsedMs + ms);
  }

  #ranAlongside(exchange: Exchange): boolean {
    return this.#calls.some((other) => overlap(exchange, other.exchange));
  }

  /** Sets the agent's clock to what it read then, so that neither a quick replay nor a slow one changes what is left. */
  #keepTime({ agentMs, durationMs, failures }: Exchange): void {
    const { clock, skip } = this.#setting;
    skip(durationMs);
    clock.set(agentMs ?? clock.elapsedMs + (failures.length > 0 ? 0 : durationMs));
  }

  /** The agent asks for more than it was given, which is no divergence if it was stopped or hung up then too. */
  async #pastTheEnd(question: Question, unanswered: RecordedCall | undefined, signal: AbortSignal): Promise<never> {
    const { clock, limitMs } = this.#setting;
    if (this.#order.ending === "timeout" && this.#due.size === 0) clock.set(limitMs() + 100);
    else if (unanswered && unanswered.exchange.status < 400) this.#keepTime(unanswered.exchange);
    else this.#giveUp(question);
    for (;;) await this.#nextChange(signal);
  }

  /** Nothing is paid for until every recorded step has been reached. */
  async #awaitOtherThreads(question: Question, unanswered: RecordedCall | undefined, signal: AbortSignal) {
    if (unanswered && this.#endedEarlierTaskStep(unanswered)) this.#keepTime(unanswered.exchange);
    for (let [next] = this.#due; next; [next] = this.#due) {
      using patience = new Deadline(PATIENCE_MS + 2 * this.#pauseBefore(next.exchange));
      patience.expired.addEventListener("abort", () => this.#giveUp(question));
      await this.#nextChange(signal);
    }
  }

  /** Whether a task step ran out of time in this call, and the next one's calls are what is left. */
  #endedEarlierTaskStep(call: RecordedCall): boolean {
    const [next] = this.#due;
    return this.#ranOutIn(call) && (next?.exchange.startMs ?? -1) >= call.exchange.startMs + call.exchange.durationMs;
  }

  #ranOutIn({ isAnswered, exchange: { agentMs = 0 } }: RecordedCall): boolean {
    return !isAnswered && agentMs >= this.#setting.limitMs();
  }

  async #nextChange(signal: AbortSignal): Promise<void> {
    this.#throwIfHalted();
    await once(this.#progress, "change", { signal });
  }

  #pauseBefore({ startMs }: Exchange): number {
    const ends = this.#calls.map(({ exchange }) => exchange.startMs + exchange.durationMs);
    return startMs - ends.reduce((latest, end) => (end <= startMs ? Math.max(latest, end) : latest), 0);
  }

  #giveUp(question: Question): void {
    const divergence = this.#unexpected(question);
    this.#diverge(divergence);
    this.#halt(`The recording has no reply for step ${divergence.step}.`);
  }

  #unexpected({ inputs }: Question): Divergence {
    const [next] = this.#due;
    const newsIn = (inputs: Question["inputs"]) =>
      inputs
        .slice(2)
        .map(({ text }) => text)
        .join("\n")
        .trim();
    return {
      step: next?.step ?? this.#outcome.steps + 1,
      what: "the agent made a call that was not recorded",
      ...excerpts(next ? newsIn(next.question.inputs) : "The agent had ended", newsIn(inputs)),
    };
  }

  #diverge(divergence: Divergence): void {
    const { divergences } = this.#outcome;
    // A changed system prompt comes with every call.
    const isRepeat = divergences.some(({ what, now }) => what === divergence.what && now === divergence.now);
    if (!isRepeat && divergences.length < MAX_DIVERGENCES) divergences.push(divergence);
    if (this.#order.mode === "continue")
      this.#halt(`The replay diverged at step ${divergence.step}: ${divergence.what}.`);
  }

  #halt(reason: string): void {
    this.#outcome.halted ??= reason;
    this.#setting.stopAgent();
    this.#progress.emit("change");
  }

  #throwIfHalted(): void {
    if (this.halted) throw new CallFailure("rejected", 400, this.halted);
  }
}

function overlap(one: Exchange, other: Exchange): boolean {
  return (
    one !== other && one.startMs < other.startMs + other.durationMs && other.startMs < one.startMs + one.durationMs
  );
}
