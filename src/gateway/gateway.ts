import type { Model, RemoteModel } from "../catalog/model.ts";
import type { NetworkRules } from "../plan/grants.ts";
import { type MeteredClient, meteredClient } from "./judge-client.ts";
import { destinationOf, type Oversight } from "./network/egress.ts";
import { openPassage, type Passage } from "./network/passage.ts";
import type { Destination } from "./network/policy.ts";
import { Providers } from "./providers/providers.ts";
import { GatewaySession, type SessionUnit } from "./session.ts";
import type { CacheSettings } from "./web/cache.ts";
import { RunWeb } from "./web/run-web.ts";
import type { Footprint } from "./web/unit-web.ts";

export type { Purse, SessionSummary } from "./unit.ts";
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

  passage(rules: NetworkRules | undefined, oversight?: Oversight & Footprint): Passage {
    return openPassage(rules, this.#addresses, this.web, oversight);
  }

  clientFor(model: RemoteModel): Promise<MeteredClient> {
    return meteredClient(model, this.#providers.of(model));
  }

  /** Why this model should get no more units. */
  refusal(model: Model): string | undefined {
    return this.#providers.of(model).refusal(model);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#providers.close();
  }
}
