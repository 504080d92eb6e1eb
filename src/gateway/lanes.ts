import type { Model } from "../catalog/model.ts";
import type { Task } from "../catalog/task.ts";
import { remembered } from "../remembered.ts";
import { ContextWindow } from "./allowance.ts";
import type { Json } from "./json.ts";
import { modelNameOf, type Upstream } from "./model-call.ts";
import type { Providers } from "./providers/providers.ts";
import { RemoteUpstream } from "./providers/remote-model.ts";
import { ScriptedUpstream } from "./scripted/scripted-model.ts";
import type { GatewayUnit } from "./unit.ts";
import type { WaitClock } from "./wait-clock.ts";

interface Lane {
  upstream: Upstream;
  window: ContextWindow;
}

/** The models that a unit can call, and the way to each. */
export class Lanes {
  #unit: GatewayUnit;
  readonly #providers: Providers;
  readonly #clock: WaitClock;
  readonly #drop: (what: string) => void;
  readonly #byModel = new Map<Model, Lane>();

  constructor(unit: GatewayUnit, providers: Providers, clock: WaitClock, drop: (what: string) => void) {
    this.#unit = unit;
    this.#providers = providers;
    this.#clock = clock;
    this.#drop = drop;
  }

  /** As its current step shows it. */
  get task(): Task {
    return this.#unit.task;
  }

  /** A scripted model starts afresh, on this step's solution. */
  beginStep(task: Task): void {
    this.#unit = { ...this.#unit, task, seed: `${this.#unit.seed}+` };
    this.#byModel.clear();
  }

  auxiliaryFor(request: Json): Model | undefined {
    const { harness, replay } = this.#unit;
    const { model } = replay ?? this.#unit;
    const declared = Object.entries(harness.auxiliaryModels ?? {}).find(([asked]) => asked === request.model);
    return declared && request.model !== modelNameOf(model) ? this.#providers.modelNamed(declared[1]) : undefined;
  }

  of(model: Model): Lane {
    return remembered(this.#byModel, model, () => ({ upstream: this.#upstreamOf(model), window: new ContextWindow() }));
  }

  #upstreamOf(model: Model): Upstream {
    const { task, seed, network } = this.#unit;
    const webAccess = network?.public ?? false;
    const provider = this.#providers.of(model);
    return model.api === "scripted"
      ? new ScriptedUpstream(model, task, seed, provider.limits, this.#clock)
      : new RemoteUpstream(model, provider, { webAccess, drop: this.#drop }, this.#clock);
  }
}
