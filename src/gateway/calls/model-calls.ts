import type { Task } from "../../catalog/tasks/task.ts";
import { type Json, stringOf } from "../../support/json.ts";
import type { Providers } from "../providers/providers.ts";
import { type CallEnding, finalTextOf, Recorder } from "../record/recorder.ts";
import type { Redactor } from "../record/redactor.ts";
import type { Thread } from "../record/threads.ts";
import type { TaskToolCall } from "../record/trajectory.ts";
import { priced, totalUsage, UNKNOWN_TOKENS } from "../record/usage.ts";
import { embeddingQuestion, type Question, questionOf } from "../replay/question.ts";
import { holdsForeignTurns, notesOn } from "../replay/repeat-reply.ts";
import { Replayer } from "../replay/replayer.ts";
import type { GatewayUnit, SessionSummary } from "../unit.ts";
import { Admission } from "./admission.ts";
import { AgentTime } from "./agent-time.ts";
import { CallFailure } from "./call-failure.ts";
import { embed } from "./embeddings.ts";
import { type ClientRequest, chargeFor, ModelCall, spentOn } from "./model-call.ts";
import { ModelRoutes } from "./model-routes.ts";
import { StoredTurns } from "./stored-turns.ts";
import { WaitClock } from "./wait-clock.ts";

/** The model calls of one unit: each is admitted, answered, metered and recorded. */
export class ModelCalls {
  readonly clock = new WaitClock();
  readonly time = new AgentTime(this.clock);
  readonly replayer: Replayer | undefined;
  readonly #unit: GatewayUnit;
  readonly #providers: Providers;
  readonly #routes: ModelRoutes;
  readonly #turns = new StoredTurns();
  readonly #admission: Admission;
  readonly #recorder: Recorder;

  constructor(unit: GatewayUnit, providers: Providers, redactor: Redactor) {
    this.#unit = unit;
    this.#providers = providers;
    this.#admission = new Admission(unit, () => this.replayer?.halted);
    this.#routes = new ModelRoutes(unit, providers, this.clock, {
      drop: (what) => this.#recorder.drop(what),
      onProbe: (call) => this.#payForProbe(call),
    });
    this.#recorder = new Recorder(unit.task.prompt, unit.exchangesPath, redactor.text);
    this.replayer =
      unit.replay &&
      new Replayer(unit.replay, {
        taskPrompt: unit.task.prompt,
        isAuxiliary: (request) => this.#routes.auxiliaryFor(request) !== undefined,
        time: this.time,
        limitMs: () => this.#routes.task.timeoutSeconds * 1000,
        skip: (ms) => (this.#recorder.skippedMs += ms),
        stopAgent: () => this.#admission.stopIfDue(),
      });
  }

  get stopped(): AbortSignal {
    return this.#admission.stopped;
  }

  /** The clock of the trajectory. */
  get elapsedMs(): number {
    return this.#recorder.elapsedMs;
  }

  get finalText(): string | undefined {
    return finalTextOf(this.#recorder.trajectory.build().trajectory);
  }

  get hasHungUp(): boolean {
    return this.#admission.watch.hasHungUp;
  }

  wereSlowed(signal: AbortSignal): Promise<boolean> {
    return this.#routes.wereSlowed(signal);
  }

  beginStep(task: Task): void {
    this.#routes.beginStep(task);
    this.time.restart();
  }

  async serve(request: ClientRequest): Promise<void> {
    const auxiliary = this.#routes.auxiliaryFor(request.body);
    this.#recorder.shareRepeats(request.body);
    const call = new ModelCall(request, auxiliary ?? this.#unit.model);
    const question = this.replayer && questionOf(request.body, call.prompt, this.replayer.sorter);
    if (this.#unit.replay?.changesModel && !auxiliary && holdsForeignTurns(call.prompt)) call.isNative = false;
    this.#turns.restore(call);
    const entry = this.#recorder.begin(Boolean(auxiliary));
    const thread = auxiliary ? undefined : this.#recorder.trajectory.asked(call.prompt);
    let lastFailure: CallFailure | undefined;
    try {
      await this.#answer(call, thread, question);
      call.finish();
      this.#turns.keep(call);
      this.#admission.watch.answered(call);
    } catch (error) {
      if (request.signal.aborted) this.#admission.watch.abandoned(call);
      else {
        lastFailure = CallFailure.from(error);
        this.#admission.watch.failed(call, lastFailure);
        call.fail(lastFailure);
      }
    }

    const { prompt, reply, failedTries, replayed } = call;
    const { usage, chargedUsd } = spentOn(call);
    this.#routes.of(call.model).pace?.note(call);
    if (!replayed) this.#unit.runBudget?.pay(chargedUsd);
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
      ...notesOn(call, call.refusal && lastFailure),
    });
    if (thread && reply.finish) {
      this.#recorder.trajectory.answered({ number: entry.number, thread, prompt, reply, ...times, usage });
    }
    this.#admission.stopIfDue();
  }

  /** Returns the reply's body, or throws a `CallFailure`. */
  async serveEmbeddings(request: Json, signal: AbortSignal): Promise<string> {
    const model = this.#routes.auxiliaryFor(request);
    if (!model) {
      this.#recorder.drop(`embeddings by ${stringOf(request.model)}`);
      throw new CallFailure("rejected", 400, "Name this embedding model under auxiliary_models in harness.yaml.");
    }
    const entry = this.#recorder.begin(true);
    const call = { path: "/embeddings", model: model.name, request };
    const ending: CallEnding = { ...call, status: 0, response: "", failures: [], retries: 0, usage: totalUsage([]) };
    const mayRetry = ({ message }: CallFailure) => {
      ending.retries = ending.failures.push(message);
      return true;
    };
    try {
      this.#admission.admit();
      const options = { signal, clock: this.clock, mayRetry };
      const replayed = await this.replayer?.take(embeddingQuestion(request), signal);
      const { response, tokens } = replayed
        ? { response: replayed.response, tokens: replayed.spent?.usage ?? UNKNOWN_TOKENS }
        : await embed(request, model, this.#providers.of(model), options);
      Object.assign(ending, { status: 200, response, usage: priced(tokens, model), replayed });
      this.#admission.allowance.spend(ending.usage);
      if (!replayed) this.#unit.runBudget?.pay(ending.usage.costUsd ?? 0);
      return response;
    } catch (error) {
      const failure = CallFailure.from(error);
      ending.failures.push(failure.message);
      this.#admission.watch.gaveUp(model, failure);
      throw failure;
    } finally {
      this.#recorder.end(entry, { ...ending, agentMs: this.time.elapsedMs });
      this.#admission.stopIfDue();
    }
  }

  /** Call it once no call is in flight. */
  close(served: readonly TaskToolCall[]): SessionSummary {
    const recorded = this.#recorder.close(this.clock.elapsedMs, served);
    const failedCall = this.#admission.watch.fault;
    const replay = this.replayer && {
      ...this.replayer.close(Boolean(failedCall)),
      skippedMs: this.#recorder.skippedMs,
    };
    return { ...recorded, failedCall, budgetSpent: this.#admission.budgetSpent, ...(replay && { replay }) };
  }

  #payForProbe(call: ModelCall): void {
    const { runBudget, model } = this.#unit;
    const spent = spentOn(call);
    this.#recorder.addProbe({ ...spent, probe: true, ...(call.model !== model && { auxiliary: call.model.name }) });
    runBudget?.pay(spent.chargedUsd);
    // It stops the run if that was the last of its money.
    runBudget?.admitsCall();
  }

  async #answer(call: ModelCall, thread: Thread | undefined, question: Question | undefined): Promise<void> {
    const { upstream, window, pace } = this.#routes.of(call.model);
    this.#admission.admit(thread);
    if (question) {
      call.replayed = await this.replayer?.take(question, call.request.signal);
      // It may have waited for other threads, whose steps count.
      this.#admission.admit(thread);
    }
    call.notice = this.#admission.allowance.warning(thread);
    this.#admission.allowance.countStep(thread, 1);
    try {
      if (call.replayed) {
        await this.replayer?.repeat(call, call.replayed, pace);
        upstream.follow(call);
      } else {
        window.check(call);
        await upstream.answer(call);
      }
      window.learn(call);
    } catch (error) {
      if (error instanceof CallFailure && error.isRejection) call.refusal = error;
      throw error;
    } finally {
      if (!call.reply.finish) this.#admission.allowance.countStep(thread, -1);
      if (call.reply.finish || call.status) this.#admission.allowance.spend(chargeFor(call));
    }
  }
}
