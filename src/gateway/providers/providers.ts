import { type Model, providerIdOf } from "../../catalog/models/model.ts";
import { Provider } from "./provider.ts";
import { Secrets } from "./secrets.ts";

/** The providers of a run's models. */
export class Providers {
  readonly #models: readonly Model[];
  readonly #providers: Map<string, Provider>;

  constructor(models: readonly Model[]) {
    const secrets = new Secrets(models);
    this.#models = models;
    const groups = [...Map.groupBy(models, providerIdOf)];
    this.#providers = new Map(groups.map(([address, group]) => [address, new Provider(group, secrets)]));
  }

  of(model: Model): Provider {
    const provider = this.#providers.get(providerIdOf(model));
    if (!provider) throw new Error(`The gateway was not given the model ${model.name}.`);
    return provider;
  }

  modelNamed(name: string): Model {
    const model = this.#models.find((candidate) => candidate.name === name);
    if (!model) throw new Error(`The gateway was not given the model ${name}.`);
    return model;
  }

  async close(): Promise<void> {
    await Promise.all(this.#providers.values().map((provider) => provider.close()));
  }
}
