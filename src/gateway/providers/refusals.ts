import { isDeepStrictEqual } from "node:util";
import type { RemoteModel } from "../../catalog/model.ts";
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

/** What experiments have shown of a failure. */
type Explanation = Pick<CallFailure, "kind" | "culprit">;

/** Nothing if the provider takes the request, or else its refusal. */
type Try = (probe: Probe, needsRoom?: boolean) => Promise<CallFailure | undefined>;

/**
 * A provider's model whose refusals are explained by experiment, since their wording cannot be trusted. The agent sees
 * none of the replies to those experiments.
 */
export class TestedUpstream implements Upstream {
  readonly #upstream: RemoteUpstream;
  /** The texts, tool names and arguments of the model's replies. An empty reply is an empty text. */
  readonly #written = new Set<string>();
  /** The largest request that the provider has taken. */
  #accepted: Sent | undefined;
  /** A harness may repeat a refused request many times. */
  #explained: { sent: Sent; failure: CallFailure } | undefined;

  constructor(upstream: RemoteUpstream) {
    this.#upstream = upstream;
  }

  async answer(call: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const sent = this.#upstream.sentFor(call);
    if (this.#explained && asksTheSame(sent, this.#explained.sent)) return unanswered(this.#explained.failure);
    const answer = await this.#tested(call, sent, writer);
    if (!answer.error) this.#remember(sent, answer.reply);
    return answer;
  }

  follow(call: ModelCall, answer: Answer): void {
    this.#upstream.follow(call, answer);
    this.#remember(this.#upstream.sentFor(call), answer.reply);
  }

  #remember(sent: Sent, { parts }: Reply): void {
    if (sent.estimatedInput >= (this.#accepted?.estimatedInput ?? 0)) this.#accepted = sent;
    const said = parts.flatMap(textsIn);
    for (const text of said.length > 0 ? said : [""]) this.#written.add(text.trim());
  }

  async #tested(call: ModelCall, sent: Sent, writer: ReplyWriter): Promise<Answer> {
    let answer = await this.#upstream.answer(call, writer);
    const failure = answer.error;
    if (!(failure instanceof CallFailure && mayDependOnRequest(failure, writer.hasBegun))) return answer;
    // A refusal may be a stray one. A server's error has been retried already, and a reply that has begun cannot begin again.
    if (failure.isRejection && !writer.hasBegun) {
      writer.restart();
      answer = joinTries(answer, failure, await this.#upstream.answer(call, writer));
      if (!isRejection(answer.error)) return answer;
    }
    // The harness may hang up meanwhile, and `refusal` then makes the call count as failed rather than as given up.
    return {
      ...answer,
      refusal: failure,
      error: await this.#explain(sent, failure, call.signal).catch((error) => error),
    };
  }

  /** The failure with its culprit. Throws if the experiments cannot be finished. */
  async #explain(sent: Sent, failure: CallFailure, signal: AbortSignal): Promise<CallFailure> {
    const refusalOf: Try = async (probe, needsRoom) => {
      const send = () => this.#upstream.probe(probe, { signal, expects: failure.answeredWith, isAlone: needsRoom });
      const outcome = await (needsRoom ? this.#upstream.alone(send) : send());
      // Any other failure says that the provider is down, and nothing of the request.
      if (outcome.failure && !outcome.failure.isRejection && outcome.failure.status !== failure.status) {
        throw outcome.failure;
      }
      return outcome.failure;
    };
    const explanation = await this.#experiment(sent, failure, refusalOf);
    if (!explanation) return failure;
    this.#explained = { sent, failure: failure.with(explanation) };
    return this.#explained.failure;
  }

  /** Nothing if the failure is the provider's own. Requests that are likely to be refused come first, as those are free. */
  async #experiment(sent: Sent, failure: CallFailure, refusalOf: Try): Promise<Explanation | undefined> {
    const { protocol } = this.#upstream;
    const refused = this.#upstream.probeOf(sent);
    const control = this.#accepted ? this.#upstream.probeOf(this.#accepted) : { body: greeting(protocol) };
    const cures = async (change: Partial<Probe>) => {
      const changed = { ...refused, ...change };
      return !isDeepStrictEqual(changed, refused) && !(await refusalOf(changed));
    };
    const isTooLong = async () =>
      (await cures({ body: shortened(refused.body, protocol) })) &&
      Boolean(await refusalOf({ ...control, body: padded(control.body, protocol, refused.body) }));
    const suspect = async (): Promise<Explanation | undefined> => {
      const kind = failure.isRejection ? failure.kind : "rejected";
      if (await cures({ notice: undefined, model: withoutSettings(this.#upstream.model) }))
        return { culprit: "runner", kind };
      if (this.#accepted) {
        if (kind === "overflow") return { culprit: "agent", kind };
        if (await cures({ body: mended(refused.body, protocol, this.#written) })) return { culprit: "agent", kind };
        if (await isTooLong()) return { culprit: "agent", kind: "overflow" };
      }
      return failure.isRejection ? { culprit: "harness", kind } : undefined;
    };

    const explanation = await suspect();
    if (!explanation) return undefined;
    const outage = await refusalOf(control);
    if (outage) throw outage.isRejection ? this.#upstream.deny(outage) : outage;
    for (let count = 0; count < CONFIRMATIONS; count++) {
      // A server that shares its memory among calls may fail for want of room that other units hold.
      const needsRoom = count === 0 && (failure.answeredWith ?? 0) >= 500;
      if (!(await refusalOf(refused, needsRoom))) return undefined;
    }
    return explanation;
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
