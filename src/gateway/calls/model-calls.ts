import { isDeepStrictEqual } from "node:util";
import type { Model } from "../../catalog/models/model.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Message, Prompt, Reply } from "../protocols/conversation.ts";
import type { Providers } from "../providers/providers.ts";
import { Images } from "../record/images.ts";
import { Recorder } from "../record/recorder.ts";
import type { Redactor } from "../record/redactor.ts";
import type { TaskToolCall } from "../record/trajectory.ts";
import { Replayer } from "../replay/replayer.ts";
import { type Account, type GatewayUnit, NO_LIMIT, type SessionSummary } from "../unit.ts";
import { Admission } from "./admission.ts";
import { AgentClock } from "./agent-clock.ts";
import { spentOn } from "./budget.ts";
import type { Answer, ModelCall } from "./model-call.ts";
import { ModelRoutes } from "./model-routes.ts";

/** All that one unit's model calls share. `pipeline.ts` takes a call through it. */
export class ModelCalls {
  readonly model: Model;
  readonly runBudget: Account;
  readonly clock = new AgentClock();
  readonly turns = new StoredTurns();
  readonly admission: Admission;
  readonly images: Images;
  readonly routes: ModelRoutes;
  readonly recorder: Recorder;
  readonly replayer: Replayer | undefined;
  readonly onToolTurn: GatewayUnit["onToolTurn"];

  constructor(unit: GatewayUnit, providers: Providers, redactor: Redactor) {
    this.model = unit.model;
    this.onToolTurn = unit.onToolTurn;
    this.runBudget = unit.runBudget ?? NO_LIMIT;
    this.admission = new Admission(unit, () => this.replayer?.halted);
    this.images = new Images(unit.content, redactor.text);
    this.routes = new ModelRoutes(unit, providers, this.clock, {
      images: this.images,
      drop: (what) => this.recorder.drop(what),
      onProbe: (call, answer) => this.#meterProbe(call, answer),
    });
    this.recorder = new Recorder(unit.task.prompt, unit.exchangesPath, redactor.text);
    this.replayer =
      unit.replay &&
      new Replayer(unit.replay, {
        taskPrompt: unit.task.prompt,
        isAuxiliary: (request) => this.routes.auxiliaryFor(request) !== undefined,
        clock: this.clock,
        limitMs: () => this.routes.task.timeoutSeconds * 1000,
        skip: (ms) => this.recorder.skip(ms),
        stopAgent: () => this.admission.stopIfDue(),
      });
  }

  beginTaskStep(task: Task): void {
    this.routes.beginTaskStep(task);
    this.clock.restart();
  }

  /** Call it once no call is in flight. */
  close(served: readonly TaskToolCall[]): SessionSummary {
    const recorded = this.recorder.close(this.clock.waitedMs, served);
    this.images.close();
    const failedCall = this.admission.watch.fault;
    const replay = this.replayer && { ...this.replayer.close(Boolean(failedCall)), skippedMs: this.recorder.skippedMs };
    return { ...recorded, failedCall, budgetSpent: this.admission.budgetSpent, ...(replay && { replay }) };
  }

  #meterProbe(call: ModelCall, answer: Answer): void {
    const spent = spentOn(call, answer);
    this.recorder.addProbe({ ...spent, probe: true, ...(call.model !== this.model && { auxiliary: call.model.name }) });
    this.runBudget.spend(spent.chargedUsd);
  }
}

/** Enough for parallel threads, and few enough that memory stays in proportion to one conversation. */
const KEPT_HISTORIES = 32;

/** The history behind `previous_response_id`, which only a Responses provider keeps for itself. */
export class StoredTurns {
  readonly #histories = new Map<string, Message[]>();

  /** Instructions are not inherited. */
  withHistory(prompt: Prompt): Prompt {
    const history = prompt.continues && this.#histories.get(prompt.continues);
    if (!history) return prompt;
    const start = prompt.messages[0]?.role === "system" ? 1 : 0;
    const messages = [...prompt.messages.slice(0, start), ...history, ...prompt.messages.slice(start)];
    return { ...prompt, messages, continues: undefined };
  }

  keep({ protocol, body, prompt }: ModelCall, reply: Reply): void {
    if (protocol.api !== "openai-responses" || !reply.id || body.store === false) return;
    // A harness that sends its whole history each time would otherwise leave a copy of it for each call.
    const latest = [...this.#histories.values()].at(-1) ?? [];
    const turns = prompt.messages
      .slice(body.instructions ? 1 : 0)
      .map((turn, index) => (latest[index] && isDeepStrictEqual(latest[index], turn) ? latest[index] : turn));
    this.#histories.set(reply.id, [...turns, { role: "assistant", parts: reply.parts }]);
    for (const id of [...this.#histories.keys()].slice(0, -KEPT_HISTORIES)) this.#histories.delete(id);
  }
}
