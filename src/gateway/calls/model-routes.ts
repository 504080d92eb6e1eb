import type { Model } from "../../catalog/models/model.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Json } from "../../support/json.ts";
import { remembered } from "../../support/remembered.ts";
import type { Reply } from "../protocols/conversation.ts";
import { Pace } from "../providers/pace.ts";
import type { Provider } from "../providers/provider.ts";
import type { Providers } from "../providers/providers.ts";
import { TestedUpstream } from "../providers/refusals.ts";
import { RemoteUpstream, type UpstreamSetting } from "../providers/remote-model.ts";
import { WholePrompts } from "../providers/whole-prompts.ts";
import { ScriptedUpstream } from "../scripted/scripted-model.ts";
import type { GatewayUnit } from "../unit.ts";
import type { AgentClock } from "./agent-clock.ts";
import { CallFailure } from "./call-failure.ts";
import type { ModelCall, Upstream } from "./model-call.ts";
import { modelNameOf } from "./reply-writer.ts";

/** Until a provider has counted, the estimate is lowered, so that only a clear overflow is refused. */
const LOWEST_TOKEN_RATIO = 0.8;
const HIGHEST_TOKEN_RATIO = 2;

interface ModelRoute {
  provider: Provider;
  upstream: Upstream;
  window: ContextWindow;
  /** A scripted model keeps its pace in any crowd. */
  pace?: Pace;
}

type Listeners = Omit<UpstreamSetting, "webAccess">;

/** The models that a unit can call, and the way to each. */
export class ModelRoutes {
  #unit: GatewayUnit;
  readonly #providers: Providers;
  readonly #clock: AgentClock;
  readonly #listeners: Listeners;
  readonly #byModel = new Map<Model, ModelRoute>();

  constructor(unit: GatewayUnit, providers: Providers, clock: AgentClock, listeners: Listeners) {
    this.#unit = unit;
    this.#providers = providers;
    this.#clock = clock;
    this.#listeners = listeners;
  }

  /** As the current task step shows it. */
  get task(): Task {
    return this.#unit.task;
  }

  /** A scripted model starts afresh, on this task step's solution. */
  beginTaskStep(task: Task): void {
    this.#unit = { ...this.#unit, task, seed: `${this.#unit.seed}+` };
    for (const model of this.#byModel.keys()) if (model.api === "scripted") this.#byModel.delete(model);
  }

  auxiliaryFor(request: Json): Model | undefined {
    const { harness, replay } = this.#unit;
    const { model } = replay ?? this.#unit;
    const declared = Object.entries(harness.auxiliaryModels ?? {}).find(([asked]) => asked === request.model);
    return declared && request.model !== modelNameOf(model) ? this.#providers.modelNamed(declared[1]) : undefined;
  }

  of(model: Model): ModelRoute {
    return remembered(this.#byModel, model, () => ({ ...this.#open(model), window: new ContextWindow() }));
  }

  /** Whether the run's other calls slowed this unit's. Finding out may pause a provider, and cost two calls. */
  async wereSlowed(signal: AbortSignal): Promise<boolean> {
    for (const { pace } of this.#byModel.values()) {
      if (await pace?.wasSlowed(this.task.timeoutSeconds, signal)) return true;
    }
    return false;
  }

  #open(model: Model): Omit<ModelRoute, "window"> {
    const { task, seed, network } = this.#unit;
    const provider = this.#providers.of(model);
    if (model.api === "scripted") {
      return { provider, upstream: new ScriptedUpstream(model, task, seed, provider.limits, this.#clock) };
    }
    const setting = { ...this.#listeners, webAccess: network?.public ?? false };
    const remote = new RemoteUpstream(model, provider, setting, this.#clock);
    return { provider, upstream: new WholePrompts(new TestedUpstream(remote), remote), pace: new Pace(remote) };
  }
}

/** Holds a model to its entry's `context_window`, which may be smaller than the provider's own. */
class ContextWindow {
  #tokenRatio = LOWEST_TOKEN_RATIO;

  check({ model: { context_window: limit }, estimatedInput }: ModelCall): void {
    const tokens = Math.round(estimatedInput * this.#tokenRatio);
    if (!limit || tokens <= limit) return;
    // Harnesses decide to compact by matching the wording of OpenAI or of Anthropic.
    const message = `prompt is too long: ${tokens} tokens > ${limit} maximum. This model's maximum context length is ${limit} tokens.`;
    throw new CallFailure("overflow", 400, message);
  }

  learn({ estimatedInput }: ModelCall, reply: Reply): void {
    const counted = reply.tokens?.inputTokens;
    // In a short request, the chat template's own tokens would skew the ratio.
    if (!counted || estimatedInput < 1000) return;
    this.#tokenRatio = Math.min(HIGHEST_TOKEN_RATIO, Math.max(LOWEST_TOKEN_RATIO, counted / estimatedInput));
  }
}
