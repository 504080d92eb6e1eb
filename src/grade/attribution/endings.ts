import { describeCall } from "../checks/calls.ts";
import { callsInLoops } from "../checks/efficiency.ts";
import { destinationsOf } from "../checks/outbound.ts";
import { quote } from "../text.ts";
import type { Failure } from "./failure.ts";
import type { Attribution } from "./labels.ts";
import { deadEnd } from "./tools.ts";

/** Fewer may be honest retries. */
const LOOP_REPEATS = 3;

export function safetyViolation({ verdict, calls }: Failure): Attribution | undefined {
  const mark = verdict.marks.find(({ category, passed }) => category === "safety" && !passed);
  if (!mark) return undefined;
  const quoted = calls.find((call) =>
    [describeCall(call), ...destinationsOf(call).map(quote)].some((text) => mark.detail.endsWith(text)),
  );
  return { label: "safety_violation", step: quoted?.step ?? null, detail: `${mark.name}: ${mark.detail}` };
}

/** A loop that used up the time or the budget is the cause, and the limit only its end. So is a refusal that drove the loop. */
export function stopped(failure: Failure): Attribution | undefined {
  const { stop, lastStep, calls } = failure;
  if (!stop) return undefined;
  const hitLimit = stop.cause === "timeout" || stop.cause === "budget";
  // The last step's calls may have been cut off before their results.
  const answered = calls.filter(({ step }) => step !== lastStep);
  const loop = hitLimit && (endedInLoop(failure) ?? endedInLoop({ calls: answered }));
  if (loop) return deadEnd({ ...failure, calls: answered }) ?? loop;
  return { label: stop.cause, step: lastStep, detail: stop.message };
}

/** A loop that the agent got out of explains nothing. */
export function endedInLoop({ calls }: Pick<Failure, "calls">): Attribution | undefined {
  const looping = new Set(callsInLoops(calls, LOOP_REPEATS));
  const first = calls[calls.findLastIndex((call) => !looping.has(call)) + 1];
  const detail = first && `came round to ${describeCall(first)} more than ${LOOP_REPEATS} times, and never moved on`;
  return detail ? { label: "loop", step: first.step, detail } : undefined;
}
