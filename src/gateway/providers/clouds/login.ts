import { withoutKeys } from "../../../catalog/models/key-shapes.ts";
import type { RemoteModel } from "../../../catalog/models/model.ts";
import { unlessAborted } from "../../../support/abort.ts";
import { messageOf } from "../../../support/errors.ts";
import { CallFailure } from "../../calls/call-failure.ts";
import type { Secrets } from "../secrets.ts";
import type { Cloud, Credential } from "./cloud.ts";

const RENEWAL_MARGIN_MS = 300_000;
const MAX_LOGIN_SECONDS = 60;
const MAX_REASON_LENGTH = 600;

/** The host's credential for one entry, renewed before it expires. */
export class Login {
  readonly #model: RemoteModel;
  readonly #cloud: Cloud;
  readonly #secrets: Secrets;
  #current: Credential | undefined;
  #renewsAt = 0;
  #renewal: Promise<Credential> | undefined;
  #hasWorked = false;

  constructor(model: RemoteModel, cloud: Cloud, secrets: Secrets) {
    this.#model = model;
    this.#cloud = cloud;
    this.#secrets = secrets;
  }

  /** Calls that find it due share one renewal. */
  async credential(signal: AbortSignal): Promise<Credential> {
    if (this.#current && Date.now() < this.#renewsAt) return this.#current;
    signal.throwIfAborted();
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return unlessAborted(this.#renewal, signal);
  }

  /** For one that the provider has refused, as it does once it is revoked or the host's clock is wrong. */
  discard(credential: Credential): void {
    if (this.#current === credential) this.#current = undefined;
  }

  async #renew(): Promise<Credential> {
    const seconds = Math.min(MAX_LOGIN_SECONDS, this.#model.timeout ?? Infinity);
    const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
    try {
      this.#current = await unlessAborted(this.#cloud.logIn(this.#model), deadline);
      this.#secrets.add(this.#model, this.#current.secrets);
      this.#hasWorked = true;
    } catch (error) {
      // The one in hand serves for as long as it is good.
      if (!this.#current || (this.#current.expiresAt ?? 0) <= Date.now())
        throw this.#failure(deadline.aborted ? `no answer in ${seconds} s` : messageOf(error));
    }
    const { expiresAt = Infinity } = this.#current;
    this.#renewsAt = Math.max(expiresAt - RENEWAL_MARGIN_MS, (Date.now() + expiresAt) / 2);
    return this.#current;
  }

  /** A login that has worked before may only be down for a moment, so that failure is retried. */
  #failure(reason: string): CallFailure {
    const { cloud, name } = this.#model;
    const said = withoutKeys(this.#secrets.scrub(reason)).replace(/\s+/g, " ").trim().slice(0, MAX_REASON_LENGTH);
    const message = `this host could not log in to ${cloud} (${said}). ${this.#cloud.remedy}, or give the entry of ${name} a key.`;
    return new CallFailure(this.#hasWorked ? "unreachable" : "denied", 401, message);
  }
}
