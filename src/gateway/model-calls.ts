import type { Task } from "../catalog/task.ts";
import { AgentTime } from "./agent-time.ts";
import { embed } from "./embeddings.ts";
import { Failure } from "./failure.ts";
import { Gate } from "./gate.ts";
import { type Json, stringOf } from "./json.ts";
import { Lanes } from "./lanes.ts";
import { type ClientRequest, chargeFor, ModelCall, spentOn } from "./model-call.ts";
import type { Providers } from "./providers/providers.ts";
import { type Ending, finalTextOf, Recorder } from "./record/recorder.ts";
import type { Thread } from "./record/threads.ts";
import type { Redactor } from "./redactor.ts";
import { embeddingQuestion, type Question, questionOf } from "./replay/question.ts";
import { holdsForeignTurns, notesOn } from "./replay/repeat-reply.ts";
import { Replayer } from "./replay/replayer.ts";
import { StoredTurns } from "./stored-turns.ts";
import type { TaskToolCall } from "./trajectory.ts";
import type { GatewayUnit, SessionSummary } from "./unit.ts";
import { priced, totalUsage, UNKNOWN_TOKENS } from "./usage.ts";
import { WaitClock } from "./wait-clock.ts";

/** The model calls of one unit: each is admitted, answered, metered and recorded. */
export class ModelCalls {
  readonly clock = new WaitClock();
  readonly time = new AgentTime(this.clock);
  readonly replayer: Replayer | undefined;
  readonly #unit: GatewayUnit;
  readonly #providers: Providers;
  readonly #lanes: Lanes;
  readonly #turns = new StoredTurns();
  readonly #gate: Gate;
  readonly #recorder: Recorder;

  constructor(unit: GatewayUnit, providers: Providers, redactor: Redactor) {
    this.#unit = unit;
    this.#providers = providers;
    this.#gate = new Gate(unit, () => this.replayer?.halted);
    this.#lanes = new Lanes(unit, providers, this.clock, {
      drop: (what) => this.#recorder.drop(what),
      onProbe: (call) => this.#payForProbe(call),
    });
    this.#recorder = new Recorder(unit.task.prompt, unit.exchangesPath, redactor.text);
    this.replayer =
      unit.replay &&
      new Replayer(unit.replay, {
        taskPrompt: unit.task.prompt,
        isAuxiliary: (request) => this.#lanes.auxiliaryFor(request) !== undefined,
        time: this.time,
        limitMs: () => this.#lanes.task.timeoutSeconds * 1000,
        skip: (ms) => (this.#recorder.skippedMs += ms),
        stopAgent: () => this.#gate.stopIfDue(),
      });
  }

  get stopped(): AbortSignal {
    return this.#gate.stopped;
  }

  /** The clock of the trajectory. */
  get elapsedMs(): number {
    return this.#recorder.elapsedMs;
  }

  get finalText(): string | undefined {
    return finalTextOf(this.#recorder.trajectory.build().trajectory);
  }

  get hasHungUp(): boolean {
    return this.#gate.watch.hasHungUp;
  }

  wereSlowed(signal: AbortSignal): Promise<boolean> {
    return this.#lanes.wereSlowed(signal);
  }

  beginStep(task: Task): void {
    this.#lanes.beginStep(task);
    this.time.restart();
  }

  async serve(request: ClientRequest): Promise<void> {
    const auxiliary = this.#lanes.auxiliaryFor(request.body);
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
      this.#gate.watch.answered(call);
    } catch (error) {
      if (request.signal.aborted) this.#gate.watch.abandoned(call);
      else {
        lastFailure = Failure.from(error);
        this.#gate.watch.failed(call, lastFailure);
        call.fail(lastFailure);
      }
    }

    const { prompt, reply, failedTries, replayed } = call;
    const { usage, chargedUsd } = spentOn(call);
    this.#lanes.of(call.model).pace?.note(call);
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
      ...notesOn(call, call.refusal && lastFailure),
    });
    if (thread && reply.finish) {
      this.#recorder.trajectory.answered({ number: entry.number, thread, prompt, reply, ...times, usage });
    }
    this.#gate.stopIfDue();
  }

  /** Returns the reply's body, or throws a `Failure`. */
  async serveEmbeddings(request: Json, signal: AbortSignal): Promise<string> {
    const model = this.#lanes.auxiliaryFor(request);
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
      this.#gate.admit();
      const options = { signal, clock: this.clock, mayRetry };
      const replayed = await this.replayer?.take(embeddingQuestion(request), signal);
      const { response, tokens } = replayed
        ? { response: replayed.response, tokens: replayed.spent?.usage ?? UNKNOWN_TOKENS }
        : await embed(request, model, this.#providers.of(model), options);
      Object.assign(ending, { status: 200, response, usage: priced(tokens, model), replayed });
      this.#gate.allowance.spend(ending.usage);
      if (!replayed) this.#unit.purse?.pay(ending.usage.costUsd ?? 0);
      return response;
    } catch (error) {
      const failure = Failure.from(error);
      ending.failures.push(failure.message);
      this.#gate.watch.gaveUp(model, failure);
      throw failure;
    } finally {
      this.#recorder.end(entry, { ...ending, agentMs: this.time.elapsedMs });
      this.#gate.stopIfDue();
    }
  }

  /** Call it once no call is in flight. */
  close(served: readonly TaskToolCall[]): SessionSummary {
    const recording = this.#recorder.close(this.clock.elapsedMs, served);
    const failedCall = this.#gate.watch.fault;
    const replay = this.replayer && {
      ...this.replayer.close(Boolean(failedCall)),
      skippedMs: this.#recorder.skippedMs,
    };
    return { ...recording, failedCall, budgetSpent: this.#gate.budgetSpent, ...(replay && { replay }) };
  }

  #payForProbe(call: ModelCall): void {
    const { purse, model } = this.#unit;
    const spent = spentOn(call);
    this.#recorder.addProbe({ ...spent, probe: true, ...(call.model !== model && { auxiliary: call.model.name }) });
    purse?.pay(spent.chargedUsd);
    // It stops the run if that was the last of its money.
    purse?.admitsCall();
  }

  async #answer(call: ModelCall, thread: Thread | undefined, question: Question | undefined): Promise<void> {
    const { upstream, window, pace } = this.#lanes.of(call.model);
    this.#gate.admit(thread);
    if (question) {
      call.replayed = await this.replayer?.take(question, call.request.signal);
      // It may have waited for other threads, whose steps count.
      this.#gate.admit(thread);
    }
    call.notice = this.#gate.allowance.warning(thread);
    this.#gate.allowance.countStep(thread, 1);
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
      if (error instanceof Failure && error.isRejection) call.refusal = error;
      throw error;
    } finally {
      if (!call.reply.finish) this.#gate.allowance.countStep(thread, -1);
      if (call.reply.finish || call.status) this.#gate.allowance.spend(chargeFor(call));
    }
  }
}
