import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { RemoteModel } from "../catalog/models/model.ts";
import { digestOf } from "../support/digest.ts";
import { AgentClock } from "./calls/agent-clock.ts";
import { spentOn, usagesOf } from "./calls/budget.ts";
import { CallFailure } from "./calls/call-failure.ts";
import { type Answer, type ModelCall, modelCallOf, type Upstream } from "./calls/model-call.ts";
import { type Served, serveAlone } from "./calls/pipeline.ts";
import { sendJson } from "./http.ts";
import { CHAT } from "./protocols/chat/index.ts";
import { describeFault, type Provider } from "./providers/provider.ts";
import { RemoteUpstream } from "./providers/remote-model.ts";
import { WholePrompts } from "./providers/whole-prompts.ts";
import { Redactor } from "./record/redactor.ts";
import { answerAbout, bodyAt, endpointOf, readJson } from "./routes.ts";
import { type Account, NO_LIMIT } from "./unit.ts";

export type JudgeSpending = Pick<Served, "usages" | "chargedUsd">;

/** One verifier or service. It shares a loopback with the agent, so only its key tells its calls apart. */
export class JudgeCaller {
  readonly key = `sk-matrix-${randomBytes(16).toString("hex")}`;
  /** Its calls in flight. */
  readonly calls = new Map<AbortController, Promise<void>>();
  /** Why each question has had no reply. One that is asked again and answered is no longer here. */
  readonly unanswered = new Map<string, string>();
  hasCalled = false;

  get failure(): string | undefined {
    return this.unanswered.values().next().value;
  }
}

/** Serves the judge to one attempt's verifier and side services, in any protocol, and meters it. */
export class JudgeSession {
  readonly model: RemoteModel;
  /** Of each call so far. */
  readonly spending: JudgeSpending[] = [];
  readonly #upstream: Upstream;
  readonly #redactor: Redactor;
  readonly #runBudget: Account;
  readonly #callers = new Map<string, JudgeCaller>();
  readonly #server = createServer({ keepAliveTimeout: 0 }, (request, response) => this.#receive(request, response));

  constructor(model: RemoteModel, provider: Provider, secrets: readonly string[], runBudget = NO_LIMIT) {
    this.model = model;
    const remote = new RemoteUpstream(
      model,
      provider,
      { webAccess: false, drop: refuseLostContent, onProbe: (call, answer) => this.#meterProbe(call, answer) },
      new AgentClock(),
    );
    this.#upstream = new WholePrompts(remote, remote);
    this.#redactor = new Redactor(secrets);
    this.#runBudget = runBudget;
  }

  /** Serves HTTP/1.1 on a connection made in the sandbox. */
  accept(connection: Duplex): void {
    this.#server.emit("connection", connection);
  }

  admit(): JudgeCaller {
    const caller = new JudgeCaller();
    this.#callers.set(caller.key, caller);
    return caller;
  }

  /** Voids its key and aborts its calls, which then count as unanswered. */
  async dismiss({ key, calls }: JudgeCaller): Promise<void> {
    this.#callers.delete(key);
    for (const hangUp of calls.keys()) hangUp.abort();
    await Promise.all(calls.values());
  }

  async close(): Promise<void> {
    await Promise.all([...this.#callers.values()].map((caller) => this.dismiss(caller)));
  }

  #meterProbe(call: ModelCall, answer: Answer): void {
    const { chargedUsd } = spentOn(call, answer);
    this.spending.push({ usages: usagesOf(call, answer), chargedUsd });
    this.#runBudget.spend(chargedUsd);
  }

  #receive(request: IncomingMessage, response: ServerResponse): void {
    // Each protocol has its own header for a key.
    const keys = Object.values(request.headers).map((value) => `${value}`.replace(/^bearer /i, ""));
    const caller = keys.map((key) => this.#callers.get(key)).find(Boolean);
    if (!caller) {
      const refusal = new CallFailure("denied", 401, "Only a task's verifier and services may call its judge.");
      sendJson(response, refusal.status, CHAT.writeError(refusal));
      return;
    }
    const hangUp = new AbortController();
    response.once("close", () => response.writableEnded || hangUp.abort());
    // Otherwise a body that is never finished would keep `dismiss` waiting.
    hangUp.signal.addEventListener("abort", () => request.destroy());
    const served = this.#serve(caller, request, response, hangUp.signal).finally(() => caller.calls.delete(hangUp));
    caller.calls.set(hangUp, served);
  }

  async #serve(caller: JudgeCaller, request: IncomingMessage, response: ServerResponse, signal: AbortSignal) {
    const { model } = this;
    const endpoint = endpointOf(request);
    const { path, protocol } = endpoint;
    let question = path;
    caller.hasCalled = true;
    try {
      if (!protocol || endpoint.asks !== "call") {
        const answer = await answerAbout(model, endpoint, request);
        if (answer) return sendJson(response, 200, answer);
        const remedy = "For that, grant the task a key of its own with --allow-env.";
        throw new CallFailure("rejected", 404, `The judge does not serve ${request.method} ${path}. ${remedy}`);
      }
      const body = bodyAt(endpoint, this.#redactor.data(await readJson(request)));
      // A client may ask again without an option that was refused.
      question = digestOf(body[protocol.history.field]);

      const call = modelCallOf({ protocol, body, headers: request.headers, signal }, model);
      const { failure, usages, chargedUsd } = await this.#runBudget.pay(
        { ...call, purpose: "verifier" },
        () => serveAlone(call, response, this.#upstream),
        (served) => served.chargedUsd,
      );
      this.spending.push({ usages, chargedUsd });
      if (failure) caller.unanswered.set(question, describeFault(model, failure));
      else if (signal.aborted) caller.unanswered.set(question, "It stopped waiting for one.");
      else caller.unanswered.delete(question);
    } catch (error) {
      const failure = CallFailure.from(error);
      caller.unanswered.set(question, failure.message);
      if (response.headersSent) response.end();
      else sendJson(response, failure.status, (protocol ?? CHAT).writeError(failure));
    }
  }
}

/** A verdict on work that the judge never saw would pass for a real one. */
function refuseLostContent(what: string): void {
  if (!what.startsWith("content ")) return;
  const remedy = "Choose a judge that takes it in the caller's protocol, and send files inline.";
  throw new CallFailure("rejected", 400, `It cannot be shown a part of the request (${what}). ${remedy}`);
}
