import { isDeepStrictEqual } from "node:util";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { stringOf } from "../../support/json.ts";
import { CallFailure, isRejection } from "../calls/call-failure.ts";
import { type Answer, joinTries, type ModelCall, type Upstream, unanswered } from "../calls/model-call.ts";
import type { ReplyWriter } from "../calls/reply-writer.ts";
import { argumentsOf, type Reply, type ReplyPart } from "../protocols/conversation.ts";
import type { Probe, RemoteUpstream, Sent } from "./remote-model.ts";
import { greeting, mended, padded, shortened } from "./variations.ts";

/** A refusal costs nothing to repeat, and a provider that fails at random seldom does so this often in a row. */
const CONFIRMATIONS = 3;
/** A server, or one behind a router, that failed on the request. The other 5xx say that it took none. */
const CRASHES = [500, 502];

/** What a provider has shown so far that it can do. */
interface Precedent {
  /** The largest request that it has taken. */
  accepted?: Sent;
  /** The texts, tool names and arguments of the model's replies. An empty reply is an empty text. */
  readonly written: Set<string>;
}

/**
 * A provider's model whose refusals are explained by experiment, since their wording cannot be trusted. The agent sees
 * none of the replies to those experiments.
 */
export class TestedUpstream implements Upstream {
  readonly #upstream: RemoteUpstream;
  readonly #precedent: Precedent = { written: new Set() };
  /** A harness may repeat a refused request many times. */
  #explained: { sent: Sent; failure: CallFailure } | undefined;

  constructor(upstream: RemoteUpstream) {
    this.#upstream = upstream;
  }

  async answer(call: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const sent = this.#upstream.sentFor(call);
    if (this.#explained && asksTheSame(sent, this.#explained.sent)) return unanswered(this.#explained.failure);
    const answer = await this.#ask(call, sent, writer);
    if (!answer.error) this.#notePrecedent(sent, answer.reply);
    return answer;
  }

  follow(call: ModelCall, answer: Answer): void {
    this.#upstream.follow(call, answer);
    this.#notePrecedent(this.#upstream.sentFor(call), answer.reply);
  }

  #notePrecedent(sent: Sent, { parts }: Reply): void {
    const { accepted, written } = this.#precedent;
    if (sent.estimatedInput >= (accepted?.estimatedInput ?? 0)) this.#precedent.accepted = sent;
    const said = parts.flatMap(textsIn);
    for (const text of said.length > 0 ? said : [""]) written.add(text.trim());
  }

  async #ask(call: ModelCall, sent: Sent, writer: ReplyWriter): Promise<Answer> {
    let answer = await this.#upstream.answer(call, writer);
    const failure = answer.error;
    if (!(failure instanceof CallFailure && mayDependOnRequest(failure, writer.hasBegun))) return answer;
    // A refusal may be a stray one. A server's error has been retried already, and a reply cannot begin twice.
    if (failure.isRejection && !writer.hasBegun) {
      writer.restart();
      answer = joinTries(answer, failure, await this.#upstream.answer(call, writer));
      if (!isRejection(answer.error)) return answer;
    }
    const error: unknown = await this.#explain(sent, failure, call.signal).catch((error) => error);
    // If the harness has hung up meanwhile, `refusal` makes the call count as failed rather than as given up.
    return { ...answer, error, refusal: failure };
  }

  async #explain(sent: Sent, failure: CallFailure, signal: AbortSignal): Promise<CallFailure> {
    const explained = await new Experiment(this.#upstream, this.#precedent, sent, failure, signal).run();
    if (explained) this.#explained = { sent, failure: explained };
    return explained ?? failure;
  }
}

/** Finds whose doing one failure is, by sending changed copies of its request. */
class Experiment {
  readonly #upstream: RemoteUpstream;
  readonly #precedent: Precedent;
  readonly #failure: CallFailure;
  readonly #signal: AbortSignal;
  readonly #refused: Probe;
  /** A request that a provider in working order takes. */
  readonly #control: Probe;

  constructor(upstream: RemoteUpstream, precedent: Precedent, sent: Sent, failure: CallFailure, signal: AbortSignal) {
    this.#upstream = upstream;
    this.#precedent = precedent;
    this.#failure = failure;
    this.#signal = signal;
    this.#refused = upstream.probeOf(sent);
    this.#control = precedent.accepted ? upstream.probeOf(precedent.accepted) : { body: greeting(upstream.protocol) };
  }

  /** The failure with its culprit, or nothing if it is the provider's own. Throws if the provider is down. */
  async run(): Promise<CallFailure | undefined> {
    const suspect = await this.#findSuspect();
    return suspect && (await this.#isRepeatable()) ? this.#failure.with(suspect) : undefined;
  }

  /** By the change that cures the request. This comes first, because copies that are refused cost nothing. */
  async #findSuspect(): Promise<Pick<CallFailure, "culprit" | "kind"> | undefined> {
    const { model, protocol } = this.#upstream;
    const { isRejection } = this.#failure;
    const kind = isRejection ? this.#failure.kind : "rejected";
    if (await this.#isCuredBy({ notice: undefined, model: withoutSettings(model) })) return { culprit: "runner", kind };
    // Until one request has been taken, the agent has done nothing.
    if (this.#precedent.accepted) {
      if (kind === "overflow") return { culprit: "agent", kind };
      const body = mended(this.#refused.body, protocol, this.#precedent.written);
      if (await this.#isCuredBy({ body })) return { culprit: "agent", kind };
      if (await this.#isTooLong()) return { culprit: "agent", kind: "overflow" };
    }
    return isRejection ? { culprit: "harness", kind } : undefined;
  }

  /** Whether the request passes when it is shortened, and the control fails when it is made as long. */
  async #isTooLong(): Promise<boolean> {
    const { protocol } = this.#upstream;
    if (!(await this.#isCuredBy({ body: shortened(this.#refused.body, protocol) }))) return false;
    const body = padded(this.#control.body, protocol, this.#refused.body);
    return Boolean(await this.#refusalOf({ ...this.#control, body }));
  }

  /** Whether the provider still takes the control, and refuses the request each time. */
  async #isRepeatable(): Promise<boolean> {
    const outage = await this.#refusalOf(this.#control);
    if (outage) throw outage.isRejection ? this.#upstream.deny(outage) : outage;
    for (let count = 0; count < CONFIRMATIONS; count++) {
      // A server that shares its memory among calls may fail for want of room that other units hold.
      const isAlone = count === 0 && (this.#failure.answeredWith ?? 0) >= 500;
      if (!(await this.#refusalOf(this.#refused, isAlone))) return false;
    }
    return true;
  }

  async #isCuredBy(change: Partial<Probe>): Promise<boolean> {
    const changed = { ...this.#refused, ...change };
    return !isDeepStrictEqual(changed, this.#refused) && !(await this.#refusalOf(changed));
  }

  /** Nothing if the provider takes the request. */
  async #refusalOf(probe: Probe, isAlone = false): Promise<CallFailure | undefined> {
    const { status, answeredWith } = this.#failure;
    const send = () => this.#upstream.probe(probe, { signal: this.#signal, expects: answeredWith, isAlone });
    const { failure } = await (isAlone ? this.#upstream.alone(send) : send());
    // Any other failure says that the provider is down, and nothing of the request.
    if (failure && !failure.isRejection && failure.status !== status) throw failure;
    return failure;
  }
}

/** Some protocols send arguments back as an object, and a free-form tool's as its bare text. */
function textsIn(part: ReplyPart): string[] {
  if (part.type !== "call") return part.type === "text" ? [part.text] : [];
  const parsed = argumentsOf(part);
  return [part.name, part.arguments, JSON.stringify(parsed), stringOf(parsed.input) || []].flat();
}

/** Once a part of the reply has gone out, a server's error is a cut stream, and only the harness can ask again. */
function mayDependOnRequest(failure: CallFailure, hasBegun: boolean): boolean {
  const { answeredWith, culprit } = failure;
  if (answeredWith === undefined || culprit !== "provider") return false;
  return failure.isRejection || (CRASHES.includes(answeredWith) && !hasBegun);
}

/** Headers aside, in which clients count their retries. */
function asksTheSame(one: Sent, other: Sent): boolean {
  const contentOf = ({ source, notice }: Sent) => ["body" in source ? source.body : source.prompt, notice];
  return isDeepStrictEqual(contentOf(one), contentOf(other));
}

/**
 * Parameters that are not numbers stay, since they may say where the data may go or whether it is kept. So does a cap on
 * the output, which is a part of the context that a conversation may outgrow.
 */
function withoutSettings(model: RemoteModel): RemoteModel {
  const { reasoning_effort: _, ...rest } = model;
  const kept = Object.entries(model.params).filter(
    ([name, value]) => typeof value !== "number" || name.endsWith("_tokens"),
  );
  return { ...rest, params: Object.fromEntries(kept) };
}
