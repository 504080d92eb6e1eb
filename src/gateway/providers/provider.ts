import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import { logsIn, secretsOf, variablesOf } from "../../catalog/models/credentials.ts";
import { type Model, providerOf, type RemoteModel } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import type { Json } from "../../support/json.ts";
import { remembered } from "../../support/remembered.ts";
import { CallFailure, failureOf } from "../calls/call-failure.ts";
import type { Images } from "../record/images.ts";
import type { RefusedBetas } from "./betas.ts";
import { Entrance } from "./entrance.ts";
import { type Caller, Limits } from "./limits.ts";
import type { Scrub, Secrets } from "./secrets.ts";
import { decode, dispatcherFor, payloadOf, type Sign, type Wire } from "./transport.ts";

const DEFAULT_RETRIES = 6;
const DEFAULT_TIMEOUT_SECONDS = 900;
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 300_000;
/** Unless the entry sets `retries`. A connection that times out takes far longer to fail than one that is refused. */
const MAX_UNREACHABLE_MS = 30_000;
const FAULTS_BEFORE_REFUSAL = 3;
/** Of one call, beyond its `retries`: 429s that the provider gave it while it answered others. */
const MOST_CROWDED_TRIES = 20;

export interface ProviderRequest extends Caller {
  model: RemoteModel;
  /** As the protocol makes it from the entry, whose variables are still unfilled. */
  url: URL;
  headers: Record<string, string>;
  /** Written out for each try, so that its text is not held until the reply has ended. */
  body: Json;
  /** Those for which the body holds tickets. */
  images?: Images;
  betas?: RefusedBetas;
  estimatedTokens: number;
  /** Called as each try is sent. */
  onSend?(): void;
  /** Reads a 2xx reply. Returns the tokens it took, if known. */
  read(text: AsyncIterable<string>, contentType: string): Promise<number | undefined>;
  /** Asked before a try is repeated. */
  mayRetry(failure: CallFailure): boolean;
}

/** One base URL: its connections, limits and retries, shared by every unit and judge of a run. */
export class Provider {
  readonly limits: Limits;
  readonly secrets: Secrets;
  readonly scrub: Scrub;
  /** Whether a call has ever proved quicker alone than among the run's others, and how often one has not. */
  wasCrowded = false;
  testsKeptPace = 0;
  /** By model: the faults since its last reply that no retry of a unit would cure. */
  readonly #faults = new Map<string, CallFailure[]>();
  readonly #entrances = new Map<string, Entrance>();
  #replies = 0;
  #dispatcher: Promise<Dispatcher> | undefined;

  constructor(models: readonly Model[], secrets: Secrets) {
    this.limits = new Limits(models);
    this.secrets = secrets;
    this.scrub = secrets.scrub;
  }

  refusal(model: Model, inARow = FAULTS_BEFORE_REFUSAL): string | undefined {
    const fault = this.#faults.get(model.name)?.[inARow - 1];
    return fault && describeFault(model, fault);
  }

  async send(request: ProviderRequest): Promise<void> {
    const { model, signal, clock, estimatedTokens } = request;
    const begunAt = awakeMs();
    let repliesSeen = this.#replies;
    for (let tries = 0, crowdedTries = 0; ; ) {
      let sentAt = 0;
      try {
        const tokens = await this.limits.run(estimatedTokens, request, () => {
          sentAt = awakeMs();
          return this.#try(request);
        });
        this.limits.replied((tokens ?? estimatedTokens) - estimatedTokens);
        this.#replies++;
        this.#faults.delete(model.name);
        return;
      } catch (failure) {
        signal.throwIfAborted();
        if (!(failure instanceof CallFailure) || failure.isRejection) throw failure;
        const { kind, retryAfterMs = 0 } = failure;
        const hopeless =
          kind === "denied" ||
          retryAfterMs > MAX_RETRY_AFTER_MS ||
          (kind === "unreachable" && !model.retries && awakeMs() - begunAt > MAX_UNREACHABLE_MS);
        if (kind === "throttled" && !hopeless) this.limits.throttled(sentAt, retryAfterMs);
        const isCrowded = kind === "throttled" && this.#replies > repliesSeen && crowdedTries++ < MOST_CROWDED_TRIES;
        repliesSeen = this.#replies;
        if (hopeless || tries >= retriesOf(model) || !request.mayRetry(failure)) {
          if (hopeless || kind === "unreachable") this.noteFault(model, failure);
          await clock.pauseFor(Promise.resolve(), sentAt);
          throw failure;
        }
        const backoff = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** tries) * (1 - Math.random() / 4);
        if (!isCrowded) tries++;
        await clock.pauseFor(sleep(Math.max(backoff, retryAfterMs), undefined, { signal }), sentAt);
      }
    }
  }

  async close(): Promise<void> {
    await (await this.#dispatcher)?.destroy();
  }

  /** Counts towards `refusal`. */
  noteFault(model: Model, failure: CallFailure): void {
    this.#faults.set(model.name, [...(this.#faults.get(model.name) ?? []), failure].slice(-FAULTS_BEFORE_REFUSAL));
  }

  /** A refusal that the gateway can cure is not a try: it costs nothing, and the cured request follows at once. */
  async #try(request: ProviderRequest): Promise<number | undefined> {
    const { model, signal, clock, betas } = request;
    const entrance = remembered(this.#entrances, model.name, () => new Entrance(model, this.secrets));
    const { cloud, login } = entrance;
    for (let mayRenew = true; ; ) {
      const credential = login && (await clock.pauseFor(login.credential(signal)));
      const asked = betas?.removeFrom(request.headers) ?? request.headers;
      const wire = entrance.prepare({ url: request.url, headers: asked, body: request.body });
      const { statusCode, headers, body } = await this.#post(request, wire, credential?.sign);
      try {
        const contentType = `${headers["content-type"]}`;
        if (statusCode < 300) {
          const decoder = await cloud?.eventDecoder?.(contentType);
          return await request.read(decode(body, decoder), decoder ? "text/event-stream" : contentType);
        }
        const status = cloud?.statusOf?.(statusCode, headers) ?? statusCode;
        const failure = failureOf(status, this.scrub(await readAll(decode(body))), model);
        if (credential && mayRenew && [401, 403].includes(status)) {
          mayRenew = false;
          login.discard(credential);
        } else if (!(failure.isRejection && betas?.learn(failure.message, asked))) {
          throw failure.with({ retryAfterMs: retryAfterOf(headers) });
        }
      } finally {
        // Reading to the end lets the connection be used again.
        body.dump().catch(() => {});
      }
    }
  }

  async #post(request: ProviderRequest, wire: Wire, sign?: Sign): Promise<Dispatcher.ResponseData> {
    const { url } = wire;
    this.#dispatcher ??= dispatcherFor(url);
    const dispatcher = await this.#dispatcher;
    const timeoutMs = (request.model.timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000;
    request.onSend?.();
    return dispatcher
      .request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: "POST",
        ...(await payloadOf(wire, request.images, sign)),
        signal: request.signal,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      })
      .catch((error: NodeJS.ErrnoException) => {
        const connected = ["UND_ERR_HEADERS_TIMEOUT", "UND_ERR_SOCKET", "ECONNRESET", "EPIPE"].includes(
          error.code ?? "",
        );
        throw new CallFailure(
          connected ? "broken" : "unreachable",
          502,
          this.scrub(error.message || String(error.code)),
        );
      });
  }
}

export function retriesOf(model: Model): number {
  return (model.api === "scripted" ? undefined : model.retries) ?? DEFAULT_RETRIES;
}

export function describeFault(model: Model, { kind, status, message, culprit, answeredWith }: CallFailure): string {
  // Only a failed login has this status without an answer, and it names its own remedy.
  if (status === 401 && answeredWith === undefined) return `${providerOf(model)} was not called: ${message}`;
  const what = kind === "unreachable" ? "cannot be reached" : `failed with ${status}`;
  const said = `${providerOf(model)} ${what}: ${message.replace(/\.?$/, ".")}`;
  if (culprit === "harness") {
    return `${said} It cannot take this request of the harness's. If a setting such as \`images\` would prevent it, add that to the entry of ${model.name}.`;
  }
  if (culprit === "runner") {
    return `${said} It takes the same request without the entry's \`params\` and \`reasoning_effort\` and the notice of \`soft_steps\`. Remove the one that it refuses.`;
  }
  return kind === "denied" || kind === "unreachable"
    ? `${said} Check ${suspectOf(model, status)} in models.yaml.`
    : said;
}

function suspectOf(model: Model, status: CallFailure["status"]): string {
  const entry = `the entry of ${model.name}`;
  if (status === 404) return `\`model\` and \`base_url\`, which often ends in /v1, for ${entry}`;
  if (model.api === "scripted") return entry;
  if (logsIn(model) && [401, 403].includes(status))
    return `that the host's credentials may call this model, and ${entry}`;
  if (status !== 401) return `your account, and ${entry}`;
  const variables = [...new Set(variablesOf(model).map(({ variable }) => variable))];
  if (variables.length > 0) return `the key in ${variables.join(" or ")}, and ${entry}`;
  return secretsOf(model).length > 0 ? `the key in ${entry}` : `that ${entry} has \`api_key_env\``;
}

export async function readAll(text: AsyncIterable<string>): Promise<string> {
  return (await Array.fromAsync(text)).join("");
}

function retryAfterOf(headers: Dispatcher.ResponseData["headers"]): number | undefined {
  const header = String(headers["retry-after"]);
  const readings = [Number(headers["retry-after-ms"]), Number(header) * 1000, Date.parse(header) - Date.now()];
  return readings.find(Number.isFinite);
}
