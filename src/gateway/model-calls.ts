import type { Harness } from "../catalog/harness.ts";
import type { Model } from "../catalog/model.ts";
import type { Task } from "../catalog/task.ts";
import { Allowance, ContextWindow } from "./allowance.ts";
import { Failure } from "./failure.ts";
import { type ClientRequest, ModelCall, type Upstream, usagesOf } from "./model-call.ts";
import { ProviderWatch } from "./provider-watch.ts";
import type { Providers } from "./providers/providers.ts";
import { RemoteUpstream } from "./providers/remote-model.ts";
import { ExchangeLog } from "./record/exchanges.ts";
import type { Thread } from "./record/threads.ts";
import { TrajectoryBuilder } from "./record/trajectory-builder.ts";
import { ScriptedUpstream } from "./scripted/scripted-model.ts";
import type { Traffic, Trajectory, Usage } from "./trajectory.ts";
import { totalUsage } from "./usage.ts";
import { WaitClock } from "./wait-clock.ts";

export interface GatewayUnit {
  model: Model;
  task: Task;
  harness: Harness;
  /** Decides a scripted model's mistakes. Made from the task and repeat alone, so that harnesses face the same ones. */
  seed: string;
  exchangesPath: string;
  purse?: Purse;
}

/** The money of a whole run. */
export interface Purse {
  admitsCall(): boolean;
  pay(usd: number): void;
}

export interface SessionSummary {
  traffic: Traffic;
  trajectory: Trajectory;
  /** The main thread's last assistant text. */
  finalText: string | undefined;
  providerFault: string | undefined;
  budgetSpent: string | undefined;
}

const MAX_DROPPED = 100;

/** The model calls of one unit: each is admitted, answered, metered and recorded. */
export class ModelCalls {
  readonly clock = new WaitClock();
  readonly #stop = new AbortController();
  readonly stopped = this.#stop.signal;
  readonly #unit: GatewayUnit;
  readonly #upstream: Upstream;
  readonly #allowance: Allowance;
  readonly #window = new ContextWindow();
  readonly #watch: ProviderWatch;
  readonly #trajectory: TrajectoryBuilder;
  readonly #log: ExchangeLog;
  readonly #openedAt = performance.now();
  readonly #usages: Usage[] = [];
  readonly #dropped = new Set<string>();
  #requests = 0;
  #retries = 0;
  #budgetSpent: string | undefined;

  constructor(unit: GatewayUnit, providers: Providers) {
    const { model, task, seed } = unit;
    const provider = providers.of(model);
    const drop = (what: string) => this.#dropped.size < MAX_DROPPED && this.#dropped.add(what.slice(0, 100));
    this.#unit = unit;
    this.#upstream =
      model.api === "scripted"
        ? new ScriptedUpstream(model, task, seed, provider.limits, this.clock)
        : new RemoteUpstream(model, provider, { webAccess: isOpen(task), drop }, this.clock);
    this.#allowance = new Allowance(task.budget);
    this.#watch = new ProviderWatch(task.timeoutSeconds);
    this.#trajectory = new TrajectoryBuilder(task.prompt, provider.scrub);
    this.#log = new ExchangeLog(unit.exchangesPath);
  }

  async serve(request: ClientRequest): Promise<void> {
    const startedAt = performance.now();
    const call = new ModelCall(request, this.#unit.model);
    const number = ++this.#requests;
    const thread = this.#trajectory.asked(call.prompt);
    const failures: Failure[] = [];
    try {
      await this.#answer(call, thread);
      call.finish();
      this.#watch.answered(call, startedAt);
    } catch (error) {
      if (request.signal.aborted) this.#watch.abandoned(call);
      else if (error instanceof Failure) {
        failures.push(error);
        this.#watch.failed(call, error);
        call.fail(error);
      } else throw error;
    }

    const usages = usagesOf(call);
    const times = {
      startMs: Math.round(startedAt - this.#openedAt),
      durationMs: Math.round(performance.now() - startedAt),
    };
    this.#usages.push(...usages);
    this.#unit.purse?.pay(totalUsage(usages).costUsd ?? 0);
    this.#retries += call.failedTries.length;
    if (call.reply.finish) {
      const { prompt, reply } = call;
      this.#trajectory.answered({ number, thread, prompt, reply, ...times, usage: totalUsage(usages) });
    }
    this.#log.add({
      call: number,
      path: request.protocol.path,
      model: call.model.name,
      ...times,
      request: request.body,
      status: call.status,
      response: call.sent,
      failures: [...call.failedTries.map(({ failure }) => failure), ...failures].map(({ message }) => message),
    });
    if (this.#stopReason) this.#stop.abort(new Error(this.#stopReason));
  }

  /** Call it once no call is in flight. */
  async close(): Promise<SessionSummary> {
    const { trajectory, threads } = this.#trajectory.build();
    await this.#log.close(threads);
    const main = trajectory.steps.filter((step) => step.thread === 0);
    const toolCalls = main.flatMap((step) => step.toolCalls);
    const revealsErrors = toolCalls.length === 0 || toolCalls.some(({ failed }) => failed !== null);
    return {
      traffic: {
        requests: this.#requests,
        replies: trajectory.steps.length,
        steps: main.length,
        toolCalls: toolCalls.length,
        toolErrors: revealsErrors ? toolCalls.filter(({ failed }) => failed).length : null,
        usage: totalUsage(this.#usages),
        retries: this.#retries,
        waitedMs: this.clock.elapsedMs,
        dropped: [...this.#dropped].sort(),
      },
      trajectory,
      finalText: main.findLast((step) => step.text.trim())?.text,
      providerFault: this.#watch.fault,
      budgetSpent: this.#budgetSpent,
    };
  }

  get #stopReason(): string | undefined {
    return this.#watch.isFinal ? this.#watch.fault : this.#budgetSpent;
  }

  async #answer(call: ModelCall, thread: Thread): Promise<void> {
    const spent = this.#allowance.spent(thread);
    // An agent that has finished within its budget is not stopped for want of a title.
    if (!thread.housekeeping || call.prompt.messages.length > 2) this.#budgetSpent ??= spent;
    const refusal = this.#stopReason ?? spent;
    if (refusal) throw new Failure("rejected", 400, refusal);
    if (this.#unit.purse?.admitsCall() === false) throw new Failure("rejected", 400, "The run's money is spent.");
    this.#window.check(call);
    call.notice = this.#allowance.warning(thread);
    this.#allowance.countStep(thread, 1);
    try {
      await this.#upstream.answer(call);
      this.#window.learn(call);
    } finally {
      if (!call.reply.finish) this.#allowance.countStep(thread, -1);
      if (call.reply.finish || call.status) this.#allowance.charge(call);
    }
  }
}

/** Whether the agent may reach the web, through its provider too. */
function isOpen(_task: Task): boolean {
  return false;
}
