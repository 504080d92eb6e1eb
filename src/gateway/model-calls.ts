import type { Harness } from "../catalog/harness.ts";
import type { Model } from "../catalog/model.ts";
import type { Task } from "../catalog/task.ts";
import type { NetworkRules } from "../plan/grants.ts";
import { AgentTime } from "./agent-time.ts";
import { Allowance, ContextWindow } from "./allowance.ts";
import { embed } from "./embeddings.ts";
import { Failure } from "./failure.ts";
import { type Json, stringOf } from "./json.ts";
import { type ClientRequest, chargeFor, ModelCall, modelNameOf, type Upstream, usagesOf } from "./model-call.ts";
import { ProviderWatch } from "./provider-watch.ts";
import type { Providers } from "./providers/providers.ts";
import { RemoteUpstream } from "./providers/remote-model.ts";
import { type Ending, finalTextOf, Recorder, type Recording } from "./record/recorder.ts";
import type { Thread } from "./record/threads.ts";
import type { Redactor } from "./redactor.ts";
import type { ReplayOrder, ReplayOutcome } from "./replay/order.ts";
import { embeddingQuestion, type Question, questionOf } from "./replay/question.ts";
import { holdsForeignTurns, notesOn, repeatReply } from "./replay/repeat-reply.ts";
import { Replayer } from "./replay/replayer.ts";
import { ScriptedUpstream } from "./scripted/scripted-model.ts";
import { StoredTurns } from "./stored-turns.ts";
import { priced, totalUsage, UNKNOWN_TOKENS } from "./usage.ts";
import { WaitClock } from "./wait-clock.ts";

export interface GatewayUnit {
  model: Model;
  task: Task;
  harness: Harness;
  /** Decides a scripted model's mistakes. Made from the task and repeat alone, so that harnesses face the same ones. */
  seed: string;
  exchangesPath: string;
  /** Without the public internet, the provider's own search is removed too. */
  network?: NetworkRules;
  /** The host's variables that the user granted, by their names in the sandbox. */
  hostEnv?: Record<string, string>;
  purse?: Purse;
  replay?: ReplayOrder;
}

/** The money of a whole run. */
export interface Purse {
  admitsCall(): boolean;
  pay(usd: number): void;
}

export interface SessionSummary extends Recording {
  providerFault: string | undefined;
  budgetSpent: string | undefined;
  replay?: ReplayOutcome & { skippedMs: number };
}

/** The model calls of one unit: each is admitted, answered, metered and recorded. */
export class ModelCalls {
  readonly clock = new WaitClock();
  readonly time = new AgentTime(this.clock);
  readonly replayer: Replayer | undefined;
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  #unit: GatewayUnit;
  readonly #providers: Providers;
  readonly #lanes = new Map<Model, { upstream: Upstream; window: ContextWindow }>();
  readonly #turns = new StoredTurns();
  readonly #allowance: Allowance;
  readonly #watch: ProviderWatch;
  readonly #recorder: Recorder;
  #budgetSpent: string | undefined;

  constructor(unit: GatewayUnit, providers: Providers, redactor: Redactor) {
    this.#unit = unit;
    this.#providers = providers;
    this.#allowance = new Allowance(unit.task.budget);
    this.#watch = new ProviderWatch(unit.task.timeoutSeconds);
    this.#recorder = new Recorder(unit.task.prompt, unit.exchangesPath, redactor.text);
    this.replayer =
      unit.replay &&
      new Replayer(unit.replay, {
        taskPrompt: unit.task.prompt,
        isAuxiliary: (request) => this.#auxiliaryFor(request) !== undefined,
        time: this.time,
        limitMs: () => this.#unit.task.timeoutSeconds * 1000,
        skip: (ms) => (this.#recorder.skippedMs += ms),
        stopAgent: () => this.#stopIfDue(),
      });
  }

  /** The clock of the trajectory. */
  get elapsedMs(): number {
    return this.#recorder.elapsedMs;
  }

  get finalText(): string | undefined {
    return finalTextOf(this.#recorder.trajectory.build().trajectory);
  }

  /** A scripted model starts afresh, on this step's solution. */
  beginStep(task: Task): void {
    this.#unit = { ...this.#unit, task, seed: `${this.#unit.seed}+` };
    this.#lanes.clear();
    this.time.restart();
  }

  async serve(request: ClientRequest): Promise<void> {
    const auxiliary = this.#auxiliaryFor(request.body);
    this.#recorder.shareRepeats(request.body);
    const call = new ModelCall(request, auxiliary ?? this.#unit.model);
    const question = this.replayer && questionOf(request.body, call.prompt, this.replayer.sorter);
    if (this.#unit.replay?.changesModel && !auxiliary && holdsForeignTurns(call.prompt)) call.isNative = false;
    this.#turns.restore(call);
    const entry = this.#recorder.begin(Boolean(auxiliary));
    const thread = auxiliary ? undefined : this.#recorder.trajectory.asked(call.prompt);
    let lastFailure: Failure | undefined;
    try {
      await this.#answer(call, thread, question);
      call.finish();
      this.#turns.keep(call);
      this.#watch.answered(call);
    } catch (error) {
      if (request.signal.aborted) this.#watch.abandoned(call);
      else {
        lastFailure = Failure.from(error);
        this.#watch.failed(call, lastFailure);
        call.fail(lastFailure);
      }
    }

    const { prompt, reply, failedTries, replayed } = call;
    const usage = totalUsage(usagesOf(call));
    const charged = reply.parts.length > 0 || reply.finish ? chargeFor(call).costUsd : 0;
    const chargedUsd = Math.max(usage.costUsd ?? 0, charged ?? 0);
    if (!replayed) this.#unit.purse?.pay(chargedUsd);
    const times = this.#recorder.end(entry, {
      path: request.protocol.path,
      model: replayed?.model ?? call.model.name,
      request: request.body,
      status: call.status,
      response: call.sent,
      failures: [...failedTries.map(({ failure }) => failure), lastFailure].flatMap(
        (failure) => failure?.message ?? [],
      ),
      retries: failedTries.length,
      usage,
      chargedUsd,
      agentMs: this.time.elapsedMs,
      replayed,
      ...notesOn(call),
    });
    if (thread && reply.finish) {
      this.#recorder.trajectory.answered({ number: entry.number, thread, prompt, reply, ...times, usage });
    }
    this.#stopIfDue();
  }

  /** Returns the reply's body, or throws a `Failure`. */
  async serveEmbeddings(request: Json, signal: AbortSignal): Promise<string> {
    const model = this.#auxiliaryFor(request);
    if (!model) {
      this.#recorder.drop(`embeddings by ${stringOf(request.model)}`);
      throw new Failure("rejected", 400, "Name this embedding model under auxiliary_models in harness.yaml.");
    }
    const entry = this.#recorder.begin(true);
    const call = { path: "/embeddings", model: model.name, request };
    const ending: Ending = { ...call, status: 0, response: "", failures: [], retries: 0, usage: totalUsage([]) };
    const mayRetry = ({ message }: Failure) => {
      ending.retries = ending.failures.push(message);
      return true;
    };
    try {
      this.#admit();
      const options = { signal, clock: this.clock, mayRetry };
      const replayed = await this.replayer?.take(embeddingQuestion(request), signal);
      const { response, tokens } = replayed
        ? { response: replayed.response, tokens: replayed.spent?.usage ?? UNKNOWN_TOKENS }
        : await embed(request, model, this.#providers.of(model), options);
      Object.assign(ending, { status: 200, response, usage: priced(tokens, model), replayed });
      this.#allowance.spend(ending.usage);
      if (!replayed) this.#unit.purse?.pay(ending.usage.costUsd ?? 0);
      return response;
    } catch (error) {
      const failure = Failure.from(error);
      ending.failures.push(failure.message);
      this.#watch.gaveUp(model, failure);
      throw failure;
    } finally {
      this.#recorder.end(entry, { ...ending, agentMs: this.time.elapsedMs });
      this.#stopIfDue();
    }
  }

  /** Call it once no call is in flight. */
  async close(): Promise<SessionSummary> {
    const recording = await this.#recorder.close(this.clock.elapsedMs);
    const providerFault = this.#watch.fault;
    const replay = this.replayer && {
      ...this.replayer.close(Boolean(providerFault)),
      skippedMs: this.#recorder.skippedMs,
    };
    return { ...recording, providerFault, budgetSpent: this.#budgetSpent, ...(replay && { replay }) };
  }

  async #answer(call: ModelCall, thread: Thread | undefined, question: Question | undefined): Promise<void> {
    const { upstream, window } = this.#laneOf(call.model);
    this.#admit(thread);
    if (question) {
      call.replayed = await this.replayer?.take(question, call.request.signal);
      // It may have waited for other threads, whose steps count.
      this.#admit(thread);
    }
    call.notice = this.#allowance.warning(thread);
    this.#allowance.countStep(thread, 1);
    try {
      if (call.replayed) {
        repeatReply(call, call.replayed);
        upstream.follow(call);
      } else {
        window.check(call);
        await upstream.answer(call);
      }
      window.learn(call);
    } catch (error) {
      if (error instanceof Failure && error.isAgents) call.rejection = error.kind;
      throw error;
    } finally {
      if (!call.reply.finish) this.#allowance.countStep(thread, -1);
      if (call.reply.finish || call.status) this.#allowance.spend(chargeFor(call));
    }
  }

  #admit(thread?: Thread): void {
    const spent = this.#allowance.spent(thread);
    // An agent that has finished within its budget is not stopped for want of a title.
    if (!thread?.housekeeping) this.#budgetSpent ??= spent;
    const refusal = this.#stopReason ?? spent;
    if (refusal) throw new Failure("rejected", 400, refusal);
    if (this.#unit.purse?.admitsCall() === false) throw new Failure("rejected", 400, "The run's money is spent.");
  }

  get #stopReason(): string | undefined {
    return this.#watch.isFinal ? this.#watch.fault : (this.#budgetSpent ?? this.replayer?.halted);
  }

  #stopIfDue(): void {
    if (this.#stopReason) this.#stop.abort(new Error(this.#stopReason));
  }

  #auxiliaryFor(request: Json): Model | undefined {
    const { harness, replay } = this.#unit;
    const { model } = replay ?? this.#unit;
    const declared = Object.entries(harness.auxiliaryModels ?? {}).find(([asked]) => asked === request.model);
    return declared && request.model !== modelNameOf(model) ? this.#providers.modelNamed(declared[1]) : undefined;
  }

  #laneOf(model: Model) {
    const lane = this.#lanes.get(model) ?? { upstream: this.#upstreamOf(model), window: new ContextWindow() };
    this.#lanes.set(model, lane);
    return lane;
  }

  #upstreamOf(model: Model): Upstream {
    const { task, seed, network } = this.#unit;
    const webAccess = network?.public ?? false;
    const provider = this.#providers.of(model);
    return model.api === "scripted"
      ? new ScriptedUpstream(model, task, seed, provider.limits, this.clock)
      : new RemoteUpstream(model, provider, { webAccess, drop: (what) => this.#recorder.drop(what) }, this.clock);
  }
}
