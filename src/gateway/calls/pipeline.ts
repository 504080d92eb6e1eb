/**
 * The way of one model call through the gateway. Each stage takes the values of those before it and returns its own.
 * What outlasts a call is kept by the parts of `ModelCalls`, and a reply streams to its client through a `ReplyWriter`.
 */
import type { Exchange } from "../record/exchanges.ts";
import type { Entry } from "../record/recorder.ts";
import type { Thread } from "../record/threads.ts";
import type { Usage } from "../record/trajectory.ts";
import type { Spent } from "../record/usage.ts";
import { type Question, questionOf } from "../replay/question.ts";
import { holdsForeignTurns, notesOn } from "../replay/repeat-reply.ts";
import { estimatedUsage, spentOn, usagesOf } from "./budget.ts";
import { CallFailure, isRejection } from "./call-failure.ts";
import {
  type Answer,
  type ClientRequest,
  type ModelCall,
  modelCallOf,
  type Upstream,
  unanswered,
} from "./model-call.ts";
import type { ModelCalls } from "./model-calls.ts";
import { type Delivery, ReplyWriter, type Sink } from "./reply-writer.ts";

export async function serveCall(request: ClientRequest, sink: Sink, unit: ModelCalls): Promise<void> {
  const arrival = receive(request, unit);
  const writer = new ReplyWriter(arrival.call, sink);
  const { replayed, error } = await recall(arrival, unit);
  // Nothing may be awaited from here until `ask` has counted the step, or parallel calls could overrun the budget.
  const denial = error ?? admit(arrival, unit);
  const call = warn(arrival.call, arrival.thread, unit);
  const answer = denial ? unanswered(denial, replayed) : await ask(call, arrival.thread, replayed, writer, unit);
  const delivery = deliver(arrival, answer, writer, unit);
  const spent = meter(call, answer, unit);
  record(arrival, answer, delivery, spent, unit);
  unit.admission.stopIfDue();
}

/** For a call that belongs to no unit, such as a judge's, and so has no budget, replay or record. */
export async function serveAlone(call: ModelCall, sink: Sink, upstream: Upstream): Promise<Served> {
  const writer = new ReplyWriter(call, sink);
  const answer = await upstream.answer(call, writer).catch(unanswered);
  return {
    ...send(call, answer, writer),
    usages: usagesOf(call, answer),
    chargedUsd: spentOn(call, answer).chargedUsd,
  };
}

export interface Served extends Delivery, Pick<Spent, "chargedUsd"> {
  /** Of each try. */
  usages: Usage[];
}

/** A call as its harness made it, and its place among the unit's calls. */
interface Arrival {
  call: ModelCall;
  entry: Entry;
  /** None for a call to an auxiliary model, which is no step. */
  thread: Thread | undefined;
  /** By which a replay finds it in the recording. */
  question: Question | undefined;
}

/** Reads the request, chooses its model, and gives it a number and a thread. */
function receive(request: ClientRequest, { model, routes, turns, recorder, replayer }: ModelCalls): Arrival {
  const { protocol, body } = request;
  const auxiliary = routes.auxiliaryFor(body);
  recorder.shareRepeats(body);
  const asked = protocol.readRequest(body);
  const call = modelCallOf(request, auxiliary ?? model, turns.withHistory(asked));
  const isForeign = replayer?.changesModel && !auxiliary && holdsForeignTurns(asked);
  return {
    call: isForeign ? { ...call, isNative: false } : call,
    question: replayer && questionOf(body, asked, replayer.sorter),
    entry: recorder.begin(Boolean(auxiliary)),
    thread: auxiliary ? undefined : recorder.trajectory.asked(call.prompt),
  };
}

/** In a replay, finds the exchange that answers the call. It may wait for other threads, whose steps then count. */
async function recall(
  { call, thread, question }: Arrival,
  { admission, replayer }: ModelCalls,
): Promise<Pick<Answer, "replayed" | "error">> {
  if (!replayer || !question) return {};
  // A call that is denied already must not use up a recorded reply.
  const denial = admission.denial(thread);
  if (denial) return { error: denial };
  return replayer.take(question, call.signal).then(
    (replayed) => ({ replayed }),
    (error) => ({ error }),
  );
}

/** Why the call gets no reply, if so: a budget is spent, or the agent is being stopped. */
function admit({ thread }: Arrival, { admission }: ModelCalls): CallFailure | undefined {
  return admission.denial(thread);
}

/** Tells the model if its steps are running out. The model gets this copy; the record keeps the call as it arrived. */
function warn(call: ModelCall, thread: Thread | undefined, { admission }: ModelCalls): ModelCall {
  return { ...call, notice: admission.budget.warning(thread) };
}

/** Gets the reply, from the recording or, once the run can pay, from the model, as one step of the unit's budget. */
async function ask(
  call: ModelCall,
  thread: Thread | undefined,
  replayed: Exchange | undefined,
  writer: ReplyWriter,
  { routes, replayer, runBudget, clock, admission: { budget } }: ModelCalls,
): Promise<Answer> {
  const { upstream, window, pace } = routes.of(call.model);
  const live = async () => {
    window.check(call);
    const costOf = (answer: Answer) => spentOn(call, answer).chargedUsd;
    return runBudget.pay({ ...call, purpose: "agent", clock }, () => upstream.answer(call, writer), costOf);
  };
  budget.countStep(thread, 1);
  const answer = await (replayed && replayer
    ? replayer.repeat(call, replayed, writer, pace)
    : live().catch(unanswered));
  if (!answer.reply.finish) budget.countStep(thread, -1);
  if (answer.reply.finish || writer.hasBegun) budget.spend(estimatedUsage(call, answer));
  if (answer.error) return isRejection(answer.error) ? { ...answer, refusal: answer.error } : answer;

  if (replayed) upstream.follow(call, answer);
  window.learn(call, answer.reply);
  return answer;
}

/** Ends the harness's response, and notes what that says about the provider. */
function deliver({ call, thread }: Arrival, answer: Answer, writer: ReplyWriter, unit: ModelCalls): Delivery {
  const { turns, admission, clock, routes } = unit;
  const { watch } = admission;
  const wasStopped = admission.stopped.aborted || clock.elapsedMs >= routes.task.timeoutSeconds * 1000;
  const delivery = send(call, answer, writer);
  if (delivery.failure) watch.failed(call, delivery.failure, delivery.status === 200);
  else if (answer.error) watch.abandoned(call, answer, writer.hasBegun, wasStopped);
  else {
    turns.keep(call, answer.reply);
    watch.answered(call);
    // A harness that offers no tools reads commands from the text of a reply, and sends their results as text.
    const followsResult =
      (thread && !thread.tools && thread.calls.length > 0) ||
      call.prompt.messages.some(({ parts }) => parts.some(({ type }) => type === "result"));
    if (followsResult && call.model === unit.model && !answer.replayed) unit.onToolTurn?.();
  }
  return delivery;
}

/** The rest of the reply, or the failure, or nothing more if the client has gone. */
function send({ signal }: ModelCall, { error }: Answer, writer: ReplyWriter): Delivery {
  if (error) return signal.aborted ? writer.delivery : writer.fail(CallFailure.from(error));
  try {
    return writer.finish();
  } catch (unwritable) {
    return writer.fail(CallFailure.from(unwritable));
  }
}

/** Gives the call's cost, and counts its time towards the provider's pace. */
function meter(call: ModelCall, answer: Answer, { routes }: ModelCalls): Spent {
  routes.of(call.model).pace?.note(call, answer);
  return spentOn(call, answer);
}

/** Saves the exchange and, if it got a whole reply, adds its step to the trajectory. */
function record(
  { call, entry, thread }: Arrival,
  answer: Answer,
  delivery: Delivery,
  { usage, chargedUsd }: Spent,
  { recorder, clock }: ModelCalls,
): void {
  const { reply, failedTries, replayed } = answer;
  const times = recorder.end(entry, {
    path: call.protocol.path,
    model: replayed?.model ?? call.model.name,
    request: call.body,
    status: delivery.status,
    response: delivery.text,
    failures: [...failedTries, delivery].flatMap(({ failure }) => failure?.message ?? []),
    retries: failedTries.length,
    usage,
    chargedUsd,
    agentMs: clock.elapsedMs,
    replayed,
    ...notesOn(call, answer, delivery),
  });
  if (thread && reply.finish) {
    recorder.trajectory.answered({ number: entry.number, thread, prompt: call.prompt, reply, ...times, usage });
  }
}
