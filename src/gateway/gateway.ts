import type { Model, RemoteModel } from "../catalog/models/model.ts";
import type { NetworkRules } from "../plan/grants.ts";
import { type MeteredClient, meteredClient } from "./judge-client.ts";
import { JudgeSession } from "./judge-session.ts";
import { destinationOf, type EgressOptions } from "./network/egress.ts";
import type { Destination } from "./network/firewall.ts";
import { openProxySession, type ProxySession } from "./network/proxy-session.ts";
import { Providers } from "./providers/providers.ts";
import { GatewaySession, type SessionUnit } from "./session.ts";
import type { GatewayUnit } from "./unit.ts";
import type { CacheSettings } from "./web/cache.ts";
import { RunWeb } from "./web/run-web.ts";
import type { Footprint } from "./web/unit-web.ts";

export type { SessionSummary } from "./unit.ts";
export type { GatewaySession, MeteredClient };

/** Stands between a run's sandboxes and its models. It alone holds keys, connections and provider limits. */
export class Gateway implements AsyncDisposable {
  readonly web: RunWeb;
  readonly #providers: Providers;
  readonly #addresses: Destination[];

  /** Takes every model and judge of the run. */
  constructor(models: readonly Model[], webCache?: CacheSettings) {
    this.web = new RunWeb(webCache);
    this.#providers = new Providers(models);
    this.#addresses = models.flatMap(
      (model) => (model.api !== "scripted" && destinationOf(URL.parse(model.base_url))) || [],
    );
  }

  open(unit: SessionUnit): GatewaySession {
    return new GatewaySession(unit, this.#providers, this.#addresses, this.web);
  }

  openProxy(rules: NetworkRules | undefined, options?: EgressOptions & Footprint): ProxySession {
    return openProxySession(rules, this.#addresses, this.web, options);
  }

  clientFor(model: RemoteModel): Promise<MeteredClient> {
    return meteredClient(model, this.#providers.of(model));
  }

  openJudge(model: RemoteModel, { secrets = [] }: EgressOptions, runBudget: GatewayUnit["runBudget"]): JudgeSession {
    return new JudgeSession(model, this.#providers.of(model), secrets, runBudget);
  }

  /** How many units its provider should have now, by the pace that it keeps. */
  concurrencyOf(model: Model): number {
    return this.#providers.of(model).limits.units;
  }

  /** How many calls its provider's entries allow at once, whether for units, judges or auxiliary models. */
  limitOf(model: Model): number {
    return this.#providers.of(model).limits.concurrency;
  }

  /** Why this model should get no more units: its latest few calls, or as many as are asked for, were refused for good. */
  refusal(model: Model, inARow?: number): string | undefined {
    return this.#providers.of(model).refusal(model, inARow);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#providers.close();
  }
}
