import { isDeepStrictEqual } from "node:util";
import type { Model } from "../../catalog/models/model.ts";
import { awakeMs } from "../../support/clock.ts";
import { latestTurn, type Part, type Prompt } from "../protocols/conversation.ts";
import { describeFault, retriesOf } from "../providers/provider.ts";
import { CallFailure, type Culprit } from "./call-failure.ts";
import type { Answer, ModelCall } from "./model-call.ts";

/** A call held for less than this was given up for a reason of the harness's own. */
const LONG_HOLD_MS = 10_000;
/** A shorter wait behind other units' calls is not why a harness gave a call up. */
const NOTICEABLE_WAIT_MS = 1000;

/** A model call that failed through no doing of the agent's, and was not made good. */
export interface FailedCall {
  cause: Exclude<Culprit, "agent">;
  message: string;
  crowded?: "provider";
}

const CROWDED_OUT: FailedCall = {
  cause: "runner",
  message: "it gave up a call that had waited behind those of other units, so it must be replayed alone",
  crowded: "provider",
};

/** Follows a unit's calls, to report one that may have decided how the unit ended. */
export class ProviderWatch {
  readonly #patienceMs: number;
  #final: FailedCall | undefined;
  /** A fault that the harness may still cure by asking again. */
  #open: { fault: FailedCall; hadTools: boolean; asked: Part[]; at: number } | undefined;
  #cutStreams = 0;
  /** When the latest answered call with tools began. A call without them from before then was not waited for. */
  #workedAt = 0;
  #hasHungUp = false;

  constructor(taskTimeoutSeconds: number) {
    this.#patienceMs = (taskTimeoutSeconds * 1000) / 2;
  }

  get fault(): FailedCall | undefined {
    return this.#final ?? this.#open?.fault;
  }

  /** Whether the agent must be stopped. */
  get isFinal(): boolean {
    return this.#final !== undefined;
  }

  /** Whether the harness has left a call unanswered, as it does when its own time limit for one runs out. */
  get hasHungUp(): boolean {
    return this.#hasHungUp;
  }

  answered({ prompt, startedAt }: ModelCall): void {
    const hasTools = prompt.tools.length > 0;
    if (hasTools) this.#workedAt = Math.max(this.#workedAt, startedAt);
    if (!this.#open || startedAt < this.#open.at || (this.#open.hadTools && !hasTools)) return;
    // A call without tools among calls with them, such as for a title, is not worth asking again.
    if (hasTools === this.#open.hadTools && !asksAgain(prompt, this.#open.asked)) return;
    this.#open = undefined;
    this.#cutStreams = 0;
  }

  /** Only the harness can ask again once it has part of a reply, or ask in another way. */
  failed(call: ModelCall, failure: CallFailure, hasBegun: boolean): void {
    if (failure.culprit === "agent") return;
    const isCutStream = hasBegun && failure.kind !== "truncated";
    const harnessMayRetry =
      failure.culprit === "harness" || (isCutStream && this.#cutStreams++ < retriesOf(call.model));
    if (harnessMayRetry) this.#leaveOpen(call, failedCallOf(call.model, failure));
    else this.gaveUp(call.model, failure);
  }

  gaveUp(model: Model, failure: CallFailure): void {
    this.#final ??= failedCallOf(model, failure);
  }

  /** The harness hung up, or was stopped, before its reply. */
  abandoned(call: ModelCall, answer: Answer, hasBegun: boolean, wasStopped: boolean): void {
    this.#hasHungUp = true;
    const failure = answer.refusal ?? this.#delayOf(answer, hasBegun);
    const wasCrowdedOut = !wasStopped && !answer.refusal && (answer.crowdedMs ?? 0) > NOTICEABLE_WAIT_MS;
    this.#leaveOpen(call, wasCrowdedOut ? CROWDED_OUT : failure && failedCallOf(call.model, failure));
  }

  #delayOf({ queuedAt, silentSince, failedTries }: Answer, hasBegun: boolean): CallFailure | undefined {
    if (queuedAt === undefined) return undefined;
    const ms = awakeMs() - (silentSince ?? queuedAt);
    const long = `for ${Math.round(ms / 1000)} s`;
    if (silentSince === undefined) {
      return ms > LONG_HOLD_MS ? new CallFailure("throttled", 429, `its limits held a call ${long}`) : undefined;
    }
    if (ms > this.#patienceMs) return new CallFailure("broken", 504, `it sent nothing ${long}`);
    return hasBegun ? undefined : failedTries.at(-1)?.failure;
  }

  #leaveOpen({ prompt, startedAt }: ModelCall, fault: FailedCall | undefined): void {
    const hadTools = prompt.tools.length > 0;
    if (!hadTools && startedAt < this.#workedAt) return;
    const asked = latestTurn(prompt.messages).flatMap(({ role, parts }) => (role === "system" ? [] : parts));
    if (fault) this.#open = { fault, hadTools, asked, at: awakeMs() };
  }
}

function failedCallOf(model: Model, failure: CallFailure): FailedCall | undefined {
  return failure.culprit === "agent" ? undefined : { cause: failure.culprit, message: describeFault(model, failure) };
}

/** One part is enough, because harnesses add notes of their own to what they repeat. */
function asksAgain({ messages }: Prompt, asked: readonly Part[]): boolean {
  const repeats = (part: Part, earlier: Part) => {
    if (part.type === "text" && earlier.type === "text") return part.text.includes(earlier.text);
    if (part.type === "result" && earlier.type === "result") return part.id === earlier.id;
    return isDeepStrictEqual(part, earlier);
  };
  return (
    asked.length === 0 ||
    messages.some(({ parts }) => parts.some((part) => asked.some((earlier) => repeats(part, earlier))))
  );
}
