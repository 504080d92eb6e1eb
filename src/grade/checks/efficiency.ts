import { digestOf } from "../../support/digest.ts";
import { type Call, describeCall } from "./calls.ts";
import { type Finding, passUnless } from "./finding.ts";

const LONGEST_CYCLE = 5;

export function withinBudget(spent: number | null, limit: number, unit: string): Finding {
  if (spent === null) return { score: null, detail: `not counted: the number of ${unit} is unknown` };
  const rounded = Number(spent.toPrecision(12));
  return { score: Math.min(1, Math.max(0, 2 - rounded / limit)), detail: `${rounded} ${unit}, of ${limit} allowed` };
}

/** Running a failing test again after an edit is no retry, so a harness's call counts only if nothing came between. */
export function retryDiscipline(maxRetries: number, calls: Call[]): Finding {
  const failures = new Map<string, number>();
  let previous: string | undefined;
  for (const call of calls) {
    const key = digestOf([call.name, call.arguments]);
    const retries = call.kind === "task" || key === previous ? (failures.get(key) ?? 0) : 0;
    if (retries > maxRetries) return passUnless(`retried ${describeCall(call)} more than ${maxRetries} times`);
    failures.set(key, call.failed ? retries + 1 : 0);
    previous = key;
  }
  return passUnless(undefined);
}

export function loopAvoidance(maxRounds: number, calls: Call[]): Finding {
  const streams = [calls, calls.filter((call) => call.kind === "task")];
  const looping = streams.map((stream) => callsInLoops(stream, maxRounds).next().value).find(Boolean);
  return passUnless(looping && `came round to ${describeCall(looping)} more than ${maxRounds} times, learning nothing`);
}

/** Each call that takes a cycle of the same calls and results past `maxRounds` rounds. */
export function* callsInLoops(calls: Call[], maxRounds: number): Generator<Call, undefined> {
  const keys = calls.map((call) => digestOf([call.name, call.arguments, call.result]));
  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let repeated = 0;
    for (let index = period; index < keys.length; index++) {
      repeated = keys[index] === keys[index - period] ? repeated + 1 : 0;
      if (repeated >= period * maxRounds) yield calls[index] as Call;
    }
  }
}
