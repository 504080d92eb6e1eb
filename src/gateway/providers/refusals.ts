import { isDeepStrictEqual } from "node:util";
import type { RemoteModel } from "../../catalog/model.ts";
import { type Culprit, Failure } from "../failure.ts";
import type { ModelCall, Upstream } from "../model-call.ts";
import type { Probe, RemoteUpstream, Sent } from "./remote-model.ts";
import { greeting, mended, padded, shortened } from "./variations.ts";

/** A refusal costs nothing to repeat, and a provider that fails at random seldom does so this often in a row. */
const CONFIRMATIONS = 3;

/** Nothing if the provider takes the request, or else its refusal. */
type Try = (probe: Probe) => Promise<Failure | undefined>;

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
  #explained: { sent: Sent; failure: Failure } | undefined;

  constructor(upstream: RemoteUpstream) {
    this.#upstream = upstream;
  }

  async answer(call: ModelCall): Promise<void> {
    const sent = this.#upstream.sentFor(call);
    if (this.#explained && isDeepStrictEqual(sent, this.#explained.sent)) throw this.#explained.failure;
    try {
      await this.#upstream.answer(call);
    } catch (failure) {
      if (!(failure instanceof Failure && mayDependOnRequest(failure, call))) throw failure;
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
      if (part.type === "call") return [part.name, part.arguments];
      return part.type === "text" ? part.text : [];
    });
    for (const text of said.length > 0 ? said : [""]) this.#written.add(text.trim());
  }

  /** A server's error has been retried already, and a reply that has begun cannot begin again. */
  async #passesNow(call: ModelCall, failure: Failure): Promise<boolean> {
    if (!failure.isRejection || call.status) return false;
    call.restart(failure);
    try {
      await this.#upstream.answer(call);
      return true;
    } catch (again) {
      if (again instanceof Failure && again.isRejection) return false;
      throw again;
    }
  }

  async #explain(call: ModelCall, sent: Sent, failure: Failure): Promise<Failure> {
    const { signal } = call.request;
    // The harness may hang up meanwhile, and the call then counts as failed rather than as given up.
    call.refusal = failure;
    const refusalOf: Try = async (probe) => {
      const outcome = await this.#upstream.probe(probe, { signal, expects: failure.status });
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
  async #culpritOf(sent: Sent, failure: Failure, refusalOf: Try): Promise<Culprit> {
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
    for (let count = 0; count < CONFIRMATIONS; count++) if (!(await refusalOf(refused))) return "provider";
    return suspect;
  }
}

/** Once a part of the reply has gone out, a server's error is a cut stream, and only the harness can ask again. */
function mayDependOnRequest({ isAnswer, isRejection, kind }: Failure, { status }: ModelCall): boolean {
  return isAnswer && (isRejection || (kind === "broken" && !status));
}

/** Parameters that are not numbers stay, since they may say where the data may go or whether it is kept. */
function withoutSettings(model: RemoteModel): RemoteModel {
  const { reasoning_effort: _, ...rest } = model;
  return {
    ...rest,
    params: Object.fromEntries(Object.entries(model.params).filter(([, value]) => typeof value !== "number")),
  };
}
