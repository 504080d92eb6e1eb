import { isDeepStrictEqual } from "node:util";
import type { RemoteModel } from "../../catalog/model.ts";
import { stringOf } from "../../support/json.ts";
import { CallFailure, type Culprit } from "../calls/call-failure.ts";
import type { ModelCall, Upstream } from "../calls/model-call.ts";
import { argumentsOf } from "../protocols/conversation.ts";
import type { Probe, RemoteUpstream, Sent } from "./remote-model.ts";
import { greeting, mended, padded, shortened } from "./variations.ts";

/** A refusal costs nothing to repeat, and a provider that fails at random seldom does so this often in a row. */
const CONFIRMATIONS = 3;
/** A server, or one behind a router, that failed on the request. The other 5xx say that it took none. */
const CRASHES = [500, 502];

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

  async answer(call: ModelCall): Promise<void> {
    const sent = this.#upstream.sentFor(call);
    if (this.#explained && asksTheSame(sent, this.#explained.sent)) throw this.#explained.failure;
    try {
      await this.#upstream.answer(call);
    } catch (failure) {
      if (!(failure instanceof CallFailure && mayDependOnRequest(failure, call))) throw failure;
      if (!(await this.#passesNow(call, failure))) throw await this.#explain(call, sent, failure);
    }
    this.#remember(call, sent);
  }

  follow(call: ModelCall): void {
    this.#upstream.follow(call);
    this.#remember(call, this.#upstream.sentFor(call));
  }

  #remember({ reply: { parts } }: ModelCall, sent: Sent): void {
    if (sent.estimatedInput >= (this.#accepted?.estimatedInput ?? 0)) this.#accepted = sent;
    const said = parts.flatMap((part) => {
      // Some protocols send arguments back as an object, and a free-form tool's as its bare text.
      if (part.type === "call")
        return [
          part.name,
          part.arguments,
          JSON.stringify(argumentsOf(part)),
          stringOf(argumentsOf(part).input) || [],
        ].flat();
      return part.type === "text" ? part.text : [];
    });
    for (const text of said.length > 0 ? said : [""]) this.#written.add(text.trim());
  }

  /** A server's error has been retried already, and a reply that has begun cannot begin again. */
  async #passesNow(call: ModelCall, failure: CallFailure): Promise<boolean> {
    if (!failure.isRejection || call.status) return false;
    call.restart(failure);
    try {
      await this.#upstream.answer(call);
      return true;
    } catch (again) {
      if (again instanceof CallFailure && again.isRejection) return false;
      throw again;
    }
  }

  async #explain(call: ModelCall, sent: Sent, failure: CallFailure): Promise<CallFailure> {
    const { signal } = call.request;
    // The harness may hang up meanwhile, and the call then counts as failed rather than as given up.
    call.refusal = failure;
    const refusalOf: Try = async (probe, needsRoom) => {
      const send = () => this.#upstream.probe(probe, { signal, expects: failure.answeredWith, isAlone: needsRoom });
      const outcome = await (needsRoom ? this.#upstream.alone(send) : send());
      // Any other failure says that the provider is down, and nothing of the request.
      if (outcome.failure && !outcome.failure.isRejection && outcome.failure.status !== failure.status) {
        throw outcome.failure;
      }
      return outcome.failure;
    };
    failure.culprit = await this.#culpritOf(sent, failure, refusalOf);
    if (failure.culprit === "provider") return failure;
    if (!failure.isRejection) failure.kind = "rejected";
    this.#explained = { sent, failure };
    return failure;
  }

  /** Requests that are likely to be refused come first, because those are free. */
  async #culpritOf(sent: Sent, failure: CallFailure, refusalOf: Try): Promise<Culprit> {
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

    let suspect: Culprit = failure.isRejection ? "harness" : "provider";
    if (await cures({ notice: undefined, model: withoutSettings(this.#upstream.model) })) suspect = "runner";
    else if (this.#accepted) {
      const saysTooLong = failure.kind === "overflow";
      const isModels = !saysTooLong && (await cures({ body: mended(refused.body, protocol, this.#written) }));
      if (isModels || saysTooLong || (await isTooLong())) suspect = "agent";
      if (suspect === "agent" && !isModels) failure.kind = "overflow";
    }
    if (suspect === "provider") return suspect;

    const outage = await refusalOf(control);
    if (outage) throw outage.isRejection ? this.#upstream.deny(outage) : outage;
    for (let count = 0; count < CONFIRMATIONS; count++) {
      // A server that shares its memory among calls may fail for want of room that other units hold.
      const needsRoom = count === 0 && (failure.answeredWith ?? 0) >= 500;
      if (!(await refusalOf(refused, needsRoom))) return "provider";
    }
    return suspect;
  }
}

/** Once a part of the reply has gone out, a server's error is a cut stream, and only the harness can ask again. */
function mayDependOnRequest({ answeredWith, culprit, isRejection }: CallFailure, { status }: ModelCall): boolean {
  if (answeredWith === undefined || culprit !== "provider") return false;
  return isRejection || (CRASHES.includes(answeredWith) && !status);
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
