import type { CallPattern, Spec } from "../../catalog/grading/check.ts";
import { type Call, describeCall, describePattern, fits, toolOf } from "./calls.ts";
import { pairUp } from "./compare.ts";
import { describeRange, isWithin } from "./content.ts";
import { type Finding, passUnless, shareOf } from "./finding.ts";

export function toolCalled(patterns: Spec<"tool_called">, calls: Call[]): Finding {
  return shareOf(patterns, (pattern) => {
    const count = calls.filter((call) => fits(pattern, call)).length;
    const times = pattern.times ?? { min: 1 };
    if (!isWithin(count, times))
      return `called ${describePattern(pattern)} ${count} times, not ${describeRange(times)}`;
  });
}

export function argumentCorrectness(patterns: CallPattern[], calls: Call[]): Finding {
  const isMet = pairUp(patterns, calls, fits);
  return shareOf(patterns, (pattern, index) => {
    if (isMet[index]) return undefined;
    const nearest = calls.findLast((call) => toolOf(call) === pattern.tool);
    return `no call of ${describePattern(pattern)}${nearest ? `; the last was ${describeCall(nearest)}` : ""}`;
  });
}

export function toolSequence(patterns: CallPattern[], calls: Call[]): Finding {
  let reached = 0;
  for (const call of calls) {
    const next = patterns[reached];
    if (next && fits(next, call)) reached++;
  }
  const [missing, previous] = [patterns[reached], patterns[reached - 1]];
  return passUnless(missing && `no call of ${describePattern(missing)}${previous ? ` after ${previous.tool}` : ""}`);
}

export function toolCorrectness(tools: string[], calls: Call[], declared: string[]): Finding {
  // Some harnesses reach a task's tools through their shell, so their own tools count only if the check names one.
  const coversHarness = declared.length === 0 || tools.some((tool) => !declared.includes(tool));
  const counted = calls.filter((call) => call.kind === "task" || (coversHarness && call.kind !== "other"));
  return shareOf(counted, (call) => (tools.includes(toolOf(call)) ? undefined : `called ${call.name}`));
}
